from itertools import combinations

import matplotlib
import oracle
import pytest
from matplotlib import font_manager, pyplot

import gpufpm
from gpufpm import plots

matplotlib.use("agg")
D = oracle.letters("abc", "abc", "ab", "ac", "bd", "d")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def rules_of(baskets, **options):
    return gpufpm.find_rules(baskets, min_count=2, min_confidence=0.7, device="host", **options)


def ticks(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_item_frequencies():
    for data in (D, gpufpm.info(D)):
        ax = plots.item_frequencies(data, top=3)
        assert ticks(ax) == ["a", "b", "c"]
        assert [bar.get_width() for bar in ax.patches] == [4 / 6, 4 / 6, 3 / 6]


def test_support_ladder_draws_on_the_given_axes():
    ax = pyplot.subplots()[1]
    assert plots.support_ladder(D, ax=ax) is ax
    assert ax.lines[0].get_xydata().tolist() == [[0.6, 2], [0.5, 5], [0.3, 8], [0.1, 9]]


def test_rule_scatter():
    dots = plots.rule_scatter(rules_of(D)).collections[0]
    drawn = {(*at, lift) for at, lift in zip(dots.get_offsets(), dots.get_array(), strict=True)}
    assert drawn == {(rule.support, rule.confidence, rule.lift) for rule in rules_of(D)}


def test_the_arrows_of_the_graph_spell_the_top_rules():
    rules = rules_of(oracle.random_baskets(5, 60, 9))
    left, right = plots.rule_graph(rules, top=6).figure.axes

    def sides(ax, item_end, rule_end):
        labels = dict(zip(ax.get_yticks(), map(int, ticks(ax)), strict=True))
        found = {}
        for arrow in (text for text in ax.texts if not text.get_text()):
            item, rule = getattr(arrow, item_end)[1], getattr(arrow, rule_end)[1]
            found[rule] = (*found.get(rule, ()), labels[item])
        return [found[height] for height in sorted(found)]

    drawn = list(zip(sides(left, "xyann", "xy"), sides(right, "xy", "xyann"), strict=True))
    assert drawn == [rule[:2] for rule in rules.sorted("lift").head(6)]


def test_labels_stay_text_and_never_overlap():
    labels = ["$1 \\nonsense$", *(f"{'W' * 40}{number}{'M' * 40}" for number in range(29))]
    baskets = [labels[first : first + 3] for first in range(0, 30, 3)] * 2
    for ax in (
        plots.item_frequencies(baskets, top=30),
        plots.rule_graph(rules_of(baskets), top=40),
    ):
        ax.figure.draw_without_rendering()  # the first label is no valid formula
        texts = [text for each in ax.figure.axes for text in (*each.get_yticklabels(), *each.texts)]
        assert labels[0] in [text.get_text() for text in texts]
        assert all(len(set(ticks(each))) == len(ticks(each)) for each in ax.figure.axes)
        boxes = [text.get_window_extent() for text in texts if text.get_text()]
        assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
        assert all(ax.figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


@pytest.mark.parametrize("by", ["lift", "zhangs_metric"])
def test_no_arrow_crosses_a_number(by):
    baskets = [[f"{'WIDE ' * 9}{item}" for item in row] for row in oracle.random_baskets(5, 60, 9)]
    figure = plots.rule_graph(rules_of(baskets).to_arrow(), by=by).figure
    figure.draw_without_rendering()
    texts = [text for ax in figure.axes for text in ax.texts]
    boxes = [text.get_bbox_patch().get_window_extent() for text in texts if text.get_text()]
    arrows = [text.arrow_patch.get_window_extent() for text in texts if not text.get_text()]
    assert len(boxes) == 10 and len(arrows) >= 20 and by in texts[0].get_text()
    assert not any(arrow.overlaps(box) for arrow in arrows for box in boxes)
    assert min(arrow.width for arrow in arrows) > figure.dpi


@pytest.mark.filterwarnings("error")  # Matplotlib warns of each character that it draws as a box
def test_letters_come_from_another_font_or_are_escaped_with_advice(monkeypatch):
    own = [f for f in font_manager.fontManager.ttflist if matplotlib.get_data_path() in f.fname]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", own)
    with pytest.warns(gpufpm.GpufpmWarning, match=r"no installed font has '茶'.*Noto Sans CJK"):
        ax = plots.item_frequencies(gpufpm.read([["茶", "ⓐ", "\ud800"]]))  # STIX has the second
    ax.figure.draw_without_rendering()
    assert set(ticks(ax)) == {r"\u8336", "ⓐ", r"\ud800"}


@pytest.mark.filterwarnings("error")
def test_save_handles_full_and_empty_results(tmp_path):
    for result in (gpufpm.info(D), gpufpm.info([]), rules_of(D), rules_of(D).head(0)):
        plots.save(result, tmp_path / "plot.png")
        assert pyplot.imread(tmp_path / "plot.png").std() > 0
    assert not pyplot.get_fignums()


def test_wrong_arguments_are_named(tmp_path):
    with pytest.raises(gpufpm.OptionError, match=r"not as \.doc"):
        plots.save(rules_of(D), tmp_path / "plot.doc")
    with pytest.raises(gpufpm.OptionError, match="takes Rules"):
        plots.rule_graph(gpufpm.mine(D, min_count=2, device="host"))
    with pytest.raises(gpufpm.OptionError, match="`top`"):
        plots.item_frequencies(D, top=0)
