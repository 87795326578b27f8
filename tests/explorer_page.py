"""The explorer as a user meets it, in either browser."""

import json
from itertools import count

import numpy as np
from browsers import Firefox

import gpufpm

FILE_NUMBERS = count()
SHOWN = """new Promise(done => {
    const check = () => document.querySelector("#tally")?.textContent ? done() : setTimeout(check);
    check();
})"""


class Page:
    def __init__(self, driver, folder, troubles):
        self.driver, self._folder, self.troubles = driver, folder, troubles
        self.js = driver.evaluate

    def open(self, result, address="", **options):
        path = self._folder / f"{next(FILE_NUMBERS)}.html"
        gpufpm.write(result, path, **options)
        self.driver.goto(path.as_uri() + address)
        self.js(SHOWN)
        return self

    def each(self, selector, expression):
        return self.js(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(it => {expression})"
        )

    def texts(self, selector):
        return self.each(selector, "it.textContent")

    def text(self, selector):
        return self.texts(selector)[0]

    def box(self, selector):
        return self.each(selector, "it.getBoundingClientRect().toJSON()")[0]

    def middle(self, selector):
        box = self.box(selector)
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def sees(self, selector):
        """Whether its middle is on the screen, and nothing covers it."""
        top = "document.elementFromPoint({}, {})".format(*self.middle(selector))
        return self.each(selector, f"it.contains({top})")[0]

    def drag(self, *places):
        self.driver.mouse.move(*places[0])
        self.driver.mouse.down()
        for place in places[1:]:
            self.driver.mouse.move(*place)
        self.driver.mouse.up()

    def click(self, selector):
        if not self.sees(selector):
            self.each(selector, "it.scrollIntoView({block: 'center', inline: 'end'})")
        self.drag(self.middle(selector))

    def fill(self, field, text):
        self.js(f"(it => (it.focus(), it.select()))(document.getElementById({json.dumps(field)}))")
        if not text:
            self.press("Backspace")
        elif isinstance(self.driver, Firefox):
            self.driver.keyboard.type(text)
        else:
            self.driver.keyboard.insert_text(text)

    def press(self, key):
        self.driver.keyboard.press(key)

    def sort_by(self, heading):
        self.click(f"th:nth-child({self.texts('th').index(heading) + 1}) button")

    def go(self, steps):
        self.js(f"new Promise(done => (onpopstate = () => done(), history.go({steps})))")

    def touch(self, *fingers):
        """Each finger goes from one place to another."""
        session = self.driver.context.new_cdp_session(self.driver)
        for step in range(9):
            points = [np.add(start, np.subtract(end, start) * step / 8) for start, end in fingers]
            points = [{"x": x, "y": y, "id": at} for at, (x, y) in enumerate(points)]
            kind = "touchMove" if step else "touchStart"
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    def download(self, button="#download-data"):
        if isinstance(self.driver, Firefox):
            return self.driver.saved_by(lambda: self.click(button))
        with self.driver.expect_download() as download:
            self.click(button)
        return download.value.path()

    def kept(self):
        return list(gpufpm.read_rules(self.download()))

    def column(self, heading):
        return self.texts(f"td:nth-child({self.texts('th').index(heading) + 1})")

    @property
    def listed(self):
        return int(self.text("#tally").split()[0].replace(",", ""))

    @property
    def sentence(self):
        return self.text("#sentence")
