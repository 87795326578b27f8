"""The explorer in Chromium, with a mouse and with touch. The main tests run in Firefox too."""

import csv
import random
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from browsers import LAPTOP, OFFLINE, PHONE, firefox, program, until
from explorer_page import SHOWN, Page
from playwright.sync_api import sync_playwright

import gpufpm
from gpufpm.files import html

FOODS = ["milk", "Oat milk", "tea", "jam", "curd", "yogurt", "rye"]
HOSTILE = [
    "</script><img src=x onerror=alert(1)>",
    "<!--<script>",
    "=1+1",
    "a;=1+1;",
    '12" ruler',
    "$data ${x} &a=#%",
    "tea, green",
    "绿茶",
    "x" * 300,
    "007",
    7,
]


def on(*screens, quick=False):
    """Browsers are costly, so only the first screen of a `quick` test is in the default run."""
    slow = [pytest.param(screen, marks=pytest.mark.slow) for screen in screens[quick:]]
    return pytest.mark.parametrize("page", [*screens[:quick], *slow], indirect=True)


def mined(baskets, **options):
    return gpufpm.mine(baskets, **{"min_count": 1, "device": "host", **options})


def rules_of(labels, **options):
    rng = random.Random(1)
    baskets = [rng.sample(labels, rng.randint(1, 4)) for _ in range(300)]
    return gpufpm.find_rules(mined(baskets, min_count=4), min_confidence=0.1, **options)


def compared(groups, **options):
    return gpufpm.compare(groups, **{"min_count": 1, "max_len": 1, "device": "host", **options})


@pytest.fixture(scope="module")
def chromium():
    path = program("chromium")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=OFFLINE)


def tab(chromium, folder, **device):
    driver, troubles = chromium.new_page(offline=True, **device), []
    for event in ("pageerror", "console", "dialog"):
        driver.on(event, lambda trouble: troubles.append(str(trouble)))
    driver.on("request", lambda asked: asked.is_navigation_request() or troubles.append(asked.url))
    return Page(driver, folder, troubles)


@pytest.fixture(scope="module")
def laptop(chromium, tmp_path_factory):
    return tab(chromium, tmp_path_factory.mktemp("laptop"), viewport=LAPTOP)


@pytest.fixture(scope="module")
def phone(chromium, tmp_path_factory):
    folder = tmp_path_factory.mktemp("phone")
    return tab(chromium, folder, viewport=PHONE, has_touch=True, is_mobile=True)


@pytest.fixture(scope="module", name="firefox")
def firefox_tab(tmp_path_factory):
    with firefox(tmp_path_factory.mktemp("profile")) as driver:
        yield Page(driver, tmp_path_factory.mktemp("firefox"), driver.troubles)


@pytest.fixture
def page(request):
    """Any error, dialog or request for another file fails the test."""
    page = request.getfixturevalue(request.param)
    page.troubles.clear()
    yield page
    assert not page.troubles


@pytest.fixture(scope="module")
def rules():
    return rules_of(FOODS)


@pytest.fixture(scope="module")
def valued(rules):
    rng = np.random.default_rng(1)
    worth = rng.uniform(1, 30_000, len(rules)).round(2)
    return rules._with(value=worth, p_value=10 ** rng.uniform(-9, 0, len(rules)))


def items_of(rule):
    return {*rule.antecedent, *rule.consequent}


# Filters


@on("laptop", "firefox")
def test_numbers_are_read_as_the_page_prints_them_and_as_people_type_them(page, valued):
    page.open(valued)
    for field, text, wanted in [
        ("min-value", "10,000", valued["value"] >= 10_000),
        ("max-value", "5,000.00", valued["value"] <= 5000),
        ("min-value", "£5000", valued["value"] >= 5000),
        ("min-value", "12.000,50 €", valued["value"] >= 12_000.5),
        ("min-confidence", "30", valued["confidence"] >= 0.3),
        ("max-confidence", "25 %", valued["confidence"] <= 0.25),
        ("max-confidence", "<.25", valued["confidence"] < 0.25),
        ("max-lift", "0,9", valued["lift"] <= 0.9),
        ("min-p_value", "<0.01", valued["p_value"] < 0.01),
        ("max-p_value", "1e-6", valued["p_value"] <= 1e-6),
        ("min-count", ">12", valued["count"] > 12),
        ("max-len", "2", [len(items_of(rule)) <= 2 for rule in valued]),
    ]:
        page.fill(field, text)
        assert 0 < page.listed == sum(wanted) < len(valued), text
        page.fill(field, "")


