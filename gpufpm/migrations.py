"""Opens pickles, and brings those of earlier releases up to date.

Releases 1.0.0 and 1.1.0 wrote version 0: Python's plain form, which names the module of each class
and sets its fields. When such a module moves, list it in `_MOVED`. tests/saved/ has samples.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from gpufpm.errors import InputError
from gpufpm.pickles import VERSION

State = dict[str, Any]
"""The fields of an object, by name."""

BUILDERS = {
    "Amounts": "model.amounts.Amounts",
    "Catalog": "model.catalog.Catalog",
    "Categories": "model.categories.Categories",
    "Cause": "explosions.Cause",
    "Comparison": "model.comparison.Comparison",
    "Contrast": "model.comparison.Contrast",
    "CustomerContrast": "model.comparison.CustomerContrast",
    "Evaluation": "model.records.Evaluation",
    "Events": "model.events.Events",
    "Explorer": "files.html.Explorer",
    "Itemsets": "model.itemsets.Itemsets",
    "Jagged": "model.jagged.Jagged",
    "KeyColumns": "model.ids.KeyColumns",
    "Labels": "model.labels.Labels",
    "Launch": "model.result.Launch",
    "ListFamily": "model.families.ListFamily",
    "Overview": "overview.Overview",
    "Pattern": "model.sequences.Pattern",
    "Positions": "model.ids.Positions",
    "Reasons": "rules.recommending.Reasons",
    "Recommendation": "rules.recommending.Recommendation",
    "Recommendations": "rules.recommending.Recommendations",
    "Rule": "rules.rule.rule_with",
    "Rules": "rules.table.Rules",
    "Run": "model.result.Run",
    "Rung": "overview.Rung",
    "Scan": "reading.scan.Scan",
    "Scope": "model.families.Scope",
    "SearchFamily": "model.families.SearchFamily",
    "Sequences": "model.sequences.Sequences",
    "SharedSets": "model.shared_sets.SharedSets",
    "Transactions": "model.transactions.Transactions",
}
"""For each kind, what takes its fields as keywords. Pickles hold the keys, so never change one."""
_MOVED = {"gpufpm.output": (), "gpufpm.output.html": ("Explorer",)}
"""Modules of version 0 that are gone, and the kinds that its pickles look for in each."""


def restored(kind: str, version: int, state: State) -> Any:
    if version > VERSION or kind not in BUILDERS:
        raise InputError(f"this pickle of {kind} is from a later release: upgrade gpufpm")
    for migration in _MIGRATIONS[version:]:
        state = migration(kind, state)
    return _builder(kind)(**state)


def stand_in(module: str) -> ModuleSpec | None:
    loader: Any = _StandInLoader()
    return ModuleSpec(module, loader, is_package=True) if module in _MOVED else None


class _StandInLoader:
    def create_module(self, spec: ModuleSpec) -> None:
        """Python then makes an empty one."""

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update({kind: _builder(kind) for kind in _MOVED[module.__name__]})


@cache
def _builder(kind: str) -> Any:
    module, _, name = BUILDERS[kind].rpartition(".")
    return getattr(import_module(f"gpufpm.{module}"), name)


def _from_version_0(kind: str, state: State) -> State:
    """Only tables come here. The other kinds have the same fields as then, or more."""
    # Release 1.0.0 pickled caches and links to the data, and had a field for each p-value.
    tests = {name: state.get(name) for name in ("p_value", "adjusted_p_value")}
    state = {name: state[name] for name in state.keys() - {"_offers", "recount", *tests}}
    if further := {name: cells for name, cells in tests.items() if cells is not None}:
        state["further"] = further
    if kind == "Rules":  # each rule had copies of its sides, and their counts
        for side in "antecedent", "consequent":
            sets, counts = state[f"{side}s"], state.pop(f"{side}_counts")
            state[f"{side}s"] = _builder("SharedSets").of(sets, counts)
    if kind == "Recommendations":  # it was no table
        items, rules = state["_items"], state["_rules"]
        reasons = _builder("Reasons")(replace(items, values=state["_reasons"]), rules)
        own = {"by": state["_by"], "origins": state.get("_origins")}
        return {"items": items, "reasons": reasons, "labels": rules.labels, **own}
    return state


_MIGRATIONS: list[Callable[[str, State], State]] = [_from_version_0]
"""Each takes the fields of its version to those of the next."""
