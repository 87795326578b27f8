"""The explorer, in Chromium."""

import csv
import json
import os
import random
import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import gpufpm
from gpufpm.files import html

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
FOODS = ["milk", "Oat milk", "tea", "jam", "curd", "yogurt", "rye"]
HOSTILE = [
    "</script><img src=x onerror=alert(1)>",
    "<!--<script>",
    "=1+1",
    '12" ruler',
    "$data ${x}",
    "tea, green",
    "绿茶",
    "x" * 300,
    7,
]


def rules_of(labels, **options):
    rng = random.Random(1)
    baskets = [rng.sample(labels, rng.randint(1, 4)) for _ in range(300)]
    itemsets = gpufpm.mine(baskets, min_count=4, device="host")
    return gpufpm.find_rules(itemsets, min_confidence=0.1, **options)


@pytest.fixture(scope="module")
def rules():
    return rules_of(FOODS)


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        assert not os.environ.get("GPUFPM_REQUIRE_TOOLS"), "chromium is missing"
        pytest.skip("needs chromium")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a result. Any error, dialog or request for another file fails the test."""
    page, troubles = browser.new_page(offline=True), []
    path = tmp_path / "page.html"
    page.set_default_timeout(20_000)
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda trouble: troubles.append(str(trouble)))
    page.on("request", lambda asked: asked.url == path.as_uri() or troubles.append(asked.url))

    def open_(result):
        if isinstance(result, str):
            path.write_text(result, encoding="utf-8")
        else:
            gpufpm.write(result, path)
        page.goto(path.as_uri())
        page.frames[-1].wait_for_selector("main")
        return page

    yield open_
    page.close()
    assert not troubles


def downloaded(page):
    with page.expect_download() as download:
        page.frames[-1].click("#download")
    return download.value.path()


def kept(page):
    return list(gpufpm.read_rules(downloaded(page)))


def test_the_download_is_the_whole_result_and_loads_again(opened):
    rules = rules_of(HOSTILE, p_values=True).sorted("lift")
    page = opened(rules)
    assert kept(page) == list(rules)
    with downloaded(page).open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [float(row["kulczynski"]) for row in rows] == [rule.kulczynski for rule in rules]
    assert all(json.loads(row["antecedent"]) for row in rows)  # so none begins a formula


@pytest.mark.parametrize(
    ("fields", "keeps"),
    [
        ({"search": "MILK"}, lambda r: {"milk", "Oat milk"} & {*r.antecedent, *r.consequent}),
        ({"search-antecedent": '"milk"'}, lambda r: "milk" in r.antecedent),
        (
            {"search-antecedent": "jam", "search-consequent": " te "},
            lambda r: "jam" in r.antecedent and "tea" in r.consequent,
        ),
        ({"min-confidence": "25%", "max-lift": "1,1"}, lambda r: r[6] >= 0.25 and r.lift <= 1.1),
        ({"min-count": "12", "max-count": "12", "min-lift": "many"}, lambda r: r.count == 12),
    ],
)
def test_filters_keep_the_right_rules(opened, rules, fields, keeps):
    page = opened(rules)
    for field, text in fields.items():
        page.fill(f"#{field}", text)
    wanted = set(filter(keeps, rules))
    assert 0 < len(wanted) < len(rules)
    assert set(kept(page)) == wanted
    assert page.inner_text("#title") == f"{len(wanted)} of {len(rules)} rules"
    assert page.get_attribute("#scatter", "aria-label").startswith(f"{len(wanted)} rules")
    sources = set(page.locator("#sources button").all_inner_texts())
    assert sources == {item for rule in wanted for item in rule.antecedent}
    page.click("#clear")
    assert page.inner_text("#title") == f"{len(rules)} rules"


def test_the_sentence(opened):
    baskets = [["curd", "yogurt"]] * 170 + [["curd"]] * 354 + [["yogurt"]] * 1202 + [[]] * 8109
    itemsets = gpufpm.mine(baskets, min_count=1, device="host")
    page = opened(gpufpm.find_rules(itemsets, min_confidence=0.3))
    assert page.inner_text("#sentence") == (
        "Of the 524 baskets with curd, 170 also have yogurt: 2.3 times as often as in all baskets."
    )
    page.fill("#search", "nothing like it")
    assert page.inner_text("#sentence") == "No rule passes these filters."
    page = opened(itemsets)
    assert page.inner_text("#sentence") == "Of all 9,835 baskets, 1,372 (14%) have yogurt."
    assert page.locator("#rows tr").count() == 3 and page.is_hidden("#charts")
    assert set(gpufpm.read_itemsets(downloaded(page))) == set(itemsets)


def test_the_keyboard_sorts_pages_and_selects(opened, rules):
    page = opened(rules)
    for _ in range(50):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.matches('th:last-child button')"):
            break
    page.keyboard.press("Enter")  # the rules were by falling lift
    assert page.inner_text("[aria-sort=ascending]") == "Lift"
    listed = kept(page)
    assert [rule.lift for rule in listed] == sorted(rule.lift for rule in rules)
    page.focus("th:last-child button")
    for key, position in [("Tab", 0), ("ArrowDown", 1), ("PageDown", 26), ("End", -1)]:
        page.keyboard.press(key)
        rule = listed[position]
        items = [*rule.antecedent, *rule.consequent]
        assert page.locator("tr:focus bdi").all_inner_texts() == items
        assert page.locator("#sentence bdi").all_inner_texts() == items


def test_sides_sort_by_their_labels_and_a_given_order_is_kept(opened, rules):
    page = opened(rules.sorted("jaccard"))
    assert page.inner_text("[aria-sort=descending]") == "Jaccard"
    page.click("th:first-child button")
    assert [rule.antecedent for rule in kept(page)] == sorted(rule.antecedent for rule in rules)


def test_the_charts_select_and_filter(opened, rules):
    page = opened(rules)
    sentence, dot = page.inner_text("#sentence"), page.locator("#marker").bounding_box()
    page.click("#next")
    assert page.inner_text("#sentence") != sentence
    page.evaluate("scrollTo(0, 0)")
    page.mouse.click(dot["x"] + dot["width"] / 2, dot["y"] + dot["height"] / 2)
    assert page.inner_text("#sentence") == sentence

    corners = {"source_position": {"x": 30, "y": 30}, "target_position": {"x": 200, "y": 150}}
    page.drag_and_drop("#scatter", "#scatter", **corners)
    bounds = [
        float(page.input_value(f"#{end}-{name}"))
        for name in ("support", "confidence")
        for end in ("min", "max")
    ]
    page.click("#targets button >> nth=0")
    item = page.input_value("#search-consequent").strip('"')
    wanted = {
        rule
        for rule in rules
        if bounds[0] <= rule.support <= bounds[1] and bounds[2] <= rule.confidence <= bounds[3]
        if item in rule.consequent
    }
    assert wanted and set(kept(page)) == wanted


def test_labels_stay_text_and_fit_a_phone_in_light_and_dark(opened):
    page = opened(rules_of(HOSTILE))
    page.set_viewport_size({"width": 340, "height": 700})
    page.check("#all-columns")
    assert set(page.locator("#sources button").all_inner_texts()) == set(map(str, HOSTILE))
    for label in map(str, HOSTILE):
        page.fill("#search", f'"{label}"')
        assert label in page.locator("#sentence bdi").all_inner_texts()
        assert page.evaluate("document.documentElement.scrollWidth") == 340
    assert not page.locator("img").count()
    looks = set()
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        page.evaluate("new Promise(requestAnimationFrame)")
        looks.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        looks.add(page.evaluate("scatter.toDataURL()"))
    assert len(looks) == 4


def test_no_rules_and_undefined_measures(opened, rules):
    assert opened(rules.head(0)).inner_text("#sentence") == "There are no rules."
    page = opened(gpufpm.measure_rules(rules, [[food] for food in FOODS], device="host"))
    page.focus("#rows tr")
    page.keyboard.press("End")
    assert page.inner_text("#sentence").startswith("No basket has ")


def test_further_columns_of_numbers_and_text_are_picked_up(opened):
    itemsets = gpufpm.mine([["tea"], ["tea"], ["jam"]], min_count=1, device="host").sorted()
    page = opened(itemsets._with(gain=np.array([1.5, 9.0]), shop=np.array(["=b", "<a>"], object)))
    assert page.locator("th").all_inner_texts() == ["Items", "Count", "Support", "Gain", "Shop"]
    page.click("th:last-child button")
    assert page.locator("td.texts").all_inner_texts() == ["<a>", "=b"]
    page.fill("#max-gain", "2")
    with downloaded(page).open(encoding="utf-8-sig") as file:
        assert [(row["gain"], row["shop"]) for row in csv.DictReader(file)] == [("1.5", "'=b")]


def test_a_comparison_starts_at_its_greatest_difference(opened):
    groups = {"nov": [["tea", "jam"]] * 3 + [["jam"]], "dec": [["tea"]] + [["jam"]] * 4}
    page = opened(gpufpm.compare(groups, min_count=1, max_len=1, device="host"))
    sentence = "75% of the baskets in nov have tea, against 20% of the others."
    assert page.inner_text("#sentence") == sentence
    assert "Count nov" not in page.locator("th").all_inner_texts()
    page.check("#all-columns")
    assert {"Count nov", "Support nov"} < set(page.locator("th").all_inner_texts())


def test_a_comparison_s_download_has_its_groups(opened):
    groups = {"=a\n": [["tea"]], "<b>": [["jam"]] * 2, "7": [["rye"]] * 3}
    found = gpufpm.compare(groups, min_count=1, device="host").filter(include="tea")
    page = opened(found)
    assert page.inner_text("#sentence").startswith(r"100% of the baskets in =a\n have tea")
    loaded = gpufpm.read_comparison(downloaded(page))
    assert (list(loaded), loaded.groups) == (list(found), found.groups)


def test_added_columns_of_any_name_are_shown_and_downloaded(opened, rules):
    added = {
        "leader": ["=a\n", None, "<i>"],
        "items": [2**60 + 1, 2, 3],
        "count_x": ["1", "2", "3"],
    }
    page = opened(rules.sorted("lift")[:3].to_pandas().assign(**added))
    assert page.locator("th").all_inner_texts()[-3:] == list(added)
    assert page.locator("td.texts").all_inner_texts()[:3] == [r"=a\n", str(2**60 + 1), "1"]
    assert page.inner_text("#sentence").startswith("Of the ")
    loaded = gpufpm.read_rules(downloaded(page))
    assert {name: loaded[name].tolist() for name in added} == added


def test_a_notebook_shows_it_inline(opened):
    rules = rules_of(HOSTILE)
    page = opened(f"<!doctype html><meta charset=utf-8>{gpufpm.explore(rules)._repr_html_()}")
    assert page.frames[-1] is not page.main_frame
    assert set(kept(page)) == set(rules)


def test_too_many_rows_are_refused_before_the_stream_ends(rules, monkeypatch, tmp_path):
    monkeypatch.setattr(html, "MOST_ROWS", 2 * len(rules))
    assert gpufpm.write([rules] * 2, tmp_path / "fits.html") == 2 * len(rules)
    with pytest.raises(gpufpm.OutputError, match=r"the explorer holds up to .* set `top` "):
        gpufpm.write(iter(lambda: rules, None), tmp_path / "endless.html")
    assert [path.name for path in tmp_path.iterdir()] == ["fits.html"]
