"""The library's options as flags. The library checks their values."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import click

from gpufpm.columns import MEASURES
from gpufpm.files.writing import FORMATS
from gpufpm.options.mining import ALGORITHMS, VERIFIERS
from gpufpm.options.reading import INPUT_FORMATS, LAYOUTS
from gpufpm.options.selecting import CORRECTIONS, VALUE_COLUMNS
from gpufpm.options.targets import TARGETS


def flag(names: str, takes: str | Iterable[str], help: str, **more: Any) -> click.Option:
    """`takes` is N for a whole number, X for any number, a word for text, or the choices.

    It ends in "..." if the flag can be repeated, and is empty for a switch. A flag that is not
    given is None, which the library reads as its default.
    """
    if not takes:
        return click.Option(names.split(), is_flag=True, default=None, help=help)
    metavar = takes if isinstance(takes, str) else f"[{'|'.join(takes)}]"
    if metavar.endswith("..."):
        more = {"multiple": True, "callback": lambda _, __, values: list(values) or None} | more
        metavar, help = metavar.removesuffix("..."), f"{help} Repeatable."
    kind = {"N": int, "X": float}.get(metavar, str)
    return click.Option(names.split(), type=kind, metavar=metavar, help=help, **more)


def _bins(_: click.Context, __: click.Parameter, settings: tuple[str, ...]) -> Any:
    bins: dict[str, int | list[float]] = {}
    for setting in settings:
        column, equals, cuts = setting.rpartition("=")
        try:
            edges = [float(edge) for edge in cuts.removesuffix(",").split(",")]
        except ValueError:
            equals = ""
        if not equals:
            raise click.BadParameter(f"write it as age=4 or age=18,30,65, not {setting!r}")
        bins[column] = int(cuts) if cuts.strip().isdecimal() else edges
    return bins or None


DEVICE = flag("--device", "DEVICE...", "gpu, cpu, all, host, an index or part of a name.")
PATH = flag("-o --output", "PATH", "Write here; the file is replaced only once it is whole.")
PLOT = flag("--plot", "PNG", "Also draw the result in this picture.")
QUIET = flag("-q --quiet", "", "Print no summary line.")

READING = [
    flag("--layout", LAYOUTS, "How rows hold baskets."),
    flag("--transaction-column", "COLUMN...", "The column that tells a row's basket."),
    flag("--item-column", "COLUMN", "The column that holds an item, or a whole basket."),
    flag("--item-separator", "TEXT", "What separates the items inside one cell."),
    flag("--drop-columns", "COLUMN...", "Ignore this column."),
    flag("--bins", "COLUMN=CUTS...", "Cut numbers: age=4 bins, age=18,65 edges.", callback=_bins),
    flag("--quantiles", "COLUMN=N...", "Cut into N bins of equal counts.", callback=_bins),
    flag("--weight-column", "COLUMN", "How many baskets a row stands for."),
    flag("--value-column", "COLUMN...", "What a row is worth; several are multiplied."),
    flag("--decimal", "MARK", "The decimal mark of numbers: a point or a comma."),
    flag("--group-column", "COLUMN", "The group of a basket, such as its store or month."),
    flag("--max-basket-len", "N", "Leave out the baskets with more items."),
    flag("--max-values", "N", "The most distinct values in one column of a table."),
    flag("--missing", "TEXT...", "A cell with this text holds no item, or no key."),
    flag("--header/--no-header", "", "Whether the first row names the columns."),
    flag("--skip-rows", "N", "Ignore this many rows at the top."),
    flag("--skip-footer", "N", "Ignore this many rows at the end."),
    flag("--fold-labels/--no-fold-labels", "", "Merge labels that differ in case or spaces."),
    flag("--shared-keys/--no-shared-keys", "", "Whether a key in two files is one basket."),
    flag("--check/--no-check", "", "Whether to refuse data that seems to be misread."),
    flag("--separator", "CHARACTER", "What separates cells: one character, tab or space."),
    flag("--encoding", "NAME", "The text's encoding, if it is not UTF-8."),
    flag("--sheet", "NAME", "The sheet of a workbook."),
    flag("--input-format", INPUT_FORMATS, "The kind of file, if its name does not tell."),
]
MINING = [
    flag("--min-support", "X", "The least share of the baskets, above 0 and up to 1."),
    flag("--min-count", "N", "The least number of baskets."),
    flag("--top-k", "N", "The N most frequent itemsets."),
    flag("--ties/--no-ties", "", "Whether to keep all that tie for the last place; by default so."),
    flag("--target", TARGETS, "Which itemsets; by default all frequent ones."),
    flag("--min-len", "N", "The fewest items in an itemset."),
    flag("--max-len", "N", "The most items in an itemset."),
    flag("--include", "ITEM...", "Every itemset holds this item."),
    flag("--exclude", "ITEM...", "Remove this item from the data."),
]
BY_VALUE = [
    flag("--min-value", "X", "The least value of an itemset; see --value-column."),
    flag("--by", ("count", "value"), "What --top-k ranks by; by default count."),
]
RUNNING = [
    flag("--algorithm", ALGORITHMS, "All give the same answer; auto is the fastest."),
    flag("--threads", "N", "Threads in a launch of apriori."),
    flag("--block-size", "N", "Candidates that each thread of apriori takes in a launch."),
    flag("--verify", VERIFIERS, "What apriori and gnvdf count candidates on."),
    DEVICE,
    flag("--memory", "SIZE", "A budget for working memory, such as 2GB."),
    flag("--scheduler", "ADDRESS", "Mine on the Dask cluster with this scheduler."),
    flag("--progress/--no-progress", "", "A bar on long runs; by default on a terminal."),
]
RULES = [
    *(
        flag(f"--min-{name.replace('_', '-')}", "X", f"The least {name} of a rule.")
        for name in (*MEASURES, *VALUE_COLUMNS)
        if name != "support"
    ),
    *(
        flag(f"--max-{name.replace('_', '-')}", "X", f"The highest {name} of a rule.")
        for name in (*MEASURES, *VALUE_COLUMNS)
    ),
    flag("--max-count", "N", "The most baskets that hold a rule."),
    flag("--antecedent", "ITEM...", "An item that may stand on the left."),
    flag("--consequent", "ITEM...", "An item that may stand on the right."),
    flag("--antecedent-includes", "ITEM...", "An item that must stand on the left."),
    flag("--consequent-includes", "ITEM...", "An item that must stand on the right."),
    flag("--max-antecedent-len", "N", "The most items on the left."),
    flag("--max-consequent-len", "N", "The most items on the right."),
    flag("--prune", "", "Keep rules that beat every shorter rule and the base rate."),
    flag("--min-improvement", "X", "The least gain in confidence over every shorter rule."),
    flag("--significant", "X", "The level at which each item on the left must matter, as 0.05."),
    flag("--p-values", "", "Add Fisher's exact test."),
    flag("--correction", CORRECTIONS, "Correct the p-values: Holm or Benjamini-Hochberg."),
    flag("--max-p-value", "X", "The highest p-value, after any correction."),
    flag("--top", "N", "Only the N best rules."),
    flag("--by", "COLUMN", "What --top ranks by; by default confidence."),
]
COMPARING = [
    flag("--min-difference", "X", "The least lead in support over all other groups together."),
    flag("--min-ratio", "X", "The least ratio of the leader's support to that of the others."),
    flag(
        "--correction", CORRECTIONS, "Correct the p-values: Holm (default) or Benjamini-Hochberg."
    ),
    flag("--max-p-value", "X", "The highest p-value, after the correction."),
    flag("--top", "N", "Only the N best itemsets."),
    flag("--by", "COLUMN", "What --top ranks by; by default difference."),
]
WRITING = [
    PATH,
    flag("--format", FORMATS, "By default from the extension of -o, or csv."),
    flag("--sort", "", "Write in canonical order, through a temporary file if memory is short."),
    QUIET,
]
