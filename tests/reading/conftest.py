import ast
import random
import re
import warnings
from collections import Counter

import pytest

import gpufpm
from gpufpm.query import open_query
from gpufpm.reading.joining import Survey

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


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    local = {"processes": False, "dashboard_address": None, "n_workers": 1, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(protocol="inproc://", silence_logs=50, **local) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def coded_rows(baskets, _=None):
    """The rows in no order, as codes and numbers, which parts have without their labels."""
    columns = [baskets.baskets.tuples(), baskets.weights, baskets.values, baskets.group_codes]
    columns += [getattr(each, "codes", each) for each in baskets.further.values()]
    rows = zip(*(each for each in columns if each is not None), strict=True)
    return Survey({"rows": Counter(rows)})


@pytest.fixture
def same_in_parts():
    """Asserts that spill files, or a cluster, hold just these baskets with all that they carry."""

    def check(expected, source, options, **where):
        keywords = {"min_count": 1, "device": "host", **(where or {"memory": "200KB"})}
        with open_query(gpufpm.scan(source, **options), keywords) as query:
            assert list(query.labels) == list(expected.labels)
            parts = query.database._carried.parts()
            assert parts.total(coded_rows, Survey()) == coded_rows(expected)

    return check
