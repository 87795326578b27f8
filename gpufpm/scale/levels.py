"""Data in parts, at a level of its catalog."""

from __future__ import annotations

from dataclasses import replace

from gpufpm.model.levels import Recoding
from gpufpm.scale.first_pass import Counted, Loaded


def recoded(loaded: Loaded, recoding: Recoding) -> Loaded:
    """A part is recoded whenever it is used, so the wider baskets of all levels are never kept."""
    labels, replacements = recoding
    if replacements is None:
        return loaded._replace(labels=labels)
    whole = Counted.of(loaded.whole.parts.map(replacements.in_rows), len(labels))
    parts = loaded.carried.parts
    carried = replace(loaded.carried, parts=lambda: parts().map(replacements.in_baskets))
    return loaded._replace(whole=whole, labels=labels, carried=carried)
