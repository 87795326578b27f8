"""The system's Chromium and Firefox, offline.

Playwright drives only its own build of Firefox. `Firefox` speaks WebDriver BiDi to the stock one,
and has the few methods of a Playwright page that the tests use in both.
"""

import json
import os
import re
import shutil
import subprocess
import time
from contextlib import contextmanager
from itertools import count

import pytest
from websockets.sync.client import connect

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
FIREFOX_OFFLINE = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}
LAPTOP = {"width": 1366, "height": 641}
PHONE = {"width": 360, "height": 700}
KEYS = {"Enter": "\ue007", "ArrowDown": "\ue015", "Control": "\ue009", "Backspace": "\ue003"}
PATIENCE = 180  # seconds; on a busy machine Firefox takes a minute to start


def program(*names):
    if not (found := next(filter(None, map(shutil.which, names)), None)):
        assert not os.environ.get("GPUFPM_REQUIRE_TOOLS"), f"{names[0]} is missing"
        pytest.skip(f"needs {names[0]}")
    return found


@contextmanager
def firefox(folder):
    """`folder` takes its profile and its downloads."""
    path, log = program("firefox-esr", "firefox"), folder / "log"
    settings = FIREFOX_OFFLINE | {
        "browser.download.folderList": 2,
        "browser.download.dir": str(folder),
        "browser.download.alwaysOpenPanel": False,
        "fission.autostart": False,  # one process for all pages, which starts once
    }
    lines = (
        f"user_pref({json.dumps(name)}, {json.dumps(each)});" for name, each in settings.items()
    )
    (folder / "user.js").write_text("\n".join(lines))
    command = [path, "--headless", "--no-remote", "--profile", folder, "--remote-debugging-port=0"]
    with (
        log.open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=output) as process,
    ):
        try:
            address = until(lambda: re.search(r"ws://\S+(?=\s)", log.read_text()))[0]
            with connect(f"{address}/session", proxy=None) as socket:
                yield Firefox(socket, folder)
        finally:
            process.terminate()


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (met := condition()):
        assert time.monotonic() < deadline, "the browser did not answer"
        time.sleep(0.05)
    return met


class Firefox:
    def __init__(self, socket, folder):
        self._socket, self._ids, self._folder = socket, count(), folder
        self.troubles = []
        self.mouse = self.keyboard = self
        self._send("session.new", capabilities={})
        self._send("session.subscribe", events=["log.entryAdded"])
        self._context = self._send("browsingContext.create", type="tab")["context"]
        self._in_page("browsingContext.setViewport", viewport=LAPTOP)

    def goto(self, url):
        self._in_page("browsingContext.navigate", url=url, wait="complete")

    def reload(self):
        self._in_page("browsingContext.reload", wait="complete")

    def evaluate(self, script):
        outcome = self._send(
            "script.evaluate",
            expression=f"Promise.resolve({script}).then(value => JSON.stringify(value ?? null))",
            target={"context": self._context},
            awaitPromise=True,
        )
        assert outcome["type"] == "success", outcome["exceptionDetails"]["text"]
        return json.loads(outcome["result"]["value"])

    def move(self, x, y):
        self._act("pointer", {"type": "pointerMove", "x": x, "y": y})

    def down(self):
        self._act("pointer", {"type": "pointerDown", "button": 0})

    def up(self):
        self._act("pointer", {"type": "pointerUp", "button": 0})

    def press(self, chord):
        keys = [KEYS.get(key, key) for key in chord.split("+")]
        downs = ({"type": "keyDown", "value": key} for key in keys)
        self._act("key", *downs, *({"type": "keyUp", "value": key} for key in keys))

    def type(self, text):
        strokes = ({"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp"))
        self._act("key", *strokes)

    def saved_by(self, action):
        """The file that `action` downloads."""
        for earlier in self._folder.glob("*.csv"):
            earlier.unlink()
        action()
        return until(lambda: [path for path in self._folder.glob("*.csv") if path.stat().st_size])[
            0
        ]

    def _act(self, kind, *actions):
        self._in_page(
            "input.performActions", actions=[{"type": kind, "id": kind, "actions": actions}]
        )

    def _in_page(self, method, **parameters):
        return self._send(method, context=self._context, **parameters)

    def _send(self, method, **parameters):
        number = next(self._ids)
        self._socket.send(json.dumps({"id": number, "method": method, "params": parameters}))
        while (message := json.loads(self._socket.recv(PATIENCE))).get("id") != number:
            self.troubles.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]