@on("laptop")
def test_a_number_copied_from_the_table_keeps_its_row(page, valued):
    page.open(valued)
    for key, heading in ("confidence", "Confidence"), ("lift", "Lift"), ("p_value", "P-value"):
        printed = page.column(heading)[3]
        assert float(printed) not in valued[key]  # it is rounded
        page.fill(f"min-{key}", printed)
        page.fill(f"max-{key}", printed)
        assert set(page.column(heading)) == {printed}
        page.click("#clear")


@on("laptop")
def test_what_is_wrong_with_a_number_is_said_beside_its_box(page, rules):
    page.open(rules)
    for key, text, message in [
        ("lift", "many", "“many” is not a number. It is ignored."),
        ("support", "1,2,3", "“1,2,3” is not a number. It is ignored."),
        ("confidence", "150", "Confidence is at most 1, or 100%. It is ignored."),
        ("count", "5%", "Count is not a percentage. It is ignored."),
    ]:
        page.fill(f"min-{key}", text)
        assert page.text(f"#message-{key}") == message and page.sees(f"#message-{key}")
    assert page.listed == len(rules)
    page.fill("min-confidence", "50")
    assert page.text("#message-confidence") == "Read as 50%."
    page.fill("max-confidence", "0.2")
    assert page.text("#message-confidence").startswith("The least is above the greatest.")
    assert "a missing row does not rule out a link" in page.sentence


@on("laptop", "firefox")
def test_chips_choose_several_items_and_leave_some_out(page, rules):
    def count_of(keeps):
        return sum(bool(keeps(items_of(rule))) for rule in rules)

    page.open(rules).fill("search", "MILK")
    assert page.listed == count_of(lambda items: items & {"milk", "Oat milk"})
    page.click(".suggestions button")  # the shortest name is first
    page.fill("search", "-rye")
    page.press("Enter")
    page.fill("search-consequent", "te")
    page.press("ArrowDown")
    page.press("Enter")
    assert page.texts(".chip > span") == ["milk", "without …rye…", "tea"]
    wanted = {r for r in rules if "milk" in items_of(r) and "rye" not in items_of(r)}
    assert set(page.kept()) == {rule for rule in wanted if "tea" in rule.consequent} != set()
    page.click("#searches > :last-child .chip button")
    assert page.listed == len(wanted)
    page.fill("search", "jam")
    page.click(".suggestions button:last-child")
    assert page.listed == sum("jam" not in items_of(rule) for rule in wanted)
    page.click("#clear")
    page.fill("search", "tea, jam")
    assert page.listed == count_of(lambda items: items >= {"tea", "jam"})


@on("laptop")
def test_search_overlooks_accents_spaces_and_curly_quotes(page):
    labels = ["Crème  fraîche", "Baker\u2019s loaf", "Weißbier", "12” pizza", "tea, green", "tea"]
    page.open(mined([[label] for label in labels]))
    typed = ["creme fraiche", "baker's", "WEISS", '12"', "tea, g", "“TEA”"]
    for text, label in zip(typed, labels, strict=True):
        page.fill("search", text)
        assert page.texts("td bdi") == [label]


# The charts


@on("laptop", "firefox", quick=True)
def test_a_click_in_the_graph_only_narrows(page, rules):
    page.open(rules).fill("search-antecedent", "milk")
    label, marked = page.each("#sources button:last-child", "it.title")[0].split(": ")
    page.click("#sources button:last-child")
    assert "milk" not in label and f"{page.listed} rules" == marked
    wanted = [r for r in rules if label in r.antecedent and "milk" in " ".join(r.antecedent)]
    assert page.listed == len(wanted)
    page.click(f"#sources button[value='{label}']")
    assert page.listed == len(wanted)


