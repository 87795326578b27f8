"""The declared options: their typed keywords, which editors read, and those in a wrong place."""

import pytest

import gpufpm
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


@pytest.mark.parametrize("call", ["mine", "count", "find_rules", "compare", "find_sequences"])
def test_an_option_for_reading_is_sent_to_read(call):
    with pytest.raises(gpufpm.OptionError, match=r"`item_column` .* give it to `gpufpm\.read`"):
        getattr(gpufpm, call)("till.csv", min_confidence=0.5, item_column="Product")
