"""Charts of data and rules. Each takes an optional `ax` and returns Matplotlib axes.

Rules may be a frame. One from mlxtend needs the number of baskets as `transactions`.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gpufpm.errors import OptionError, optional_module
from gpufpm.files.captions import Captions
from gpufpm.files.files import FilePath, replacing
from gpufpm.files.frames import as_result
from gpufpm.memory import require_memory
from gpufpm.model.jagged import Array, Jagged
from gpufpm.model.result import best_of
from gpufpm.options.checks import positive_integer
from gpufpm.overview import Overview, commonest, info
from gpufpm.reading.reader import read
from gpufpm.rules.rule import Rule
from gpufpm.rules.table import Rules

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_matplotlib = optional_module("matplotlib", "gpufpm[plots]")

__all__ = ["item_frequencies", "rule_graph", "rule_scatter", "save", "support_ladder"]

_INCHES_A_LABEL = 0.26
_GRAPH_RULES = 10
_BARS_INCHES, _GRAPH_INCHES, _CHART_INCHES = 5.0, 6.0, 6.5  # widths, without any labels
_BYTES_A_DOT = 128
_BOX_TEXT: dict[str, Any] = {"ha": "center", "va": "center", "size": 8, "family": "monospace"}
_BOX_MARGIN = 0.04  # of the width of a box's text: its frame, and a gap


def item_frequencies(data: Any, top: int = 20, *, ax: Axes | None = None) -> Axes:
    """Bars for the supports of the commonest items, of any data or of what `info` returned."""
    top = positive_integer("top", top)
    if isinstance(data, Overview):
        if len(data.commonest) < min(top, data.items):
            raise OptionError(f"`top` is at most {len(data.commonest)} here: pass the data itself")
        items, baskets = data.commonest[:top], data.transactions
    else:
        data = read(data)
        items, baskets = commonest(data, top), data.total_weight
    captions = Captions(label for label, _ in items)
    ax = ax or _new_axes(_BARS_INCHES + captions.inches, _height(len(items)))
    ax.barh(range(len(items)), [count / max(baskets, 1) for _, count in items])
    ax.set_yticks(range(len(items)), captions.texts, **captions.style)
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


def rule_scatter(rules: Rules, *, ax: Axes | None = None, transactions: int | None = None) -> Axes:
    """A dot for each rule, at its support and confidence, coloured by its lift."""
    rules = _as_rules(rules, transactions)
    require_memory(_BYTES_A_DOT * len(rules), "the chart", "keep fewer rules first, with `filter`")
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
    rules: Rules,
    top: int = _GRAPH_RULES,
    *,
    by: str = "lift",
    ax: Axes | None = None,
    transactions: int | None = None,
) -> Axes:
    """The rules highest in `by`, each a box between its antecedent and its consequent."""
    return _Graph(_as_rules(rules, transactions), positive_integer("top", top), by).draw(ax)


def save(result: Overview | Rules, path: FilePath, *, transactions: int | None = None) -> None:
    """Save the two charts of `info`, or the two of rules, as one picture.

    The extension names the kind of picture, such as .png, .svg or .pdf.
    """
    kind = picture_kind(path)
    figure = optional_module("matplotlib.figure", "gpufpm[plots]").Figure(layout="constrained")
    if isinstance(result, Overview):
        bars = _BARS_INCHES + Captions(label for label, _ in result.commonest).inches
        figure.set_size_inches(bars + _CHART_INCHES, max(_height(len(result.commonest)), 4.5))
        left, right = figure.subplots(1, 2)
        item_frequencies(result, ax=left)
        support_ladder(result, ax=right)
    else:
        rules = _as_rules(result, transactions)
        graph = _Graph(rules, _GRAPH_RULES, "lift")
        figure.set_size_inches(_CHART_INCHES + graph.width, max(graph.height, 5.5))
        left, right = figure.subplots(1, 2)
        rule_scatter(rules, ax=left)
        graph.draw(right)
    with replacing(path) as file:
        figure.savefig(file, format=kind, dpi=120)


def picture_kind(path: FilePath) -> str:
    """The kind of picture that the extension names."""
    kind = Path(path).suffix[1:].lower() or "png"
    if kind not in ("png", "svg", "pdf", "jpg", "jpeg"):
        raise OptionError(f"a plot is saved as .png, .svg, .pdf or .jpg, not as .{kind}")
    return kind


class _Side:
    """The items on one side of the graph, by the mean height of their rules."""

    def __init__(self, rules: Rules, sets: Jagged) -> None:
        self.rows = sets.row_ids()
        codes, found = np.unique(sets.values, return_inverse=True)
        order = np.argsort(np.bincount(found, self.rows) / np.bincount(found), kind="stable")
        self.captions = Captions(rules.labels[code] for code in codes[order])
        self.ticks = _spread(len(codes))
        self.levels = self.ticks[np.argsort(order)[found]]
        """With `rows`, the two ends of each arrow."""


class _Graph:
    """Items are evenly spaced ticks, which cannot overlap. Arrows end at the edge of the boxes."""

    def __init__(self, rules: Rules, top: int, by: str) -> None:
        self._by = rules._ranking(by)
        self._rules = best = best_of([rules], top, self._by)
        self._sides = [
            _Side(best, sets.expanded()) for sets in (best.antecedents, best.consequents)
        ]
        self.width = _GRAPH_INCHES + sum(side.captions.inches for side in self._sides)
        self.height = _height(max(1.5 * len(best), *(len(side.ticks) for side in self._sides)))

    def draw(self, ax: Axes | None) -> Axes:
        rules = self._rules
        ax = ax or _new_axes(self.width, self.height)
        ax.set(title=f"Top {len(rules)} rules by {self._by}", xlim=(0, 1), xticks=[], yticks=[])
        ax.spines[:].set_visible(False)
        if not len(rules):
            return _say(ax, "no rules")
        heights = _spread(len(rules))
        colours = _matplotlib.colormaps["tab10"](np.arange(len(rules)) % 10)
        texts = list(map(self._text, rules, rules[self._by]))
        longest = max(map(len, texts))
        for text, height, colour in zip(texts, heights, colours, strict=True):
            frame = {"boxstyle": "round", "facecolor": "white", "edgecolor": colour}
            box = ax.text(0.5, height, text.ljust(longest), **_BOX_TEXT, bbox=frame)
        edges = box, "data"  # the boxes are equally wide, so across, any one gives their edges
        for side, axes in zip(self._sides, (ax, ax.twinx()), strict=True):
            axes.set_yticks(side.ticks, side.captions.texts, **side.captions.style)
            axes.set_ylim(1, 0)
            axes.tick_params(length=0)
            axes.spines[:].set_visible(False)
            for row, level in zip(side.rows, side.levels, strict=True):
                arrow = {"arrowstyle": "->", "color": colours[row], "shrinkA": 0, "shrinkB": 0}
                if axes is ax:
                    ends: Any = (-_BOX_MARGIN, heights[row]), (0.01, level), edges, "data"
                else:
                    ends = (0.99, level), (1 + _BOX_MARGIN, heights[row]), "data", edges
                axes.annotate("", *ends, arrowprops=arrow, in_layout=False)  # type: ignore[misc]
        return ax

    def _text(self, rule: Rule, score: float) -> str:
        text = f"conf. {rule.confidence:.2f}, lift {rule.lift:.3g}"
        if self._by in ("confidence", "lift"):
            return text
        return f"{text}, {self._by} {score:{',' if isinstance(score, np.integer) else '.3g'}}"


def _spread(count: int) -> Array:
    return (np.arange(count) + 0.5) / count


def _height(labels: float) -> float:
    return max(1.2 + _INCHES_A_LABEL * labels, 2.5)


def _as_rules(given: object, transactions: int | None) -> Rules:
    if not isinstance(rules := as_result(given, True, transactions), Rules):
        raise OptionError(f"this chart takes Rules or their frame, not {type(given).__name__}")
    return rules


def _say(ax: Axes, text: str) -> Axes:
    ax.text(0.5, 0.5, text, ha="center", va="center", transform=ax.transAxes)
    return ax


def _new_axes(width: float, height: float) -> Axes:
    pyplot = optional_module("matplotlib.pyplot", "gpufpm[plots]")
    ax: Axes = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    return ax