@on("laptop", "firefox", quick=True)
def test_a_box_dragged_past_the_edge_only_narrows(page, rules):
    page.open(rules).fill("min-confidence", "25%")
    x, y = page.middle("#scatter")
    page.drag((x, y), (x - 30, y + 30), (x - 400, LAPTOP["height"] - 5))
    ends = page.each("#ranges :is([id$=support], [id$=confidence])[id^=m]:is(input)", "it.value")
    assert (ends[0], ends[2]) == ("", "25%")
    wanted = rules.filter(
        min_confidence=0.25, max_support=float(ends[1]), max_confidence=float(ends[3])
    )
    assert len(wanted) and set(page.kept()) == set(wanted)


@on("laptop")
def test_the_graph_has_the_commonest_items_of_each_side(page):
    """The commonest consequent follows none of the commonest antecedents."""
    pairs = [([f"a{left}"], [f"c{left}{right}"]) for left in range(13) for right in "xy"]
    pairs += [([f"rare{left}"], ["bag"]) for left in range(5)]
    baskets = gpufpm.read([a + c for a, c in pairs], layout="baskets")
    page.open(gpufpm.measure_rules(pairs, baskets, device="host"))
    assert page.each("#targets button", "it.title")[0] == "bag: 5 rules"
    assert set(page.texts("#sources small")) == {"2"}


@on("laptop")
def test_a_click_selects_the_dot_that_lies_on_top(page):
    """The dot with the higher lift covers the middle of its neighbour."""
    counts = {
        "under": (50, 100, 900),
        "over": (51, 101, 60),
        "far": (10, 100, 100),
        "top": (200,) * 3,
    }
    baskets = []
    for name, (both, left, right) in counts.items():
        baskets += [[name, name.upper()]] * both
        baskets += [[name]] * (left - both) + [[name.upper()]] * (right - both)
    pairs = [([name], [name.upper()]) for name in counts]
    page.open(gpufpm.measure_rules(pairs, baskets, device="host"), "#row=1")
    over = page.middle("#marker")
    page.click("#rows tr:last-child")
    assert page.texts("#sentence bdi") == ["under", "UNDER"]
    assert 0 < np.hypot(*np.subtract(page.middle("#marker"), over)) < 4
    page.drag(page.middle("#marker"))
    assert page.texts("#sentence bdi") == ["over", "OVER"]


@on("laptop")
def test_long_names_keep_what_tells_them_apart(page):
    names = [f"SET OF THREE HANGING HEART TEA LIGHT HOLDERS {end}" for end in ("RED", "BLUE")]
    names += [
        f"JUMBO STORAGE BAG WITH {kind} HANDLES AND A ZIP, FLAT PACKED" for kind in ("ROPE", "WOOD")
    ]
    page.open(rules_of(names))
    for name, word in zip(names, ("RED", "BLUE", "ROPE", "WOOD"), strict=True):
        is_in_view = f"""(() => {{
            const range = new Range(), at = it.textContent.lastIndexOf("{word}");
            range.setStart(it.firstChild, at);
            range.setEnd(it.firstChild, at + {len(word)});
            const edge = it.closest(".name").getBoundingClientRect().right;
            return range.getBoundingClientRect().right <= edge + 1;
        }})()"""
        assert page.each(f"#sources [value='{name}'] .name :last-child", is_in_view) == [True]


# The address


@on("laptop", "firefox")
def test_a_view_survives_reload_and_back_undoes_a_step(page, rules):
    def seen():
        boxes = page.each("#filters input", "it.value")
        return page.sentence, page.texts("#rows tr"), page.texts(".chip"), page.texts("th"), boxes

    page.open(rules)
    views = [seen()]
    for step in (
        lambda: (page.fill("search", "m"), page.driver.keyboard.type("ilk"), page.press("Enter")),
        lambda: page.fill("min-count", "5"),
        lambda: page.sort_by("Count"),
        lambda: page.click("#all-columns"),
        lambda: (page.click("#next"), page.click("#rows tr:nth-child(2)")),
    ):
        step()
        views.append(seen())
        assert views[-1] != views[-2]
    page.driver.reload()
    page.js(SHOWN)
    assert seen() == views[-1]
    bookmark = page.js("location.hash")
    for earlier in reversed(views[:-1]):
        page.go(-1)
        assert seen() == earlier
    page.go(2)
    assert seen() == views[2]
    page.open(rules, bookmark)
    assert seen() == views[-1]


