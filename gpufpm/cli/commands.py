"""The commands. Each imports what it needs when it runs, and passes its flags to the library."""

from __future__ import annotations

from collections.abc import Callable, Generator
from typing import Any

import click

import gpufpm
from gpufpm.cli.arguments import input_files
from gpufpm.cli.flags import DEVICE, PATH, PLOT, QUIET, SCHEDULER, WRITING, flag, flags_of
from gpufpm.cli.job import Job, source_of
from gpufpm.cli.messages import Program, say
from gpufpm.cli.printing import Printer, check_output, plural, show
from gpufpm.options.comparing import COMPARING, check_compare_options
from gpufpm.options.declaring import SWITCH, Heading, checked
from gpufpm.options.evaluating import EVALUATING, OFFERS
from gpufpm.options.mining import FOR_MINE, MINING, check_options
from gpufpm.options.reading import READING
from gpufpm.options.selecting import RULES, check_rule_options
from gpufpm.options.sequences import SEQUENCES, check_sequence_options
from gpufpm.options.targets import TARGETS

_FILES = click.Argument(
    ["files"],
    nargs=-1,
    required=True,
    metavar="FILE...",
    callback=lambda _, __, names: input_files(names),
)
_COUNT = flag(
    "--count", SWITCH, Heading.OUTPUT, "Only count the itemsets of each size, which is much faster."
)
_OF_SEQUENCES = [
    flag("--count", SWITCH, Heading.OUTPUT, "Only count the patterns of each size."),
    flag("--by", ("count", "confidence", "lift"), Heading.OUTPUT, "Sort by this column."),
]
_MODEL = [
    flag("--seed", "N", Heading.MODEL, "The same seed gives the same baskets."),
    flag("--items", "N", Heading.MODEL, "How many items there are."),
    flag("--patterns", "N", Heading.MODEL, "How many patterns the baskets are made of."),
]
_CHECK = flag(
    "--check",
    SWITCH,
    Heading.RUNNING,
    "Run the self-test on each device, and say how to fix a fault.",
)
_FILL = flag(
    "--fill", "FILE...", Heading.RANKING, "End short lists with the best sellers of these baskets."
)
_UNSORTED = [each for each in WRITING if each.name != "sort"]
_READING = flags_of(READING)
_OF_A_JOB = [_FILES, *WRITING, *_READING, SCHEDULER]
"""What `Job` and `Printer` take from the flags of a command that mines."""
_COLUMNS = ("transaction_column", "item_column")
_ADDING_A_COLUMN: dict[str, dict[str, Any]] = {
    "p_value": {"p_values": True},
    "improvement": {"min_improvement": -1},
}
"""The options with which rules gain a column to be sorted by, and lose no row."""


def _arguments(*names: str) -> list[click.Argument]:
    return [click.Argument([name]) for name in names]


