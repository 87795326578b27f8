"""Brute-force answers about catalogs and recommendations. Shares no code with the package."""

import random
from collections import Counter
from itertools import combinations

import oracle
import rule_oracle

LEVELS = ["category", "department"]


class Shop:
    """Random baskets of twelve products, with a catalog that has every kind of gap.

    One name of a category is in two departments. Product 9 has no category, 10 no department,
    and 11 is not listed.
    """

    def __init__(self, seed, rows=60):
        rng = random.Random(seed)
        shelves = [("a", "X"), ("b", "X"), ("c", "Y"), ("a", "Y"), ("d", "Z")]
        shelves += [rng.choice(shelves) for _ in range(4)] + [(None, "Y"), ("e", None)]
        products = rng.sample(range(12), 12)
        self.shelf = {f"p{number}": shelf for number, shelf in enumerate(shelves)}
        drawn = oracle.random_baskets(seed, rows, 12, longest=4) + [[item] for item in range(12)]
        self.baskets = [[f"p{products[item]}" for item in basket] for basket in drawn]
        self.weights = [rng.randint(0, 3) for _ in self.baskets]
        self.values = [{item: rng.randint(1, 9) for item in basket} for basket in self.baskets]
        rows = [(key, *shelf) for key, shelf in self.shelf.items()]
        self.table = dict(zip(["key", *LEVELS], map(list, zip(*rows, strict=True)), strict=True))
        self.above = {item: self._ancestors(item) for item in (f"p{n}" for n in range(12))}
        for above in list(self.above.values()):
            for at, label in enumerate(above):
                self.above[label] = [None] * at + above[at:]

    def _ancestors(self, item):
        category, department = self.shelf.get(item, (None, None))
        place = f" ({department})" if category == "a" else ""
        return [
            category and f"category={category}{place}",
            department and f"department={department}",
        ]

    def stands_for(self, item, level):
        if level == "all":
            return {item, *filter(None, self.above[item])}
        return {(level and self.above[item][LEVELS.index(level)]) or item}

    def at(self, level, baskets=None):
        return [
            sorted({label for item in basket for label in self.stands_for(item, level)})
            for basket in (self.baskets if baskets is None else baskets)
        ]

    def allows(self, items, across=None):
        for one, other in combinations(items, 2):
            if one in self.above[other] or other in self.above[one]:
                return False
            at = across and LEVELS.index(across)
            if across and self.above[one][at] and self.above[one][at] == self.above[other][at]:
                return False
        return True

    def itemsets(self, min_count, level=None, across=None, weights=None, baskets=None):
        found = oracle.itemsets(self.at(level, baskets), min_count, weights=weights)
        return {items: count for items, count in found.items() if self.allows(items, across)}

    def value(self, items, level, weights):
        return sum(
            weight * value
            for basket, values, weight in zip(self.at(level), self.values, weights, strict=True)
            if items <= set(basket)
            for item, value in values.items()
            if self.stands_for(item, level) & items
        )


def best_sellers(train):
    counts = Counter(item for basket in train for item in basket)
    return sorted(counts, key=lambda item: (-counts[item], item))


def filled(offered, cart, sellers, top):
    return [*offered, *(item for item in sellers if item not in (*cart, *offered))][:top]


def evaluation(rules, train, test, top, by, extend=list):
    """`(rules, trials, hit_rate, filled_hit_rate, best_seller_hit_rate)`."""
    sellers, hits = best_sellers(train), []
    for basket in test:
        if len(basket) < 2:
            continue
        for hidden in basket:
            cart = extend(set(basket) - {hidden})
            offered = [offer[0] for offer in rule_oracle.recommend(rules, cart, top, by)]
            lists = offered, filled(offered, cart, sellers, top), filled([], cart, sellers, top)
            hits.append([hidden in items for items in lists])
    return len(rules), len(hits), *(sum(each) / len(hits) for each in zip(*hits, strict=True))
