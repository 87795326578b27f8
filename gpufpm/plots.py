"""Charts of data and rules. Each takes an optional `ax` and returns Matplotlib axes."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gpufpm.errors import OptionError, optional_module
from gpufpm.model.jagged import Array, Jagged
from gpufpm.options import positive_integer
from gpufpm.output.files import FilePath, replacing
from gpufpm.output.terminal import harmless
from gpufpm.overview import Overview, commonest, info
from gpufpm.reading.reader import read
from gpufpm.rules.table import Rules

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_matplotlib = optional_module("matplotlib", "gpufpm[plots]")

__all__ = ["item_frequencies", "rule_graph", "rule_scatter", "save", "support_ladder"]

_LONGEST_LABEL = 36
_INCHES_A_LABEL = 0.26
_GRAPH_RULES = 10
_RULE_SPAN = (0.33, 0.67)  # across the graph, where arrows meet a rule
# A label is the user's text: a $ or a backslash in it must not start a formula.
_PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}


def item_frequencies(data: Any, top: int = 20, *, ax: Axes | None = None) -> Axes:
    """Bars for the supports of the commonest items, of any data or of what `info` returned."""
    top = positive_integer("top", top)
    if isinstance(data, Overview):
        if len(data.commonest) < min(top, data.items):
            raise OptionError(f"`top` is at most {len(data.commonest)} here: pass the data itself")
        items, baskets = data.commonest[:top], data.transactions
    else:
        data = read(data)
        items, baskets = commonest(data, top), len(data)
    ax = ax or _new_axes(7, _height(len(items)))
    ax.barh(range(len(items)), [count / max(baskets, 1) for _, count in items])
    ax.set_yticks(range(len(items)), [_caption(label) for label, _ in items], **_PLAIN)
    ax.set(title="Commonest items", xlabel="support", ylim=(max(len(items), 1) - 0.4, -0.6))
    return ax


def support_ladder(data: Any, *, ax: Axes | None = None) -> Axes:
    """The number of frequent itemsets against support, of any data or of what `info` returned."""
    ladder = (data if isinstance(data, Overview) else info(data)).ladder
    ax = ax or _new_axes(7, 4.5)
    ax.set(title="Itemsets by support", xlabel="minimum support", ylabel="frequent itemsets")
    if not ladder:
        return _say(ax, "no support was counted")
    # A count can pass the largest float, 2**1024.
    itemsets = [float(min(rung.itemsets, 10**200)) for rung in ladder]
    ax.loglog([rung.min_support for rung in ladder], itemsets, marker="o")
    if ladder[0].min_support <= 10 * ladder[-1].min_support:
        ax.set_xscale("linear")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.grid(alpha=0.3)
    return ax


def rule_scatter(rules: Rules, *, ax: Axes | None = None) -> Axes:
    """A dot for each rule, at its support and confidence, coloured by its lift."""
    _require_rules(rules)
    ax = ax or _new_axes(7, 5)
    ax.set(title=f"{len(rules):,} rules", xlabel="support", ylabel="confidence")
    if not len(rules):
        return _say(ax, "no rules")
    support, confidence, lift = map(rules.measure, ("support", "confidence", "lift"))
    # Equal dots are drawn once, and the highest lifts last, so that they lie on top.
    points = np.unique(np.stack([lift, support, confidence], axis=1), axis=0)
    size = np.clip(3000 / len(points) ** 0.7, 3, 45)
    lift, support, confidence = points.T
    dots = ax.scatter(support, confidence, size, lift, linewidths=0, rasterized=len(lift) > 10_000)
    ax.locator_params(axis="x", nbins=6)
    ax.figure.colorbar(dots, ax=ax, label="lift")
    return ax


def rule_graph(
    rules: Rules, top: int = _GRAPH_RULES, *, by: str = "lift", ax: Axes | None = None
) -> Axes:
    """The rules highest in `by`, each a box between its antecedent and its consequent."""
    _require_rules(rules)
    best = rules.sorted(by).head(positive_integer("top", top))
    ax = ax or _new_axes(9, _height(_graph_rows(best)))
    ax.set(title=f"Top {len(best)} rules by {by}", xlim=(0, 1), ylim=(1, 0), xticks=[], yticks=[])
    ax.spines[:].set_visible(False)
    if not len(best):
        return _say(ax, "no rules")
    heights = _spread(len(best))
    colours = _matplotlib.colormaps["tab10"](np.arange(len(best)) % 10)
    _draw_side(ax, best, heights, colours, leading=True)
    _draw_side(ax.twinx(), best, heights, colours, leading=False)
    for rule, height, colour in zip(best, heights, colours, strict=True):
        text = f"conf. {rule.confidence:.2f}, lift {rule.lift:.3g}"
        box = {"boxstyle": "round", "facecolor": "white", "edgecolor": colour}
        ax.plot(_RULE_SPAN, (height, height), color=colour, linewidth=1)
        ax.text(0.5, height, text, ha="center", va="center", fontsize="small", bbox=box)
    return ax


def save(result: Overview | Rules, path: FilePath) -> None:
    """Save the two charts of `info`, or the two of rules, as one picture.

    The extension names the kind of picture, such as .png, .svg or .pdf.
    """
    kind = picture_kind(path)
    figure = optional_module("matplotlib.figure", "gpufpm[plots]").Figure(layout="constrained")
    if isinstance(result, Overview):
        figure.set_size_inches(13, max(_height(len(result.commonest)), 4.5))
        left, right = figure.subplots(1, 2)
        item_frequencies(result, ax=left)
        support_ladder(result, ax=right)
    else:
        _require_rules(result)
        best = result.sorted("lift").head(_GRAPH_RULES)
        figure.set_size_inches(16, max(_height(_graph_rows(best)), 5.5))
        left, right = figure.subplots(1, 2, width_ratios=(1, 1.1))
        rule_scatter(result, ax=left)
        rule_graph(best, ax=right)
    with replacing(path) as file:
        figure.savefig(file, format=kind, dpi=120)


def picture_kind(path: FilePath) -> str:
    """The kind of picture that the extension names."""
    kind = Path(path).suffix[1:].lower() or "png"
    if kind not in ("png", "svg", "pdf", "jpg", "jpeg"):
        raise OptionError(f"a plot is saved as .png, .svg, .pdf or .jpg, not as .{kind}")
    return kind


def _draw_side(ax: Axes, rules: Rules, heights: Array, colours: Array, leading: bool) -> None:
    """Items as evenly spaced ticks, which cannot overlap, with arrows to or from their rules."""
    sets = rules.antecedents if leading else rules.consequents
    codes, places = _order_items(sets, heights)
    levels = _spread(len(codes))
    ax.set_yticks(levels, [_caption(rules.labels[code]) for code in codes], **_PLAIN)
    ax.set_ylim(1, 0)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    for row, level in zip(sets.row_ids(), levels[places], strict=True):
        tail, tip = (0.01, level), (_RULE_SPAN[0], heights[row])
        if not leading:
            tail, tip = (_RULE_SPAN[1], heights[row]), (0.99, level)
        arrow = {"arrowstyle": "->", "color": colours[row], "shrinkA": 0, "shrinkB": 1}
        ax.annotate("", tip, tail, arrowprops=arrow)


def _order_items(sets: Jagged, heights: Array) -> tuple[Array, Array]:
    """The codes by the mean height of their rules, and the place of each value among them."""
    codes, found = np.unique(sets.values, return_inverse=True)
    order = np.argsort(np.bincount(found, heights[sets.row_ids()]) / np.bincount(found))
    return codes[order], np.argsort(order)[found]


def _graph_rows(rules: Rules) -> float:
    sides: Sequence[Jagged] = rules.antecedents, rules.consequents
    return max(1.5 * len(rules), *(len(np.unique(side.values)) for side in sides))


def _spread(count: int) -> Array:
    return (np.arange(count) + 0.5) / count


def _height(labels: float) -> float:
    return max(1.2 + _INCHES_A_LABEL * labels, 2.5)


def _caption(label: Hashable) -> str:
    text = harmless(str(label))
    if len(text) <= _LONGEST_LABEL:
        return text
    return f"{text[: _LONGEST_LABEL - 11]}…{text[-10:]}"  # variants often differ at the end


def _require_rules(rules: object) -> None:
    if not isinstance(rules, Rules):
        raise OptionError(f"this chart takes Rules from find_rules, not {type(rules).__name__}")


def _say(ax: Axes, text: str) -> Axes:
    ax.text(0.5, 0.5, text, ha="center", va="center", transform=ax.transAxes)
    return ax


def _new_axes(width: float, height: float) -> Axes:
    pyplot = optional_module("matplotlib.pyplot", "gpufpm[plots]")
    ax: Axes = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    return ax
