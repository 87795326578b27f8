"""Order lines with weights, values and groups, and what brute force makes of them."""

import random
from collections import Counter, defaultdict
from fractions import Fraction

import numpy as np
import oracle
import pandas as pd
from scipy import stats

import gpufpm

COLUMNS = {
    "transaction_column": "bill",
    "item_column": "item",
    "weight_column": "n",
    "value_column": "paid",
    "group_column": "shop",
}


class Sales:
    def __init__(self, seed=0, rows=150, items=9, shops=("east", "west"), heaviest=3):
        draw = random.Random(seed)
        lines = []
        for bill, basket in enumerate(oracle.random_baskets(seed, rows, items, longest=6)):
            weight, shop = draw.randint(0, heaviest), draw.choice(shops)
            if shop == shops[0] and draw.random() < 0.4:
                basket.append(items)
            for item in basket + basket[:1]:
                lines.append((f"B{bill}", f"i{item}", weight, draw.randint(-200, 999) / 100, shop))
        draw.shuffle(lines)
        self.frame = pd.DataFrame(lines, columns=["bill", "item", "n", "paid", "shop"])
        self.data = gpufpm.read(self.frame, **COLUMNS)
        worth, facts = defaultdict(Counter), {}
        for bill, item, weight, paid, shop in lines:
            worth[bill][item] += Fraction(str(paid))
            facts[bill] = weight, shop
        self.rows = [(dict(worth[bill]), *facts[bill]) for bill in worth]

    def repeated(self, shop=None):
        rows = (row for row in self.rows if shop in (None, row[2]))
        return [set(items) for items, weight, _ in rows for _ in range(weight)]

    def value(self, items, of=None):
        """Of the items `of`, or all, in the baskets that hold all the items."""
        held = ((worth, weight) for worth, weight, _ in self.rows if worth.keys() >= {*items})
        return float(sum(weight * worth[item] for worth, weight in held for item in of or items))

    def itemsets(self, min_count, **query):
        found = oracle.itemsets(self.repeated(), min_count, **query)
        return {items: (count, self.value(items)) for items, count in found.items()}

    def counts(self, min_count=None, min_support=None, **query):
        """For each itemset that some shop has, its count in every shop."""
        shops = {shop: self.repeated(shop) for shop in sorted({row[2] for row in self.rows})}
        found = set()
        for baskets in shops.values():
            counts = range(1, len(baskets) + 1)
            least = min_count or next(k for k in counts if k / len(baskets) >= min_support)
            found |= oracle.itemsets(baskets, least, **query).keys()
        every = {shop: oracle.all_counts(baskets) for shop, baskets in shops.items()}
        return {items: {shop: every[shop][items] for shop in shops} for items in found}


def with_values(itemsets):
    pairs = zip(itemsets, itemsets["value"].tolist(), strict=True)
    return {frozenset(items): (count, value) for (items, count), value in pairs}


def by_group(comparison):
    found = {frozenset(row.items): row.counts for row in comparison}
    assert len(found) == len(comparison), "an itemset is listed twice"
    return found


def possible_p_values(counts, sizes):
    """By SciPy. Where one group is tested against the others, one for each group."""
    table = np.array([counts, np.subtract(sizes, counts)])
    if len(sizes) > 2 and stats.contingency.expected_freq(table).min() >= 20:
        return [max(stats.chi2_contingency(table, lambda_=kind).pvalue for kind in (1, 0))]
    exact = [stats.fisher_exact([own, table.sum(axis=1) - own]).pvalue for own in table.T]
    return exact if len(sizes) == 2 else [min(len(sizes) * each, 1) for each in exact]
