"""Brute-force rules in exact fractions. Shares no code with the package."""

from fractions import Fraction
from functools import cache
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


def side_options(options):
    return {name: value for name, value in options.items() if "cedent" in name or "sequent" in name}


def refusal(mining, options, filtering=False):
    """Words of the error, where these options together would give only a part of the answer."""
    target = mining.get("target")
    left, right = (
        side in options or f"max_{side}_len" in options for side in ("antecedent", "consequent")
    )
    if target == "generators" and "max_confidence" not in options and not filtering:
        return "no rule of confidence 1"
    if options.get("prune") or options.get("min_improvement", 0) > 0 or "significant" in options:
        lacking = target == "maximal" or (target == "closed" and (right or filtering))
        if lacking or mining.get("min_len", 1) > 2:
            return "in favour of shorter ones"
    if target in ("closed", "maximal") and left and right and not filtering:
        return "within longer sets"
    return None


def itemsets_with_rules(baskets, mining, sides):
    """The places of `top_k` go to these alone."""
    every = oracle.itemsets(baskets, **{**mining, "top_k": None})
    found = {items: count for items, count in every.items() if splits([items], **sides)}
    least = min(sorted(found.values(), reverse=True)[: mining.get("top_k")], default=0)
    return [items for items, count in found.items() if count >= least]


def share(size, count, lengths, named=None, required=0):
    """Of the level, for one set. `lengths` are those of the baskets."""
    longest = max(lengths)
    sizes = range(max(required, 1), min(named or longest, longest) + 1)
    layer = Fraction(1, 2**size) / sum(Fraction(1, 2**each) for each in sizes)
    if size in (required, named):
        return layer
    free = size - required
    subsets = sum(comb(length, min(free, 3)) for length in lengths)
    by_count = Fraction(count * comb(longest, min(free, 3)), subsets * comb(longest, free))
    if not named:
        return layer * by_count
    even = Fraction(1, comb(named - required, free))
    return layer * (even if free == 1 else (even + by_count) / 2)


def rules(baskets, mining, *, prune=False, top=None, by="confidence", ties=True, **options):
    """`{(antecedent, consequent): {column: value}}`.

    With `filtering=True`, the options select among all the rules of the itemsets.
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
    level, filtering = options.pop("significant", None), options.pop("filtering", False)
    counts = {**oracle.all_counts(baskets), frozenset(): len(baskets)}
    searched = {} if filtering else options
    itemsets = itemsets_with_rules(baskets, mining, searched)
    lengths = [len(set(basket)) for basket in baskets]
    directions = 2 if all(name.startswith("max_") for name in searched) else 1

    def confidence(left, right):
        return Fraction(counts[left | right], counts[left])

    @cache
    def side_share(items, side):
        named, required = searched.get(side), searched.get(f"{side}_includes", ())
        return share(len(items), counts[items], lengths, named and len(set(named)), len(required))

    def rule_share(left, right):
        return side_share(left, "antecedent") * side_share(right, "consequent")

    def matters(item, left, right):
        rest = left - {item}
        table = counts[left | right], counts[left], counts[rest | right], counts[rest]
        copies = directions if len(left | right) == 2 else 1
        return fisher(*table) <= level * rule_share(left, right) * copies

    found = {}
    for left, right in splits(itemsets, **options):
        row = measures(counts[left | right], counts[left], counts[right], len(baskets))
        rivals = [confidence(part, right) for part in (frozenset(), *proper_subsets(left))]
        improvement = confidence(left, right) - max(rivals)
        if "improvement" in (*floors, by):
            row["improvement"] = float(improvement)
        if (
            all(row[name] >= floor for name, floor in floors.items())
            and all(row[name] <= ceiling for name, ceiling in ceilings.items())
            and (improvement > 0 or not prune)
            and (level is None or all(matters(item, left, right) for item in left))
        ):
            found[left, right] = row
    if highest is not None:
        run = splits(itemsets) if filtering else list(found)
        raw = [fisher(counts[a | c], counts[a], counts[c], len(baskets)) for a, c in run]
        values = raw
        if correction:
            values = [
                p / (rule_share(*rule) * directions) for p, rule in zip(raw, run, strict=True)
            ]
        if correction == "bh":
            values = map(max, raw, step_up(values, directions))
        passing = {rule for rule, p in zip(run, values, strict=True) if p <= highest}
        found = {rule: row for rule, row in found.items() if rule in passing}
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


def step_up(products, copies=1):
    """Benjamini and Hochberg's step up, on p-values over their shares."""
    result, bound = list(products), 1
    for rank, index in reversed(
        list(enumerate(sorted(range(len(result)), key=result.__getitem__)))
    ):
        result[index] = bound = min(bound, products[index] / max((rank + 1) / copies, 1))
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
