"""New pickles name one function of gpufpm. tests/test_earlier_releases.py opens the old ones."""

import io
import pickle
import runpy
from pathlib import Path

import oracle
import pytest

import gpufpm
from gpufpm import migrations

SAMPLES = runpy.run_path(Path(__file__).parent / "saved" / "1.1.0" / "samples.py")


class Listing(pickle.Unpickler):
    def __init__(self, pickled):
        super().__init__(io.BytesIO(pickled))
        self.names = set()

    def find_class(self, module, name):
        self.names.add(f"{module}.{name}")
        return super().find_class(module, name)


@pytest.mark.filterwarnings("ignore::gpufpm.GpufpmWarning")
def test_a_pickle_names_no_module_of_the_package_and_opens_whole():
    for name, thing in SAMPLES["things"]().items():
        listing = Listing(pickle.dumps(thing))
        opened = listing.load()
        assert type(opened) is type(thing)
        assert repr(SAMPLES["described"](opened)) == repr(SAMPLES["described"](thing)), name
        ours = {each for each in listing.names if each.startswith("gpufpm")}
        assert ours == {"gpufpm._unpickle"}, name


def test_every_kind_can_be_built():
    assert all(callable(migrations._builder(kind)) for kind in migrations.BUILDERS)


def test_a_pickle_of_a_later_release_is_refused():
    function, (kind, version, *state) = gpufpm.read([["tea"]]).__reduce__()
    for later in (kind, version + 1), ("Trees", version):
        with pytest.raises(gpufpm.InputError, match="upgrade gpufpm"):
            function(*later, *state)


def test_a_pickle_of_a_few_rules_leaves_the_sides_of_the_others_out():
    baskets = oracle.random_baskets(1, 200, 14, longest=10)
    itemsets = gpufpm.mine(baskets, min_count=2, device="host")
    few = gpufpm.find_rules(itemsets, min_confidence=0.9)[:5]
    assert len(pickle.dumps(few)) < 3000 < itemsets.nbytes
    assert list(pickle.loads(pickle.dumps(few))) == list(few)
