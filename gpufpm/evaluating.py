"""`evaluate`: find rules in some baskets, and try their recommendations on others."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from gpufpm.errors import InputError
from gpufpm.finding import find_rules
from gpufpm.model.labels import Labels
from gpufpm.model.levels import of_items, recoding
from gpufpm.model.records import Evaluation
from gpufpm.model.steps import step
from gpufpm.model.threshold import count_for_support
from gpufpm.open_data import OpenData
from gpufpm.options.declaring import documenting
from gpufpm.options.evaluating import EVALUATING, Grid, check_evaluate_options
from gpufpm.options.mining import Resources
from gpufpm.reading.reader import names_files, read, reading_steps
from gpufpm.reading.scan import Scan
from gpufpm.rules.best_sellers import BestSellers
from gpufpm.rules.carts import implied_codes
from gpufpm.rules.offers import Offers
from gpufpm.rules.table import Rules
from gpufpm.rules.trials import Ranking, Scoring
from gpufpm.workspace import Method


@documenting(EVALUATING)
def evaluate(
    train: Any, test: Any, top: int = 5, by: str = "confidence", **options: Any
) -> Evaluation:
    """How often the rules of `train` offer an item that is hidden from a basket of `test`.

    Each item of each test basket with two or more is hidden in turn. A hit is that item among the
    `top` offers for the rest. `min_support`, `min_count` and `min_confidence` may be lists, and
    the result has a row for each combination.
    """
    grid = check_evaluate_options({"top": top, "by": by, **options})
    train = train if _can_be_read_again(train) else read(train)
    on_host = Resources(
        device="host", memory=grid.shared.get("memory"), client=grid.shared.get("client")
    )
    families = list(_rules(train, grid))
    run, catalog = families[0][0].run, families[0][0].labels.catalog
    sellers = BestSellers.of(train, run, catalog, on_host)

    recode = partial(recoding, level=of_items(run.level), fallback=catalog)
    with OpenData(test, on_host, Method(), recode=recode) as opened:
        labels = opened.database.labels
        excluded = labels.find(run.exclude)
        database = opened.database.without(excluded[excluded >= 0])
        rankings = [_ranking(*family, grid.by, labels, sellers) for family in families]
        ranks = sellers.ranks[implied_codes(labels, labels.catalog, sellers.labels)[:, 0]]
        scoring = Scoring(rankings, grid.top, ranks, len(sellers.order))
        (trials, seller_hits), *hits = database.total(scoring, scoring.zeros, opened.workspace)
    if not trials:
        raise InputError("no basket of `test` has two items or more, so none can be hidden")
    if len(sellers.order) and (ranks == len(sellers.order)).all():
        best = sellers.labels[sellers.order[0]]
        raise InputError(
            f"`test` has none of the items of `train`, such as {best!r}, "
            f"but {labels[0]!r}: read both with the same options"
        )

    columns = {name: np.array([each[name] for each in grid.settings]) for name in grid.settings[0]}
    kept = [(rules["confidence"] >= least).sum() for rules, cuts in families for least in cuts]
    plain, filled = np.transpose(hits) / trials
    columns |= {
        "rules": np.array(kept, np.int64),
        "trials": np.full(len(kept), trials),
        "hit_rate": plain,
        "filled_hit_rate": filled,
        "best_seller_hit_rate": np.full(len(kept), seller_hits / trials),
    }
    done = step("evaluate", {"top": grid.top, "by": grid.by})
    lowest = min(rules.run.min_count for rules, _ in families)
    steps = (*reading_steps(train, {}), step("train", options), *opened.steps, done)
    run = replace(run, min_count=lowest, found=None, steps=steps)
    return Evaluation(Labels(()), run, grid.top, further=columns, ordered=True)


def _can_be_read_again(data: Any) -> bool:
    """Such data is left to each run, which may need to read it in parts or on a cluster."""
    scan = data if isinstance(data, Scan) else Scan(data, {})
    if not names_files(scan.source):
        return scan.is_dask_frame
    files = scan.source if isinstance(scan.source, list | tuple) else [scan.source]
    paths = [os.path.expanduser(each) for each in files if isinstance(each, str | os.PathLike)]  # noqa: PTH111
    return sum(os.path.isfile(each) or os.path.isdir(each) for each in paths) == len(files)  # noqa: PTH112, PTH113


def _rules(train: Any, grid: Grid) -> Iterator[tuple[Rules, list[float]]]:
    """For the settings in their order: some rules, and the least confidence of each that uses them.

    Ranked by confidence, the settings of one support share their rules, and so their matching.
    """
    if not grid.is_nested:
        for setting in grid.settings:
            yield find_rules(train, **grid.shared, **setting), [setting["min_confidence"]]
        return
    rules = find_rules(train, **grid.shared, **grid.lowest)
    counts, confidences = rules["count"], rules["confidence"]

    def least_count(setting: dict[str, Any]) -> int:
        if "min_support" in setting:
            return count_for_support(setting["min_support"], rules.run.transactions)
        return int(setting.get("min_count", 1))

    for count, settings in groupby(grid.settings, least_count):
        cuts = [setting["min_confidence"] for setting in settings]
        for sharing in [cuts] if grid.by == "confidence" else [[cut] for cut in cuts]:
            yield rules.take((counts >= count) & (confidences >= min(sharing))), sharing


def _ranking(
    rules: Rules, cuts: list[float], by: str, labels: Labels, sellers: BestSellers
) -> Ranking:
    """For baskets with these `labels`."""
    offers = Offers(rules, rules._ranking(by))
    confidences = rules["confidence"][offers.reasons]
    return Ranking(
        offers,
        stops=[int((confidences >= least).sum()) for least in cuts],
        implied=implied_codes(labels, labels.catalog, rules.labels),
        seller_ranks=sellers.ranks[sellers.labels.find(rules.labels)][offers.items],
    )
