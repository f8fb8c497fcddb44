"""Text that can be printed, and that fits."""

import unicodedata
from functools import cache
from itertools import groupby

# matplotlib's own font has Latin, Greek, Cyrillic, Hebrew and Arabic. These serve if they are installed.
_FURTHER_FONTS = ("Noto Sans CJK JP", "Noto Sans Devanagari", "Noto Sans Bengali", "Noto Sans Thai")
# It has a box for every character. matplotlib warns of each use, unless the font is asked for by name.
_LAST_RESORT = "Last Resort High-Efficiency"
_MOST_CHARACTERS = 160
_MOST_STACKED_MARKS = 3


@cache
def font_families() -> list[str]:
    from matplotlib.font_manager import get_font_names

    return ["sans-serif", *sorted(set(_FURTHER_FONTS) & set(get_font_names())), _LAST_RESORT]


@cache
def drawable() -> frozenset[int]:
    """The code points that the server has a glyph for."""
    from matplotlib.font_manager import FontProperties, findfont, get_font

    fonts = [get_font(findfont(FontProperties(family=[family]))) for family in font_families()[:-1]]
    return frozenset().union(*(font.get_charmap() for font in fonts))


def printable(text: str, glyphs: frozenset[int] | None) -> str:
    """One line, with an escape for each control character and each that is not among `glyphs`."""
    letters: list[str] = []
    text = unicodedata.normalize("NFC", " ".join(_elide(text, _MOST_CHARACTERS).split()))
    for is_mark, run in groupby(text, lambda letter: unicodedata.category(letter).startswith("M")):
        letters += list(run)[: _MOST_STACKED_MARKS if is_mark else None]
    return "".join(
        letter
        if (letter.isprintable() or letter in "\u200c\u200d") and (glyphs is None or ord(letter) in glyphs)
        else ascii(letter)[1:-1]
        for letter in letters
    )


def width_of(text: str, size: float) -> float:
    """In points."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    return text_to_path.get_text_width_height_descent(text, FontProperties(size=size), ismath=False)[0]


def shorten(text: str, room: float, size: float) -> str:
    shown, length = text, len(text)
    while length > 1 and (width := width_of(shown, size)) > room:
        length = max(min(length - 1, int(length * room / width)), 1)
        shown = _elide(text, length)
    return shown


def wrap(text: str, room: float, size: float) -> list[str]:
    lines: list[str] = []
    for word in text.split():
        if lines and width_of(f"{lines[-1]} {word}", size) <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(shorten(word, room, size))
    return lines


def _elide(text: str, length: int) -> str:
    """The middle goes, since long names often differ only at the end."""
    tail = length // 3
    return text if len(text) <= length else f"{text[: length - tail - 1]}…{text[len(text) - tail :]}"


def clauses(sentence: str) -> list[str]:
    """For a caption, a long sentence of our own in pieces, so that none is cut as users' text is."""
    return sentence.replace(", ", ",\n").splitlines()
