"""The explorer's page: its markup, style and scripts in one file, around a table's data."""

from __future__ import annotations

import json
import zlib
from base64 import b64encode
from collections.abc import Sequence
from importlib.resources import files
from string import Template
from typing import Any

from gpufpm.model.jagged import Array

# They share one scope, and each uses only those before it.
_SCRIPTS = "dom view data order numbers words search filters table scatter graph downloads main"


def page(description: dict[str, Any], arrays: Sequence[Array]) -> str:
    """`description` and `arrays` are what data.js unpacks."""

    def asset(name: str) -> str:
        return files(__name__).joinpath(name).read_text(encoding="utf-8")

    packed = [b64encode(zlib.compress(array.tobytes(), 4)).decode() for array in arrays]
    return Template(asset("page.html")).substitute(
        style="".join(asset(f"{name}.css") for name in ("style", "parts", "screens")),
        script="\n".join(asset(f"{name}.js") for name in _SCRIPTS.split()),
        # Without a "<", no label can end the element that holds it.
        data=json.dumps({**description, "arrays": packed}).replace("<", "\\u003c"),
    )
