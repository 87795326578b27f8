"""Brute-force rules in exact fractions. Shares no code with the package."""

from fractions import Fraction
from itertools import combinations
from math import comb, inf

import oracle

MEASURES = [
    "support",
    "confidence",
    "lift",
    "leverage",
    "conviction",
    "zhangs_metric",
    "jaccard",
    "certainty",
    "kulczynski",
]


def proper_subsets(items):
    for size in range(1, len(items)):
        yield from map(frozenset, combinations(items, size))


def measures(both, left, right, n):
    """The textbook forms, each rounded once at the end."""
    s, sa, sc = Fraction(both, n), Fraction(left, n), Fraction(right, n)
    confidence, leverage = s / sa, s - sa * sc
    spread = max(s * (1 - sa), sa * (sc - s))
    exact = {
        "support": s,
        "confidence": confidence,
        "lift": confidence / sc,
        "leverage": leverage,
        "conviction": (1 - sc) / (1 - confidence) if confidence < 1 else inf,
        "zhangs_metric": leverage / spread if spread else 0,
        "jaccard": s / (sa + sc - s),
        "certainty": (confidence - sc) / (1 - sc) if sc < 1 else 0,
        "kulczynski": (confidence + s / sc) / 2,
    }
    counts = {"count": both, "antecedent_count": left, "consequent_count": right}
    return counts | {name: float(value) for name, value in exact.items()}


def splits(
    itemsets,
    antecedent=None,
    consequent=None,
    antecedent_includes=(),
    consequent_includes=(),
    max_antecedent_len=inf,
    max_consequent_len=None,
):
    return [
        (left, items - left)
        for items in itemsets
        for left in proper_subsets(items)
        if set(antecedent_includes) <= left <= set(antecedent or left)
        and set(consequent_includes) <= items - left <= set(consequent or items)
        and len(left) <= max_antecedent_len
        and len(items - left) <= (max_consequent_len or inf)
    ]


def rules(baskets, mining, *, prune=False, top=None, by="confidence", ties=True, **options):
    """`{(antecedent, consequent): {column: value}}`.

    `tests` is the number of rules tested, if that is more than the sides allow.
    """
    floors, ceilings = (
        {
            name: options.pop(end + name)
            for name in [*MEASURES, "count", "improvement"]
            if end + name in options
        }
        for end in ("min_", "max_")
    )
    highest, correction = options.pop("max_p_value", None), options.pop("correction", None)
    level, tests = options.pop("significant", None), options.pop("tests", None)
    counts = {**oracle.all_counts(baskets), frozenset(): len(baskets)}
    family = splits(oracle.itemsets(baskets, **mining), **options)
    tests = tests or len(family)

    def confidence(left, right):
        return Fraction(counts[left | right], counts[left])

    def matters(item, left, right):
        rest = left - {item}
        table = counts[left | right], counts[left], counts[rest | right], counts[rest]
        return fisher(*table) <= level / tests

    found = {}
    for left, right in family:
        row = measures(counts[left | right], counts[left], counts[right], len(baskets))
        rivals = [confidence(part, right) for part in proper_subsets(left)]
        if "improvement" in (*floors, by):
            best = max([confidence(frozenset(), right), *rivals])
            row["improvement"] = float(confidence(left, right) - best)
        if (
            all(row[name] >= floor for name, floor in floors.items())
            and all(row[name] <= ceiling for name, ceiling in ceilings.items())
            and not (prune and any(rival >= confidence(left, right) for rival in rivals))
            and (level is None or all(matters(item, left, right) for item in left))
        ):
            found[left, right] = row
    if highest is not None:
        p_values = [fisher(*list(row.values())[:3], len(baskets)) for row in found.values()]
        if correction:
            p_values = adjusted(correction, p_values + [1] * (tests - len(found)))
        found = {
            rule: found[rule] for rule, p in zip(found, p_values, strict=False) if p <= highest
        }
    if top is not None and len(found) > top:
        first = ranked(found, by)[:top]
        least = found[first[-1]][by]
        found = {
            rule: row
            for rule, row in found.items()
            if (row[by] >= least if ties else rule in first)
        }
    return found


def ranked(rules, by="confidence"):
    """The keys of rules in the form above, in the canonical order."""

    def key(rule):
        numbers = [-rules[rule][name] for name in (by, "confidence", "lift", "count")]
        return numbers, [(len(side), sorted(side)) for side in rule]

    return sorted(rules, key=key)


def cover(rules, baskets):
    """`[((antecedent, consequent), baskets newly covered)]`."""
    covered, chosen = set(), []

    def new(rule):
        holding = (row for row, basket in enumerate(baskets) if rule[0] | rule[1] <= set(basket))
        return {(row, rule[1]) for row in holding} - covered

    while rules and new(best := max(ranked(rules), key=lambda rule: len(new(rule)))):
        chosen.append((best, len(new(best))))
        covered |= new(best)
    return chosen


def fisher(both, left, right, n):
    ways = sum(comb(left, x) * comb(n - left, right - x) for x in range(both, min(left, right) + 1))
    return ways / comb(n, right)


def adjusted(correction, p_values):
    """Holm's step down from the lowest p-value, or Benjamini and Hochberg's step up."""
    tests, result = len(p_values), list(p_values)
    places = list(enumerate(sorted(range(tests), key=result.__getitem__)))
    if correction == "holm":
        bound = 0
        for rank, index in places:
            result[index] = bound = min(max(bound, (tests - rank) * p_values[index]), 1)
    else:
        bound = 1
        for rank, index in reversed(places):
            result[index] = bound = min(bound, tests / (rank + 1) * p_values[index])
    return result


def recommend(rules, basket, top, by):
    """`[(item, score, (antecedent, consequent))]` from rules in the form above."""
    offers = sorted(
        (
            (-row[by], -row["confidence"], -row["lift"], -row["count"]),
            (len(left), sorted(left), len(right), sorted(right), item),
            (item, row[by], (left, right)),
        )
        for (left, right), row in rules.items()
        if left <= set(basket)
        for item in right - set(basket)
    )
    best = {}
    for *_, offer in offers:
        best.setdefault(offer[0], offer)
    return list(best.values())[:top]


def sides(rule):
    return frozenset(rule.antecedent), frozenset(rule.consequent)


def as_dict(result):
    """A result in the oracle's form. Fails if it repeats a rule."""
    columns = ["count", "antecedent_count", "consequent_count", *MEASURES, "improvement"]
    pairs = [
        (sides(rule), {name: getattr(rule, name) for name in columns if name in rule._fields})
        for rule in result
    ]
    assert len(dict(pairs)) == len(pairs), "a rule is listed twice"
    return dict(pairs)


def arrows(result):
    """Rules over letters, as in `{"bc>a"}`."""
    return {"".join(rule.antecedent) + ">" + "".join(rule.consequent) for rule in result}
