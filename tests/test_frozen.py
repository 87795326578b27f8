"""`@frozen` against the frozen dataclass that it stands for."""

from dataclasses import FrozenInstanceError, dataclass, field, replace
from functools import cached_property, partial

import pytest

from gpufpm.frozen import frozen


@pytest.mark.parametrize("decorator", [frozen, partial(dataclass, frozen=True)])
def test_both_compare_print_and_refuse_changes_alike(decorator):
    @decorator
    class Line:
        item: str
        note: str = field(default="", compare=False, repr=False)

        @cached_property
        def length(self):
            return len(self.item)

    @decorator
    class Priced(Line):
        price: int = 0

    tea = Line("tea", "green")
    assert (tea.length, repr(Priced("tea"))) == (3, f"{Priced.__qualname__}(item='tea', price=0)")
    assert len({tea, Line("tea"), replace(tea, item="jam"), Priced("tea")}) == 3
    assert tea != ("tea",)
    with pytest.raises(FrozenInstanceError):
        tea.note = "black"

    @decorator(eq=False, kw_only=True)
    class Till:
        number: int

    assert Till(number=1) != Till(number=1)
    with pytest.raises(TypeError):
        Till(1)