@on("laptop")
def test_an_address_that_names_nothing_here_does_no_harm(page, rules):
    page.open(rules, "#sort=-gone&row=99999&min.gone=1&item.gone=x&group=y&%")
    assert page.listed == len(rules) and page.texts("[aria-sort]") == ["Lift"]


# The table


@on("laptop", "firefox")
def test_a_second_sort_keeps_the_first_for_its_ties(page, rules):
    page.open(rules).sort_by("Confidence")
    page.sort_by("Count")
    page.sort_by("Count")
    keys = [(rule.count, -rule.confidence) for rule in page.kept()]
    assert keys == sorted(keys) and len(keys) == len(rules)
    page.sort_by("If")
    keys = [(rule.antecedent, rule.count, -rule.confidence) for rule in page.kept()]
    assert keys == sorted(keys) and len(keys) == len(rules)


@on("laptop")
def test_a_page_opens_on_its_strongest_row_unless_someone_chose_an_order(page, rules):
    singles = gpufpm.mine([["a"], ["a", "b"], ["a", "b", "c"]], min_count=1, max_len=1)
    assert singles["count"].tolist() == [1, 2, 3]
    assert page.open(singles).column("Count") == ["3", "2", "1"]
    assert page.open(singles.sorted(ascending=True)).column("Count") == ["1", "2", "3"]
    assert page.open(rules.sorted("jaccard")).texts("[aria-sort=descending]") == ["Jaccard"]


@on("laptop")
def test_the_keyboard_sorts_pages_and_selects(page, rules):
    page.open(rules).each("th:last-child button", "it.focus()")
    page.press("Enter")  # the rules were by falling lift
    listed = page.kept()
    assert [rule.lift for rule in listed] == sorted(rule.lift for rule in rules)
    page.each("th:last-child button", "it.focus()")
    for key, position in [("Tab", 0), ("ArrowDown", 1), ("PageDown", 26), ("End", -1)]:
        page.press(key)
        items = [*listed[position].antecedent, *listed[position].consequent]
        assert page.texts("tr:focus bdi") == page.texts("#sentence bdi") == items
        assert page.sees("tr:focus td")


@on("laptop", "firefox")
def test_a_laptop_has_rules_charts_and_sentence_in_view_together(page, valued):
    page.open(valued, title="Breakfast", note="For Friday.")
    for part in "#rows tr:nth-child(4) td", "#scatter", "#targets :last-child", "#next":
        assert page.sees(part), part
    sentence, dot = page.sentence, page.middle("#marker")
    page.click("#all-columns")
    page.js("scroller.scrollTo(9999, 9999)")
    assert page.js("scroller.scrollLeft") > 100
    for part in "th:last-child", "#rows tr:last-child td", "#rows tr:last-child td + td":
        assert page.sees(part), part
    page.click("#next")
    assert page.sentence != sentence and page.sees("#rows tr td")
    page.drag(dot)
    assert page.sentence == sentence and page.sees("#sentence")
    assert page.sees("[aria-selected=true] td")


# Words


@on("laptop")
def test_the_sentence_of_a_rule_and_of_an_itemset(page):
    baskets = [["curd", "yogurt"]] * 170 + [["curd"]] * 354 + [["yogurt"]] * 1202 + [[]] * 8109
    rules = gpufpm.find_rules(itemsets := mined(baskets), min_confidence=0.3)
    opening = (
        "Of the 524 baskets with curd, 170 (32.4%) also have yogurt: "
        "2.3 times as often as in all baskets."
    )
    assert page.open(rules).sentence == opening
    tested = rules.filter(correction="holm")
    assert page.open(tested).sentence == (
        f"{opening} The link is unlikely to be chance, even allowing for the number of tests "
        f"(adjusted p-value {tested['adjusted_p_value'][0]:.1e})."
    )
    assert (
        "does not allow for the number of rules" in page.open(rules.filter(p_values=True)).sentence
    )
    assert page.open(itemsets).sentence == "Of all 9,835 baskets, 1,372 (14%) have yogurt."
    assert page.sees("#rows tr:last-child") and page.js("charts.hidden")
    assert set(gpufpm.read_itemsets(page.download())) == set(itemsets)


