"""`@frozen` is `@dataclass(frozen=True)`, in a quarter of the time.

Before Python 3.13, `dataclass` compiles six methods for each class, which for ours would take a
tenth of a short run. Here only `__init__` is compiled, and all classes share the other methods.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import FrozenInstanceError, dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform, overload

Class = TypeVar("Class", bound=type)


@overload
def frozen(kind: Class, /) -> Class: ...
@overload
def frozen(
    *, eq: bool = True, repr: bool = True, kw_only: bool = False
) -> Callable[[Class], Class]: ...
@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(
    kind: type | None = None, /, *, eq: bool = True, repr: bool = True, kw_only: bool = False
) -> Any:
    """The keywords are those of `dataclass`. Its bases and subclasses must be `@frozen` too."""
    methods: dict[str, Any] = {"__setattr__": _set_once}
    if eq:
        methods |= {"__eq__": _equal, "__hash__": _hash}
    if repr:
        methods["__repr__"] = _repr

    def define(kind: type) -> type:
        for name in methods.keys() - vars(kind).keys():
            setattr(kind, name, methods[name])
        return dataclass(eq=False, repr=False, kw_only=kw_only)(kind)

    return define if kind is None else define(kind)


def _set_once(self: Any, name: str, value: Any) -> None:
    if name in (state := self.__dict__):
        raise FrozenInstanceError(f"cannot assign to field {name!r}")
    state[name] = value


def _compared(self: Any) -> tuple[Any, ...]:
    return tuple(getattr(self, each.name) for each in fields(self) if each.compare)


def _equal(self: Any, other: object) -> Any:
    return _compared(self) == _compared(other) if type(self) is type(other) else NotImplemented


def _hash(self: Any) -> int:
    return hash(_compared(self))


def _repr(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"
