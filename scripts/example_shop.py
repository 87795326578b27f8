"""Write the invented shop of the manual: examples/orders.csv and examples/products.csv.

The data is random but for what the tables below plant in it.
"""

import csv
import datetime
import random
from collections.abc import Iterable, Iterator
from pathlib import Path

EXAMPLES = Path(__file__).parent.parent / "examples"
FIRST_DAY = datetime.date(2026, 1, 5)
DAYS = 84
HOUSEHOLDS = 150

# For each department its categories, and for each product its price and its popularity.
SHELVES = {
    "Bakery": {
        "Bread": {"white loaf": (1.2, 9), "rye loaf": (1.9, 4), "burger buns": (1.4, 1)},
        "Pastries": {"croissants": (2.1, 3), "cinnamon rolls": (2.4, 2)},
    },
    "Dairy": {
        "Milk": {"whole milk": (1.3, 10), "skimmed milk": (1.3, 5)},
        "Cheese": {"cheddar": (3.5, 4), "brie": (2.9, 2), "parmesan": (3.9, 1)},
        "Cream and yogurt": {"cream": (1.5, 1), "yogurt": (1.1, 5)},
    },
    "Produce": {
        "Fruit": {"bananas": (1.0, 9), "apples": (2.0, 6), "strawberries": (2.8, 3)},
        "Vegetables": {"potatoes": (1.6, 1), "tomatoes": (1.4, 5), "avocados": (1.9, 1)},
    },
    "Meat and fish": {
        "Meat": {"chicken": (5.5, 4), "burgers": (4.2, 3), "ham": (2.5, 3)},
        "Fish": {"salmon": (6.0, 2), "sardines": (1.1, 0.1)},
    },
    "Pantry": {
        "Pasta and rice": {"spaghetti": (1.0, 4), "rice": (1.8, 1)},
        "Cereal": {"corn flakes": (2.2, 2), "muesli": (2.9, 2), "porridge oats": (1.3, 2)},
    },
    "Snacks": {
        "Crisps": {"tortilla chips": (1.7, 3), "salted crisps": (1.5, 4)},
        "Crackers": {"oatcakes": (1.2, 1), "water biscuits": (1.1, 1)},
        "Lunch": {"sandwich": (3.2, 1), "salad bowl": (3.8, 1)},
    },
    "Drinks": {
        "Soft drinks": {"orange juice": (2.0, 5), "cola": (1.8, 4), "ginger beer": (1.6, 0.1)},
        "Tea and coffee": {"tea": (2.4, 3), "coffee": (4.5, 3)},
        "Wine": {"red wine": (7.5, 3), "white wine": (7.0, 2)},
    },
    "Home": {
        "Cleaning": {"washing powder": (5.9, 0.2), "bin bags": (2.2, 0.2)},
        "Paper": {"toilet roll": (4.0, 0.2), "tissues": (1.3, 1)},
        "Garden": {"tomato seeds": (1.9, 1.5), "compost": (4.5, 0.2)},
        "Medicine": {"cold remedy": (3.6, 1.5)},
    },
}
PRODUCTS = {
    name: (department, category, price, popularity)
    for department, categories in SHELVES.items()
    for category, products in categories.items()
    for name, (price, popularity) in products.items()
}
IDS = {name: 4001 + number for number, name in enumerate(PRODUCTS)}

# Real rules: any product on the left brings one of those on the right, with this probability.
TOGETHER = [
    (["burgers"], ["burger buns"], 0.7),
    (["spaghetti"], ["parmesan"], 0.5),
    (["strawberries"], ["cream"], 0.55),
    (["tortilla chips"], ["avocados"], 0.45),
    (["corn flakes", "muesli", "porridge oats"], ["whole milk", "skimmed milk"], 0.6),
    (["cheddar", "brie"], ["oatcakes", "water biscuits"], 0.4),
]
# These occur together only because each is likelier in a large basket.
BULKY = ["washing powder", "bin bags", "toilet roll", "potatoes", "rice"]
# One household comes often, and always buys these.
HABIT_OF, HABIT = 42, ["sardines", "ginger beer"]
# One store sells more of these.
LUNCH_STORE, LUNCH = "Station", ["sandwich", "salad bowl"]
# A purchase on the left brings the household back for the one on the right, within so many days.
FOLLOWING = [("tomato seeds", "compost", 7), ("cold remedy", "tissues", 3)]


def fill_basket(chance: random.Random, store: str) -> set[str]:
    size = chance.randint(6, 13) if chance.random() < 0.17 else chance.randint(1, 3)
    weights = [
        popularity + (size * 0.7 if size > 3 and name in BULKY else 0)
        for name, (*_, popularity) in PRODUCTS.items()
    ]
    basket = set(chance.choices(list(PRODUCTS), weights, k=size))
    for causes, effects, probability in TOGETHER:
        if basket.intersection(causes) and chance.random() < probability:
            basket.add(chance.choice(effects))
    if store == LUNCH_STORE and chance.random() < 0.25:
        basket.add(chance.choice(LUNCH))
    return basket


def visits(chance: random.Random, household: int, store: str) -> dict[int, set[str]]:
    """A household's basket for each day on which it came."""
    count = 24 if household == HABIT_OF else chance.randint(3, 11)
    baskets = {day: fill_basket(chance, store) for day in chance.sample(range(DAYS), count)}
    for day, basket in list(baskets.items()):
        for first, then, within in FOLLOWING:
            later = day + chance.randint(1, within)
            if first in basket and later < DAYS and chance.random() < 0.7:
                baskets.setdefault(later, fill_basket(chance, store)).add(then)
    if household == HABIT_OF:
        for basket in baskets.values():
            basket.update(HABIT)
    return baskets


def order_lines(chance: random.Random) -> Iterator[list[object]]:
    receipts = []
    for household in range(1, HOUSEHOLDS + 1):
        store = chance.choice([LUNCH_STORE, "Village"])
        for day, basket in visits(chance, household, store).items():
            receipts.append((day, chance.random(), household, store, sorted(basket)))
    for receipt, (day, _, household, store, basket) in enumerate(sorted(receipts), 1001):
        date = FIRST_DAY + datetime.timedelta(day)
        for name in basket:
            amount = PRODUCTS[name][2] * chance.choice([1, 1, 1, 2])
            yield [receipt, f"H{household:03}", date, store, IDS[name], f"{amount:.2f}"]


def write(name: str, header: str, rows: Iterable[Iterable[object]]) -> None:
    with (EXAMPLES / name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([header.split(), *rows])


if __name__ == "__main__":
    lines = order_lines(random.Random(1))
    write("orders.csv", "receipt household date store product_id amount", lines)
    products = [(IDS[name], name, facts[1], facts[0]) for name, facts in PRODUCTS.items()]
    write("products.csv", "product_id name category department", products)
