"""The typed keywords, which editors read, against the declarations."""

import pytest

from gpufpm.options.comparing import COMPARING, CompareKeywords
from gpufpm.options.mining import FOR_MINE, MINING, Keywords, MineKeywords
from gpufpm.options.reading import READING, ReadOptions
from gpufpm.options.selecting import RULES, RuleKeywords

FAMILIES = [
    (ReadOptions, READING.keys()),
    (Keywords, MINING.keys()),
    (MineKeywords, FOR_MINE.keys()),
    (RuleKeywords, (MINING | RULES).keys() - {"min_confidence"}),
    (CompareKeywords, (MINING | COMPARING).keys()),
]


@pytest.mark.parametrize(("typed", "declared"), FAMILIES)
def test_editors_know_exactly_the_declared_options(typed, declared):
    assert typed.__annotations__.keys() == declared
