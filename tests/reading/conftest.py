import ast
import random
import re

import pytest

import gpufpm

PRODUCTS = ["whole milk", "bread", "eggs", "tea", "jam", "crème", "007", "NA", "baker's", "=1+1"]


@pytest.fixture
def save(tmp_path):
    """Writes text or bytes to a file, and returns its path."""

    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def sets():
    """Reads anything into a list of sets."""

    def read(source, **options):
        baskets = list(gpufpm.read(source, **options))
        assert all(len(set(basket)) == len(basket) for basket in baskets)
        return list(map(set, baskets))

    return read


@pytest.fixture
def refusal():
    """The one-line message with which reading fails."""

    def read(source, **options):
        with pytest.raises(gpufpm.Error) as caught:
            gpufpm.read(source, **options)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return read


@pytest.fixture
def advice(refusal):
    """The first group of options that the refusal offers."""

    def read(source, **options):
        first = re.search(r"(`\w+=[^`]+` ?)+", refusal(source, **options))[0]
        pairs = re.findall(r"`(\w+)=([^`]+)`", first)
        return {**options, **{name: ast.literal_eval(value) for name, value in pairs}}

    return read


@pytest.fixture
def shop():
    """Sixty baskets with awkward labels."""
    rng = random.Random(5)
    return [rng.sample(PRODUCTS, rng.randint(1, 5)) for _ in range(60)]
