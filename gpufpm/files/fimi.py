"""Results as the text of the FIMI programs and of SPMF, which is not loaded again."""

from __future__ import annotations

from collections.abc import Hashable, Mapping

from gpufpm.files.numerals import Numerals
from gpufpm.files.syntax import Facts, Parts, Syntax
from gpufpm.model.jagged import Array


class Fimi(Syntax):
    name = "fimi"
    separator = b" "
    holds = "its labels are single words, no two alike; use csv, jsonl or parquet"

    def label(self, label: Hashable) -> bytes | None:
        text = str(label)
        return text.encode() if text.isprintable() and text and " " not in text else None

    def opening(self, column: str, first: bool) -> bytes:
        return b""

    def ending(self, numbers: dict[str, Array], added: Mapping[str, Array], facts: Facts) -> Parts:
        return [b" (", Numerals(numbers["count"]), b")\n"]


class Spmf(Fimi):
    name = "spmf"
    holds = "its labels are single words, and # and ==> are its own; use csv, jsonl or parquet"
    around_event = b"", b" -1"
    _TAGS = (("count", b" #SUP: "), ("confidence", b" #CONF: "), ("lift", b" #LIFT: "))

    def label(self, label: Hashable) -> bytes | None:
        return None if "#" in str(label) or "==>" in str(label) else super().label(label)

    def opening(self, column: str, first: bool) -> bytes:
        return b"" if first else b" ==> "

    def ending(self, numbers: dict[str, Array], added: Mapping[str, Array], facts: Facts) -> Parts:
        parts: Parts = []
        is_rule = "antecedent_count" in numbers
        for name, tag in self._TAGS if is_rule else self._TAGS[:1]:
            parts += tag, Numerals(numbers[name])
        return [*parts, b"\n"]
