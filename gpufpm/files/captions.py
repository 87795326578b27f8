"""Labels as the ticks of a chart: in a font that has their letters, short, and still distinct."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Any

from gpufpm.errors import optional_module, warn
from gpufpm.files.cells import shown

matplotlib = optional_module("matplotlib", "gpufpm[plots]")
font_manager = optional_module("matplotlib.font_manager", "gpufpm[plots]")
text_to_path = optional_module("matplotlib.textpath", "gpufpm[plots]").text_to_path

_WIDEST_INCHES = 3.0
_LONGEST = 80  # characters; no more of the narrowest would fit
_CONTEXT = 4  # characters before the place where two labels part


class Captions:
    def __init__(self, labels: Iterable[Hashable]) -> None:
        texts = [shown(label) for label in labels]
        families, missing = _families(set().union(*texts))
        if missing:
            warn(
                f"no installed font has {min(missing)!r}, so such characters are drawn as escapes: "
                "install one (for Chinese, Japanese and Korean, Noto Sans CJK) and delete "
                f"the list of fonts in {matplotlib.get_cachedir()}, or write html"
            )
            escapes = {ord(each): ascii(each)[1:-1] for each in missing}
            texts = [text.translate(escapes) for text in texts]
        self._font = font_manager.FontProperties(
            family=families, size=matplotlib.rcParams["ytick.labelsize"]
        )
        self.texts = self._distinct(texts)
        self.inches = max(map(self._inches, self.texts), default=0.0)

    @property
    def style(self) -> dict[str, Any]:
        """A label is the user's text: a $ or a backslash in it must not start a formula."""
        return {"fontfamily": self._font.get_family(), "parse_math": False, "usetex": False}

    def _inches(self, text: str) -> float:
        return float(text_to_path.get_text_width_height_descent(text, self._font, False)[0] / 72)

    def _distinct(self, texts: list[str]) -> list[str]:
        """A cut keeps the end, where variants often differ, or else the place where they do."""
        captions = [self._cut(text, len(text)) for text in texts]
        alike = defaultdict(set)
        for text, caption in zip(texts, captions, strict=True):
            alike[caption].add(text)
        for at, text in enumerate(texts):
            if others := alike[captions[at]] - {text}:
                shared = max(_parting(text, other) for other in others)
                captions[at] = self._cut(text, max(shared - _CONTEXT, 0))
        return captions

    def _cut(self, text: str, kept_from: int) -> str:
        """The beginning of `text`, and the stretch from `kept_from` or else the end."""
        caption, length = text, min(len(text), _LONGEST)
        while len(caption) > _LONGEST or self._inches(caption) > _WIDEST_INCHES:
            length -= 1 + length // 16
            tail = max(length // 3, _CONTEXT + 1)
            start = min(kept_from, len(text) - tail)
            caption = f"{text[: max(length - tail, 0)]}…{text[start : start + tail]}"
            if start + tail < len(text):
                caption += "…"
            if length <= 0:
                break
        return caption


def _parting(text: str, other: str) -> int:
    """The first position at which two texts differ."""
    return next(at for at, letter in enumerate(f"{text}\0") if letter != other[at : at + 1])


def _families(characters: set[str]) -> tuple[list[str], set[str]]:
    """The usual font and the others that these characters need, and those that no font has."""
    families = list(matplotlib.rcParams["font.family"])
    for family in families:
        characters = _lacking(
            font_manager.findfont(font_manager.FontProperties(family=[family])), characters
        )
    installed = sorted(
        font_manager.fontManager.ttflist, key=lambda font: ("Sans" not in font.name, font.name)
    )
    for font in installed:
        if not characters:
            break
        # Matplotlib's Last Resort font has a box for every character.
        if (
            font.style == "normal"
            and font.weight == 400
            and not font.name.startswith("Last Resort")
        ):
            try:
                lacking = _lacking(font.fname, characters)
            except OSError:  # removed since Matplotlib listed it
                continue
            if lacking != characters:
                families, characters = [*families, font.name], lacking
    return families, characters


def _lacking(path: str, characters: set[str]) -> set[str]:
    font = font_manager.get_font(path)
    return {each for each in characters if not font.get_char_index(ord(each))}