@click.group(
    cls=Program, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(gpufpm.__version__, message="gpufpm %(version)s")
def program() -> None:
    """Exact frequent itemsets and association rules on any OpenCL device.

    \b
    Examples:
      gpufpm info baskets.csv
      gpufpm rules baskets.csv --min-support 0.01 --min-confidence 0.5
      gpufpm rules --help
    """


@program.command(
    params=[*flags_of(FOR_MINE), *_OF_A_JOB, _COUNT],
    common=("min_support", "top_k", "max_len", "target", *_COLUMNS, "count", "sort", "output"),
)
def mine(files: tuple[str, ...], count: bool, sort: bool, **flags: Any) -> None:
    """Find frequent itemsets. The files are one database; - is standard input.

    \b
    Examples:
      gpufpm mine baskets.csv --min-support 0.01 -o itemsets.csv
      gpufpm mine orders.csv --transaction-column receipt --item-column product \\
          --top-k 20 --min-len 2
    """
    from gpufpm.mining import batches_of, sizes_of
    from gpufpm.query import open_query

    printer = Printer(flags, files)
    by = flags["by"] if count else printer.ranking(flags, "top_k", sort)
    job = Job(files, flags)
    options = check_options(job.keywords)
    job.refuse_unused_groups()
    if count and not options.selects_by_value:
        job.refuse("value_column", "`count` shows no values: give `min_value`, or leave it out")
    noun = TARGETS[options.target].noun

    def batches() -> Generator[Any]:
        with job.opened() as (data, keywords), open_query(data, keywords) as query:
            found = batches_of(query)
            yield from printer.in_order(found, by, keywords["memory"]) if sort else found

    if not count:
        return printer.results(batches(), noun, options.top_k, by)
    printer.check_for_sizes()
    with job.opened() as (data, keywords), open_query(data, keywords) as query:
        sizes = sizes_of(query)
        printer.sizes(sizes)
        return printer.sum_up(plural(sum(sizes.values()), noun), query.run(), len(query.labels))


@program.command(
    params=[*flags_of(MINING | RULES), *_OF_A_JOB, PLOT],
    common=(
        *("min_support", "min_confidence", "min_lift", "max_len"),
        *_COLUMNS,
        *("consequent", "prune", "significant", "top", "by", "sort", "output"),
    ),
)
def rules(files: tuple[str, ...], sort: bool, plot: str | None, **flags: Any) -> None:
    """Find association rules. The files are one database; - is standard input.

    \b
    Examples:
      gpufpm rules baskets.csv --min-support 0.01 --min-confidence 0.5
      gpufpm rules orders.csv --transaction-column receipt --item-column product \\
          --min-support 0.01 --min-confidence 0.3 --by lift --sort -o rules.xlsx
    """
    printer = Printer(flags, files)
    by = printer.ranking(flags, "top", sort)
    job = Job(files, flags)
    options, mining = check_rule_options(job.keywords)
    if by and not options.by:
        by = _sorting_column(by, job.keywords)
    check_options(mining)
    job.refuse_unused_groups()
    draw = _plotter(files, plot)
    printer.check_for_rules(plot)

    def batches() -> Generator[Any]:
        with job.opened() as (data, keywords):
            if draw:
                found: Any = [gpufpm.find_rules(data, **keywords)]
                draw(found[0])
            else:
                found = gpufpm.stream_rules(data, **keywords)
            yield from printer.in_order(found, by, keywords["memory"]) if sort else found

    printer.results(batches(), "rule", options.top, by)


@program.command(
    params=[*flags_of(SEQUENCES), *_OF_A_JOB, *_OF_SEQUENCES],
    common=(
        *("min_support", "max_len", "max_gap", "repeats"),
        *("customer_column", "time_column", "item_column", "by", "output"),
    ),
)
def sequences(
    files: tuple[str, ...], count: bool, sort: bool, by: str | None, **flags: Any
) -> None:
    """Find sequential patterns: what follows what.

    A pattern may skip events, unless --max-gap forbids that.

    \b
    Examples:
      gpufpm sequences clicks.txt --min-support 0.01 --max-gap 1
      gpufpm sequences orders.csv --customer-column customer --time-column date \\
          --item-column product --min-support 0.02 --max-gap 14d --no-repeats
    """
    from gpufpm.sequences.finding import SequenceRun

    printer = Printer(flags, files, whose="customer")
    job = Job(files, flags)
    options = check_sequence_options(job.keywords)
    job.refuse("group_column", "this command takes all customers together")
    job.refuse("value_column", "sequential patterns have no values")

    def batches() -> Generator[Any]:
        with job.opened() as (data, keywords), SequenceRun(data, keywords) as run:
            found = run.stream()
            yield from printer.in_order(found, by, keywords["memory"]) if sort or by else found

    if not count:
        printer.check_for_sequences()
        return printer.results(batches(), "pattern", options.top_k, by)
    printer.check_for_sizes()
    with job.opened() as (data, keywords), SequenceRun(data, keywords) as run:
        sizes = run.count()
        printer.sizes(sizes, "patterns")
        return printer.sum_up(plural(sum(sizes.values()), "pattern"), run.facts(), len(run.labels))


@program.command(
    params=[*flags_of(MINING | COMPARING), *_OF_A_JOB],
    common=("min_support", "max_len", *_COLUMNS, "group_column", "top", "by", "sort", "output"),
)
def compare(files: tuple[str, ...], sort: bool, **flags: Any) -> None:
    """Find the itemsets that differ between groups. The threshold applies within each.

    \b
    Example:
      gpufpm compare orders.csv --transaction-column receipt --item-column product \\
          --group-column store --min-support 0.02 --top 20
    """
    printer = Printer(flags, files)
    by = printer.ranking(flags, "top", sort)
    job = Job(files, flags)
    check_compare_options(job.keywords)
    job.refuse("value_column", "a comparison has no values, which mine and rules give")
    printer.check_for_comparison()

    def batches() -> Generator[Any]:
        with job.opened() as (data, keywords):
            found = [gpufpm.compare(data, **keywords)]
            yield from printer.in_order(found, by, keywords["memory"]) if sort else found

    printer.results(batches(), "itemset", flags["top"], by)


@program.command(
    params=[*_arguments("rules", "carts"), *flags_of(OFFERS), _FILL, *_UNSORTED, *_READING],
    common=("top", "by", "fill", *_COLUMNS, "output"),
)
def recommend(rules: str, carts: str, fill: list[str] | None, **flags: Any) -> None:
    """Offer items to each cart, from saved rules. The flags for reading apply to the carts.

    \b
    Example:
      gpufpm recommend rules.csv carts.csv --top 5 --fill baskets.csv -o offers.csv
    """
    fill_files = input_files(fill or ())
    printer = Printer(flags, (rules, carts, *fill_files))
    printer.check_for_records()
    reading = {name: flags.pop(name, None) for name in READING}
    saved, given = gpufpm.read_rules(rules), gpufpm.read(carts, **reading)
    sold = gpufpm.scan(source_of(fill_files), **reading) if fill_files else None
    offers = saved.recommend(given, fill=sold, **checked(flags, OFFERS, "for recommending"))
    made = f"{plural(len(offers.items.values), 'offer')} for {plural(len(given), 'cart')}"
    printer.records(offers, f"{made} from {plural(len(saved), 'rule')}")


@program.command(
    params=[*_arguments("train", "test"), *flags_of(EVALUATING), *_UNSORTED, *_READING, SCHEDULER],
    common=("min_support", "min_confidence", "top", "by", *_COLUMNS, "output"),
)
def evaluate(train: str, test: str, **flags: Any) -> None:
    """Test recommendations against the best sellers.

    It finds rules in TRAIN, and counts how often they offer an item that is hidden in TEST.

    \b
    Example:
      gpufpm evaluate march.csv april.csv --min-support 0.01 --min-support 0.002 \\
          --min-confidence 0.1 --min-confidence 0.5
    """
    printer = Printer(flags, (train, test))
    printer.check_for_records()
    job = Job((train,), flags)
    job.refuse_unused_groups()
    with job.opened() as (data, keywords):
        found = gpufpm.evaluate(data, gpufpm.scan(test, **data.options), **keywords)
    printer.records(found, f"{plural(len(found), 'setting')}, {plural(found[0].trials, 'trial')}")


@program.command(
    params=[_FILES, PLOT, *_READING, DEVICE], common=(*_COLUMNS, "item_separator", "layout", "plot")
)
def info(files: tuple[str, ...], plot: str | None, device: Any, **reading: Any) -> None:
    """Show what was read, and what each support would give.

    \b
    Example:
      gpufpm info orders.csv --transaction-column receipt --item-column product
    """
    draw = _plotter(files, plot)
    overview = gpufpm.info(gpufpm.read(source_of(files), **reading), device=device)
    show(program.respell(str(overview)))
    if draw:
        draw(overview)


@program.command(params=[*_arguments("name"), *_MODEL, PATH, QUIET])
def generate(name: str, **flags: Any) -> None:
    """Write baskets from the IBM Quest model, as a FIMI file.

    \b
    Example:
      gpufpm generate T10I4D100K --seed 1 -o baskets.dat
    """
    from gpufpm.quest import generate_batches

    printer = Printer(flags)
    model = {option: value for option, value in flags.items() if value is not None}
    printer.baskets(generate_batches(name, **model))


@program.command(params=[_CHECK, DEVICE])
def devices(check: bool, device: Any) -> None:
    """List the OpenCL devices, and name any missing driver.

    \b
    Example:
      gpufpm devices --check
    """
    from gpufpm.cli.device_list import device_table
    from gpufpm.opencl.advice import missing_drivers
    from gpufpm.opencl.choice import candidates
    from gpufpm.opencl.health import check_devices, kept_fault

    listed = candidates(device) if device else gpufpm.devices()
    if listed:
        show(device_table(listed))
    for advice in missing_drivers(gpufpm.devices()):
        say(advice)
    if check:
        tested = [each for each in listed if device or not each.is_simulator]
        for passed in check_devices(tested):
            show(f"device {passed.index} passed its self-test")
    else:
        for fault in filter(None, (kept_fault(each, "search") for each in listed)):
            say(fault)


def _sorting_column(by: str, keywords: dict[str, Any]) -> str:
    """Check --by as if --top were given, and have the rules gain that column."""
    column = str(check_rule_options({**keywords, "top": 1, "by": by})[0].by)
    for name, value in _ADDING_A_COLUMN.get(column, {}).items():
        if keywords[name] is None:
            keywords[name] = value
    return column


def _plotter(files: tuple[str, ...], path: str | None) -> Callable[[Any], None] | None:
    """What draws a result for --plot. Whatever would stop it stops the run before it starts."""
    if path is None:
        return None
    check_output(path, files)
    gpufpm.plots.picture_kind(path)
    return lambda result: gpufpm.plots.save(result, path)
