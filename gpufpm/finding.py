"""`find_rules` and `stream_rules`: check the options, and get the itemsets to search."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from gpufpm.errors import InputError, OptionError, alternatives
from gpufpm.files.frames import as_result
from gpufpm.memory import budget_bytes
from gpufpm.mining import batches_of, itemsets_of
from gpufpm.model.itemsets import Itemsets
from gpufpm.model.steps import Step, step
from gpufpm.model.threshold import count_for_support
from gpufpm.options.declaring import documenting
from gpufpm.options.mining import check_options
from gpufpm.options.selecting import RULES, Criteria, RuleKeywords, check_rule_options
from gpufpm.progress import Aside, Progress
from gpufpm.query import MiningQuery, open_query
from gpufpm.refusals import explaining, suggestions
from gpufpm.rules.advice import require_whole_answer
from gpufpm.rules.from_baskets import knows_customers
from gpufpm.rules.recounting import Counter, counter_of_source
from gpufpm.rules.search import MOST_SPLITS, endless
from gpufpm.rules.selection import SPLITS_A_STREAMED_RULE, Selection
from gpufpm.rules.side_constraints import narrowed
from gpufpm.rules.sides import Sides
from gpufpm.rules.table import Rules

_THRESHOLDS = ("min_support", "min_count")
_FOR_COUNTING = ("device", "client")
_FOR_ITEMSETS = (*_THRESHOLDS, "min_customers", "memory", "progress")
_MOST_ITEMSETS_AT_ONCE = 1 << 21
_BYTES_PER_ITEMSET = 400  # in the tables of a search, with room left for its steps


@documenting(RULES)
def find_rules(itemsets: Any, *, min_confidence: float, **options: Unpack[RuleKeywords]) -> Rules:
    """The association rules that meet the options.

    `itemsets` is an `Itemsets` or its frame, or data to mine with the options of `mine`.
    """
    keywords = {"min_confidence": min_confidence, **options}
    checked, mining = check_rule_options(keywords)
    itemsets = as_result(itemsets)
    rules = _selection(itemsets, checked, mining, streams=False).collect()
    rules = rules._after(_step(itemsets, keywords, checked, mining))
    return rules._with_run(found=len(rules)) if checked.keeps_every_test else rules


def stream_rules(
    itemsets: Any, *, min_confidence: float, **options: Unpack[RuleKeywords]
) -> Iterator[Rules]:
    """The rules of `find_rules` in batches, in bounded memory. There is at least one batch."""
    keywords = {"min_confidence": min_confidence, **options}
    checked, mining = check_rule_options(keywords)
    itemsets = as_result(itemsets)
    if isinstance(itemsets, Itemsets) or checked.ranks_rules or "top_k" in mining:
        batches = _selection(itemsets, checked, mining, streams=True).stream()
    else:
        batches = _stream_while_mining(_narrowed_query(itemsets, checked, mining), checked)
    batches = _each_after(_step(itemsets, keywords, checked, mining), batches)
    return _counted(batches) if checked.keeps_every_test else batches


def _step(
    source: Any, keywords: Mapping[str, Any], checked: Criteria, mining: Mapping[str, Any]
) -> Step:
    """If this call mines, the options for that are a step of their own."""
    mined = () if isinstance(source, Itemsets) else mining
    own = {name: value for name, value in keywords.items() if name not in mined}
    return step("find_rules", own, checked)


def _each_after(done: Step, batches: Generator[Rules]) -> Generator[Rules]:
    with closing(batches):
        for batch in batches:
            yield batch._after(done)


def _counted(batches: Generator[Rules]) -> Generator[Rules]:
    """The last batch is held back to say how many there were, so that a part can be told."""
    with closing(batches):
        held = next(batches)
        found = len(held)
        for batch in filter(len, batches):
            if len(held):
                yield held
            held, found = batch, found + len(batch)
    yield held._with_run(found=found)


def _stream_while_mining(query: MiningQuery, options: Criteria) -> Generator[Rules]:
    """Where no rule depends on the others, the itemsets need not be held at once."""
    memory, itemsets, rules, checked = query.workspace.memory, 0, 0, False
    with closing(batches_of(query)) as batches:
        for group in _joined(batches, min(memory // _BYTES_PER_ITEMSET, _MOST_ITEMSETS_AT_ONCE)):
            # Only the last group's share of its search says how far the run is.
            is_last = not query.data.is_open
            bar = Progress(query.options.progress) if is_last else Aside(query.workspace.progress)
            for batch in Selection(group, options, memory, bar).stream():
                rules += len(batch)
                yield replace(batch, ranking=None)  # it would rank one group's rules
            itemsets += len(group)
            if not checked and not is_last and itemsets > rules * SPLITS_A_STREAMED_RULE:
                checked = True
                keeps_all = query.search.target.keeps_all
                if keeps_all and sum(query.miner().count().values()) > MOST_SPLITS:
                    with explaining(query, MOST_SPLITS):
                        raise endless(alternatives(suggestions(query)))


def _selection(
    source: Any, options: Criteria, mining: Mapping[str, Any], streams: bool
) -> Selection:
    with_cause: Callable[[], AbstractContextManager[None]] = nullcontext
    if isinstance(source, Itemsets):
        require_whole_answer(source.run, options)
        itemsets = _given(source, options.data, mining)
        min_count, options = _min_count(source, mining), _by_customers(itemsets, options, mining)
        if options.corrects and itemsets.run.tests is None and len(itemsets):
            raise InputError(
                "these itemsets do not say how many tests there were, which a correction needs: "
                "pass the baskets that they came from as `data`"
            )
        if options.names_a_value and not (itemsets.counter and itemsets.counter.has_values):
            raise OptionError(
                "the values of rules come from baskets that were read with `value_column`: "
                "mine those, or give them as `data`"
            )
    else:
        with _narrowed_query(source, options, mining) as query:
            may_stream = not (streams or options.ranks_rules)
            other_ways = ["use `stream_rules`, which keeps none"] if may_stream else []
            itemsets, min_count = itemsets_of(query, other_ways), 1
        with_cause = partial(explaining, query, len(itemsets))
    memory = budget_bytes(mining.get("memory"))
    progress = Progress(bool(mining.get("progress")))
    return Selection(itemsets, options, memory, progress, min_count, with_cause)


def _narrowed_query(data: Any, options: Criteria, mining: Mapping[str, Any]) -> MiningQuery:
    if isinstance(data, Rules):
        raise OptionError("these are rules already: `filter` selects among them")
    if options.data is not None:
        raise OptionError("`data` goes with itemsets; here the first argument is the data")
    require_whole_answer(check_options(mining), options)
    with ExitStack() as on_failure:
        query = on_failure.enter_context(open_query(data, mining))
        if options.names_a_value:
            query.require_values()
        if options.names("customers"):
            query.require_customers()
        if options.control_for:
            query.counter.breakdown.strata(options.control_for)  # refuses before the search
        sides = Sides(query.labels, options)
        sides.check_against(query.options)
        query = narrowed(query.without_columns(), sides)  # the rules get their own
        on_failure.pop_all()
    return query


def _joined(batches: Iterator[Itemsets], size: int) -> Iterator[Itemsets]:
    """Batches joined up to about `size` itemsets: what a group lists needs no counting."""
    for first in batches:
        group, room = [first], size - len(first)
        while room > 0 and (batch := next(batches, None)) is not None:
            group.append(batch)
            room -= len(batch)
        yield Itemsets.concatenate(group)


def _given(itemsets: Itemsets, data: Any, mining: Mapping[str, Any]) -> Itemsets:
    """Itemsets that count in `data`, if there is any. Options without an effect are refused."""
    allowed = _FOR_ITEMSETS if data is None else (*_FOR_ITEMSETS, *_FOR_COUNTING)
    if unused := [name for name in mining if name not in allowed]:
        raise OptionError(
            f"`{unused[0]}` is for mining, and these itemsets are mined already: "
            "give it to `mine`, or pass the data in their place"
        )
    if data is None or not len(itemsets):  # an empty CSV does not tell where it came from
        return itemsets
    place = {name: mining.get(name) for name in (*_FOR_COUNTING, "memory")}
    counter = counter_of_source(itemsets, data, **place)
    return replace(itemsets, counter=counter)._with_run(tests=counter.tests)


def _by_customers(itemsets: Itemsets, options: Criteria, mining: Mapping[str, Any]) -> Criteria:
    """For given itemsets, `min_customers` selects among their rules."""
    if least := mining.get("min_customers"):
        options = replace(options, floors={**options.floors, "customers": least})
    if options.names("customers") and not knows_customers(itemsets) and len(itemsets):
        raise OptionError(
            "the customers of rules come from baskets that were read with `customer_column`: "
            "mine those, or give them as `data`"
        )
    if least and least < (mined := itemsets.run.min_customers or 0):
        raise OptionError(
            f"these itemsets were mined down to {mined:,} customers, so they lack the rules down "
            f"to {least:,}: mine again, or leave out `min_customers`"
        )
    return options


def _min_count(itemsets: Itemsets, mining: Mapping[str, Any]) -> int:
    """The count that a rule of given itemsets needs."""
    if not (given := {name: mining[name] for name in _THRESHOLDS if name in mining}):
        return 1
    options, run = check_options(given), itemsets.run
    count = options.min_count or count_for_support(options.min_support or 0, run.transactions)
    were_listed = isinstance(itemsets.counter, Counter)  # by `count_itemsets`, at no threshold
    if count < run.min_count and not were_listed:
        raise OptionError(
            f"these itemsets were mined down to a count of {run.min_count:,}, so they lack the "
            f"rules down to {count:,}: mine again, or leave out `{next(iter(given))}`"
        )
    return count