@on("laptop")
def test_customers_and_adjusted_lift_are_shown_and_put_into_words(page):
    rows = [(0, "tea jam")] * 3 + [(1, "tea jam"), (2, "rye figs"), (3, "rye"), (4, "figs")]
    table = pa.table(dict(zip(("who", "what"), zip(*rows, strict=True), strict=True)))
    data = gpufpm.read(table, customer_column="who", item_column="what", item_separator=" ")
    page.open(gpufpm.measure_rules([("tea", "jam")], data, control_for="size", device="host"))
    assert (page.column("Customers"), page.column("Adjusted lift")) == (["2"], ["1.25"])
    assert page.sentence.endswith(
        "The count comes from 2 customers. Among baskets of one size, it is 1.3 times as often."
    )
    assert "controlling for basket size" in page.text("#summary")


@on("laptop")
def test_nearly_all_is_not_all_and_a_tiny_p_value_is_not_zero(page):
    data = gpufpm.read([["a", "b"], ["a"], ["c"]], weights=[99_999, 1, 100_000])
    page.open(gpufpm.measure_rules([("a", "b")], data, p_values=True, device="host"))
    assert "99,999 (99.999%) also have b" in page.sentence
    assert (page.column("Confidence"), page.column("P-value")) == ([">0.9999"], ["<1e-300"])
    page.fill("min-confidence", ">0.9999")
    page.fill("max-p_value", "<1e-300")
    assert page.listed == 1
    data = gpufpm.read([["a"], []], weights=[9999, 1])
    assert "9,999 (99.99%) have a" in page.open(mined(data)).sentence


@on("laptop")
def test_no_rules_and_undefined_measures(page, rules):
    assert page.open(rules.head(0)).sentence.startswith("There are no rules.")
    measured = gpufpm.measure_rules(rules, [[food] for food in FOODS], device="host")
    for direction in "", "-":
        page.open(measured, f"#sort={direction}confidence")
        undefined = [np.isnan(rule.confidence) for rule in page.kept()]
        assert undefined == sorted(undefined) and len(set(undefined)) == 2
    page.click("#all-columns")
    page.fill("max-antecedent_count", "0")
    assert page.sentence.startswith("No basket has ") and set(page.column("Lift")) == {"\u2013"}


@on("laptop")
def test_a_comparison_gives_its_counts_and_says_whether_it_could_be_chance(page):
    page.open(compared({"Cyprus": [["tea"]], "France": [["tea"]] * 10 + [[]] * 30}))
    assert page.sentence == (
        "In Cyprus, 1 of 1 basket (100%) has tea, against 10 of 40 baskets (25%) in France. "
        "The difference between the groups could be chance (adjusted p-value 0.268)."
    )
    page.open(compared({"Cyprus": [["tea"]] * 30, "France": [["tea"]] * 10 + [[]] * 30}))
    assert "between the groups is unlikely to be chance" in page.sentence


@on("laptop")
def test_a_comparison_narrows_to_one_group(page):
    rng = random.Random(2)
    found = compared(
        {name: [rng.sample(FOODS, 3) for _ in range(9)] for name in "ABCDE"}, max_len=2
    )
    (group, rows), *_ = Counter(found["leader"]).most_common()
    page.open(found).driver.select_option("#group", group)
    assert page.column("Commonest in") == [group] * rows
    counts = [row.counts[group] for row in found.sorted() if row.leader == group]
    assert sorted(map(int, page.column("Count there"))) == sorted(counts)
    assert set(gpufpm.read_comparison(page.download())["leader"]) == {group}


