"""Order lines of customers who come again, and what brute force makes of them."""

import random
from collections import Counter, defaultdict
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import integrate, special, stats

import gpufpm

COLUMNS = {
    "transaction_column": "bill",
    "item_column": "item",
    "weight_column": "n",
    "value_column": "paid",
    "group_column": "shop",
    "customer_column": "who",
}
CAPS = (np.inf, 1, 3, 9, 27, 81, 243)


class Basket(NamedTuple):
    items: frozenset
    customer: object
    shop: str

    def stratum(self, control):
        return {None: 0, "size": len(self.items), "group": self.shop}[control]


class Shoppers:
    """Some bills have no customer, and some a weight of 0. Item b goes with item a."""

    def __init__(self, seed=0, bills=240, customers=40, items="abcdef", shops="xyz"):
        draw = random.Random(seed)
        habits = [[draw.random() ** 2 for _ in items] for _ in range(customers)]
        lines, self.baskets = [], []
        for bill in range(bills):
            number = int(draw.random() ** 2 * customers)
            bought = {i for i, p in zip(items, habits[number], strict=True) if draw.random() < p}
            bought |= {"b"} if "a" in bought and draw.random() < 0.7 else set()
            bought = bought or {items[-1]}
            who = f"C{number}" if draw.random() < 0.85 else None
            weight, shop = draw.choice([0, 1, 1, 1, 2, 3]), draw.choice(shops)
            lines += [(f"B{bill}", item, weight, 1.5, shop, who) for item in sorted(bought)]
            for copy in range(weight):
                self.baskets.append(Basket(frozenset(bought), who or (bill, copy), shop))
        draw.shuffle(lines)
        self.frame = pd.DataFrame(lines, columns=["bill", "item", "n", "paid", "shop", "who"])
        self.data = self.read()

    def read(self, without=()):
        return gpufpm.read(self.frame, **{k: v for k, v in COLUMNS.items() if k not in without})

    def customers(self, items):
        return len({basket.customer for basket in self.baskets if basket.items >= {*items}})

    def itemsets(self, min_customers, min_count=1, shop=None):
        """Each with its count and its customers."""
        buyers = defaultdict(list)
        for basket in self.baskets:
            for size in range(len(basket.items) if shop in (None, basket.shop) else 0):
                for items in combinations(basket.items, size + 1):
                    buyers[frozenset(items)].append(basket.customer)
        found = {items: (len(each), len({*each})) for items, each in buyers.items()}
        return {k: v for k, v in found.items() if v[0] >= min_count and v[1] >= min_customers}

    def observations(self, first, second, control, given=()):
        """`second` is some items, or a test of a basket."""
        holds = second if callable(second) else lambda basket: basket.items >= {*second}
        return [
            (basket.customer, basket.stratum(control), basket.items >= {*first}, holds(basket))
            for basket in self.baskets
            if basket.items >= {*given}
        ]


def with_customers(itemsets):
    pairs = zip(itemsets, itemsets["customers"].tolist(), strict=True)
    return {frozenset(items): (count, customers) for (items, count), customers in pairs}


def margins(observations):
    """For each stratum: both events, the first, the second and all."""
    tables = defaultdict(lambda: np.zeros(4))
    for _, stratum, one, other in observations:
        tables[stratum] += one and other, one, other, 1
    return tables


def surplus(observations):
    return sum(x - a * c / n for x, a, c, n in margins(observations).values())


def exact_p_value(observations):
    """Within strata, by convolving their hypergeometric distributions."""
    probabilities, count = np.ones(1), 0
    for x, a, c, n in (table.astype(int) for table in margins(observations).values()):
        probabilities = np.convolve(
            probabilities, stats.hypergeom.pmf(np.arange(min(a, c) + 1), n, a, c)
        )
        count += x
    return probabilities[count:].sum()


def tail(observations, cut=0.0, effect=1.0):
    """As the manual defines it, for tables that are divided by `effect`."""
    x, a, c, n = np.array([*margins(observations).values()]).T
    both = x.sum() - cut
    if len(n) == 1:
        cells = np.array([both, a[0] - both, c[0] - both, n[0] - a[0] - c[0] + both]) / effect
        if cells.min() < 0:
            return 1.0
        shares = np.linspace(0, 1, 2001)[1:-1]
        below = special.betainc(cells[0], cells[1] + 1, shares)
        return integrate.trapezoid(below * stats.beta.pdf(shares, cells[2] + 1, cells[3]), shares)
    highest = np.minimum(a, c).sum()
    room = highest - (a * c / n).sum()
    chance = _variance(observations) / room
    hits = room / (1 - chance) - (highest - both)
    return special.betainc(hits / effect, (highest - both) / effect + 1, chance) if hits > 0 else 1


def p_value_by_customers(observations):
    """Each repeat customer is left out in turn. The first event is the one that caps scale."""
    tables, visits = margins(observations), Counter(each[0] for each in observations)
    shares = {stratum: table[1:3] / table[3] for stratum, table in tables.items()}
    owners = np.array([str(each[0]) for each in observations])
    first, second = np.array([each[2:] - shares[each[1]] for each in observations]).T
    whole, squares = surplus(observations), ((first * second) ** 2).sum()
    scores, habits, second_pairs = [], [], 0
    alone = np.array([visits[each[0]] == 1 for each in observations])
    for customer in (each for each, baskets in visits.items() if baskets > 1):
        others = [each for each in observations if each[0] != customer]
        scores.append(whole - surplus(others))
        theirs = {stratum: table[1] / table[3] for stratum, table in margins(others).items()}
        own = (each for each in observations if each[0] == customer)
        habits.append(sum(one - theirs.get(at, shares[at][0]) for _, at, one, _ in own))
        mine = second[owners == str(customer)]
        second_pairs += mine.sum() ** 2 - (mine**2).sum()
    scores, habits = np.array(scores), np.array(habits)
    pairs = sum(baskets * (baskets - 1) for baskets in visits.values()) / len(observations)

    def effect_and_cut(cap):
        scale = np.where(scores > cap, cap / scores.clip(1e-9), 1)
        cut = (scores * (1 - scale)).sum()
        share = min(cut / whole, 1) if whole > 0 else 0
        observed = ((scores * scale) ** 2).sum() + ((first * second)[alone] ** 2).sum()
        observed /= squares + share * (_variance(observations) - squares)
        first_pairs = ((habits * scale) ** 2).sum() - (first[~alone] ** 2).sum()
        implied = 1 + first_pairs / (first**2).sum() * second_pairs / (second**2).sum() / pairs
        return max(observed, implied, 1), cut

    independent = exact_p_value(observations) if len(tables) == 1 else tail(observations)
    if effect_and_cut(np.inf)[0] == 1:
        return independent
    capped = {effect_and_cut(cap) for cap in CAPS}
    return max(min(tail(observations, cut, effect) for effect, cut in capped), independent)


def _variance(observations):
    tables = margins(observations).values()
    return sum(a * c * (n - a) * (n - c) / (n * n * (n - 1)) for _, a, c, n in tables if n > 1)
