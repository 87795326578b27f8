import ast
import random
import re
import warnings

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
    """The message with which reading fails: one line, but for a table of the columns."""

    def read(source, **options):
        with pytest.raises(gpufpm.Error) as caught:
            gpufpm.read(source, **options)
        assert "\n" not in str(caught.value).partition(" rows:\n")[0]
        return str(caught.value)

    return read


@pytest.fixture
def outcome(sets):
    """The baskets, or None if they are refused, and every warning or error."""

    def read(source, **options):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", gpufpm.GpufpmWarning)
            try:
                baskets, said = sets(source, **options), []
            except gpufpm.Error as error:
                baskets, said = None, [str(error)]
        return baskets, said + [str(warning.message) for warning in caught]

    return read


@pytest.fixture
def advice(outcome):
    """The first option with a value that a refusal or a warning names."""

    def read(source, **options):
        first = re.search(r"(`\w+=[^`]+` ?)+", outcome(source, **options)[1][0])[0]
        pairs = re.findall(r"`(\w+)=([^`]+)`", first)
        return {**options, **{name: ast.literal_eval(value) for name, value in pairs}}

    return read


@pytest.fixture
def shop():
    """Sixty baskets with awkward labels."""
    rng = random.Random(5)
    return [rng.sample(PRODUCTS, rng.randint(1, 5)) for _ in range(60)]