@on("laptop")
def test_a_sequence_says_what_follows_what(page):
    customers = [[["tea", "milk"], ["tea"], ["jam"]]] * 3 + [[["tea", "milk"], ["tea"]]]
    customers += [[["rye"]]] * 8
    data = gpufpm.read(customers, layout="sequences")
    found = gpufpm.find_sequences(data, min_count=3, device="host")
    assert gpufpm.read_sequences(page.open(found).download()).equals(found)
    page.fill("search-last", "jam")
    assert page.listed == sum("jam" in row.events[-1] for row in found)
    assert page.each("#sources [value=tea]", "it.title") == ["tea: 5 sequences"]
    page.fill("min-len", "4")
    assert page.sentence == (
        "Of the 4 customers who had milk and tea together, then tea, 3 (75%) later went on to jam: "
        "3.0 times the share of all customers who ever had it."
    )
    lines = page.download("#download-table").read_text("utf-8-sig").splitlines()
    assert lines[1] == '"milk, tea → tea → jam",3,0.25,0.75,3'
    page.open(gpufpm.find_sequences(data, min_count=3, max_gap=1, device="host"))
    assert page.sentence.endswith("Only sequences with a gap of at most 1 between events count.")
    page.open(found, "#find.any=rye")
    assert page.sentence == "Of all 12 customers, 8 (66.7%) had rye."


@on("laptop")
def test_the_page_says_what_made_it(page, rules):
    page.open(rules.filter(min_leverage=-1), title="<b>Breakfast</b>", note="For Friday.")
    assert page.js("document.title") == page.text("h1") == "<b>Breakfast</b>"
    assert page.text("#note") == "For Friday." and page.sees("#summary")
    assert page.text("#summary") == (
        "From 300 baskets. Count at least 4; confidence at least 10%; leverage at least -1."
    )
    assert page.texts("th") == ["If", "Then", "Count", "Support", "Confidence", "Lift", "Leverage"]
    page.click("#open-about")
    assert page.sees("#facts dd") and "confidence at least 10%" in page.texts("#facts dd")
    page.click("#close-about")
    assert page.sees("#rows td")


# Downloads and added columns


@on("laptop", "firefox", quick=True)
def test_one_download_loads_again_and_the_other_is_plain_text(page):
    rules = rules_of(HOSTILE, p_values=True).sorted("lift")
    assert page.open(rules).kept() == list(rules)
    with page.download("#download-table").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0]) == page.texts("th")
    assert [float(row["Lift"]) for row in rows] == rules["lift"].tolist()
    for row, rule in zip(rows, rules, strict=True):
        text = ", ".join(f'"{item}"' if item == "tea, green" else str(item) for item in rule[0])
        text = text.replace(";=", ";'=")
        assert row["If"] == ("'" if text.startswith("=") or text == "007" else "") + text


@on("laptop")
def test_a_comparison_s_download_has_its_groups(page):
    groups = {"=a\n": [["tea"]], "<b>": [["jam"]] * 2, "7": [["rye"]] * 3}
    found = compared(groups).filter(include="tea")
    assert page.open(found).sentence.startswith(r"In =a\n, 1 of 1 basket (100%) has tea")
    loaded = gpufpm.read_comparison(page.download())
    assert (list(loaded), loaded.groups) == (list(found), found.groups)


@on("laptop")
def test_added_columns_of_any_name_are_shown_and_downloaded(page, rules):
    added = {
        "leader": ["=a\n", None, "<i>"],
        "items": [2**60 + 1, 2, 3],
        "count_x": ["1", "2", "3"],
        "len": [9.5, 1.5, 2.5],
    }
    page.open(rules.sorted("lift")[:3].to_pandas().assign(**added))
    assert page.texts("th")[-4:] == list(added)
    assert page.texts("td.texts")[:3] == [r"=a\n", str(2**60 + 1), "1"]
    loaded = gpufpm.read_rules(page.download())
    assert {name: loaded[name].tolist() for name in added} == added
    page.fill("max-added.len", "3")
    assert page.column("len") == ["1.50", "2.50"]


@on("laptop")
def test_columns_that_are_not_named_do_not_travel_in_the_page(page, valued):
    frame = valued[:3].to_pandas().assign(margin=0.5, owner="deli")
    page.open(frame, columns=["owner", "lift"])
    assert page.texts("th") == ["If", "Then", "owner", "Lift"] and not page.sees("#all-columns")
    names = set(gpufpm.read_rules(page.download()).to_pandas())
    assert "owner" in names and not names & {"margin", "value", "p_value"}


@on("laptop")
def test_a_notebook_shows_it_inline(page, tmp_path):
    rules = rules_of(HOSTILE)
    inline = gpufpm.explore(rules, title="Odd")._repr_html_()
    (path := tmp_path / "notebook.html").write_text(f"<meta charset=utf-8>{inline}", "utf-8")
    page.driver.goto(path.as_uri())
    frame = page.driver.frame_locator("iframe")
    frame.locator("#search").fill("绿茶")
    with page.driver.expect_download() as download:
        frame.locator("#download-data").click()
    assert set(gpufpm.read_rules(download.value.path())) == set(rules.filter(include="绿茶"))


def test_too_many_rows_are_refused_before_the_stream_ends(rules, monkeypatch, tmp_path):
    monkeypatch.setattr(html, "MOST_ROWS", 2 * len(rules))
    assert gpufpm.write([rules] * 2, tmp_path / "fits.html") == 2 * len(rules)
    with pytest.raises(gpufpm.OutputError, match=r"the explorer holds up to .* set `top` "):
        gpufpm.write(iter(lambda: rules, None), tmp_path / "endless.html")
    assert [path.name for path in tmp_path.iterdir()] == ["fits.html"]


# A phone


@on("phone")
def test_labels_stay_text_and_fit_a_phone_in_light_and_dark(page):
    page.open(rules_of(HOSTILE), "#all=1")
    assert set(page.texts("#sources .name")) == set(map(str, HOSTILE))
    for label in map(str, HOSTILE):
        page.fill("search", f'"{label}"')
        assert label in page.texts("#sentence bdi")
        assert page.js("document.documentElement.scrollWidth") == PHONE["width"]
    assert not page.texts("img")
    light = page.js("[getComputedStyle(document.body).backgroundColor, scatter.toDataURL()]")
    page.driver.emulate_media(color_scheme="dark")
    until(lambda: page.js("scatter.toDataURL()") != light[1])
    assert page.js("getComputedStyle(document.body).backgroundColor") != light[0]


@on("phone")
def test_a_phone_shows_the_numbers_of_a_comparison(page):
    page.open(compared({"nov": [["tea"]] * 3 + [[]], "dec": [["tea"], []]}))
    page.each("#rows tr", "it.scrollIntoView()")
    for place in range(len(page.texts("td"))):
        assert page.sees(f"td:nth-child({place + 1})")
    assert page.column("Support in nov") == ["0.7500"]


@on("phone")
def test_a_finger_selects_and_scrolls_but_sets_no_filter(page, rules):
    sentence = page.open(rules).sentence
    page.each("#next", "it.scrollIntoView({block: 'center'})")
    page.driver.touchscreen.tap(*page.middle("#next"))
    until(lambda: page.sentence != sentence)
    assert page.sees("#rows td")
    page.go(-1)
    page.each("#scatter", "it.scrollIntoView({block: 'center'})")
    dot = page.middle("#marker")
    page.js("location.hash = 'row=3'")
    until(lambda: page.sentence != sentence)
    page.each("#scatter", "it.scrollIntoView({block: 'center'})")
    page.driver.touchscreen.tap(*dot)
    until(lambda: page.sentence == sentence)
    assert page.sees("#sentence")

    (x, y), address, top = page.middle("#scatter"), page.js("location.hash"), page.js("scrollY")
    page.touch([(x - 80, y), (x + 80, y + 10)])
    page.touch([(x - 20, y - 20), (x - 70, y - 70)], [(x + 20, y + 20), (x + 70, y + 70)])
    until(lambda: page.js("visualViewport.scale") > 1)
    page.touch([(x, y - 80), (x + 20, y + 200)])
    until(lambda: page.js("visualViewport.pageTop") < top + 100)
    assert page.js("location.hash") == address and page.listed == len(rules)
