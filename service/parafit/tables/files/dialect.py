"""Telling from the first lines of a text file what separates its cells, and which lines are comments."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

# In order of preference: a comma is the likeliest to be part of a cell.
_SEPARATORS = "\t;|,"
_DECIMAL_COMMA = re.compile(r"\s*([-+]?[\d.]+(,\d+)?|[^,]*)\s*")
_NUMBER = re.compile(r"\s*[-+−<]?(\d{1,3}( \d{3})+|\d+|(?=[.,]\d))([.,]\d*)?([eEdD][-+]?\d+)?(?<!,)\s*")
# Neither #1 nor #N/A is a comment.
_OPENING_COMMENT = re.compile(r"\s*([#%!](?!\d|N/A|[A-Z/0]+[!?])|//\s|$)")
COMMENT = re.compile(r"\s*([#%!]+|//)(\s|$)")
COMMENT_MARKS = "#%!/"
_UNITS = re.compile(r"[(\[°]|\w/\w")
_NAME_WITH_MARK = re.compile(r"\s*(# of |%|#\s*[,;|\t])")
_NAME_AND_UNIT = re.compile(r"\S+(?: [(\[][^)\]]{0,30}[)\]])?")
_BRACKETS_OR_WORD = re.compile(r"[(\[][^)\]]{0,30}[)\]]|\S+")


def split(line: str, separator: str) -> list[str]:
    """The cells of one line. A space stands for any run of spaces and tabs."""
    line = line.replace("\t", " ").strip() if separator == " " else line.rstrip("\r\n")
    if '"' not in line:
        return line.split() if separator == " " else line.split(separator)
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def count_opening_comments(lines: Sequence[str]) -> int:
    """With the blank lines among them."""
    opening = list(takewhile(_OPENING_COMMENT.match, lines))
    return len(opening) if len(opening) < len(lines) and any(map(str.strip, opening)) else 0


def find_separator(lines: Sequence[str]) -> str:
    """The one that splits the most lines alike. csv.Sniffer is misled by titles and by decimal commas."""
    lines = [line for line in lines if line.strip()]
    text = "".join(lines)
    agreement = {mark: _agreement(lines, mark) if mark in text else 0 for mark in _SEPARATORS}
    best = max(_SEPARATORS, key=agreement.__getitem__)
    if " " in text and _is_spaced(lines, best, agreement[best]):
        return " "
    if best == "," and "," not in lines[0] and all(map(_DECIMAL_COMMA.fullmatch, lines)):
        return ";"  # one column, with decimal commas
    return best if agreement[best] else ","


def _agreement(lines: Sequence[str], separator: str) -> int:
    try:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)
    except csv.Error:
        return 0


def _is_spaced(lines: Sequence[str], rival: str, agreement: int) -> bool:
    """Cells hold spaces too, so spaces separate them only where that leaves more plain numbers."""
    rows = [split(line, " ") for line in lines]
    width = usual_width(rows)
    alike = [at for at, row in enumerate(rows) if len(row) == width]
    if width < 2 or len(lines) < 2:
        return False
    # R writes a header that is one name short.
    if not agreement and len(alike) >= len(lines) - ('" "' in lines[0]):
        return True
    run = [at for at in alike if _n_numbers(rows[at])]
    if 2 * len(run) < max(len(lines) - min(run, default=0), 3):
        return False
    sample = run[-20:]
    others, n_numbers = [split(lines[at], rival) for at in sample], sum(_n_numbers(rows[at]) for at in sample)
    if 2 * sum(len(row) > 1 for row in others) > len(sample):
        words = [cell for at in sample for cell in rows[at] if not _n_numbers([cell])]
        n_others = sum(sum(bool(cell.strip()) for cell in row) - _n_numbers(row) for row in others)
        return len(words) < n_others and rival not in "".join(words)
    headed = run[0] > 0 and len(rows[run[0] - 1]) in (width, width - 1) and len(rows[run[0] - 1]) > 1
    return headed or (n_numbers > width * len(sample) * 2 / 3 and not any(map(_n_numbers, others)))


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    """Of the later rows, since any preamble is above them."""
    widths = [len(row) for row in rows if any(row)]
    return max(Counter(widths[len(widths) // 2 :]).most_common(1), default=(0, 0))[0]


def _n_numbers(cells: Sequence[str]) -> int:
    return sum(len(cell) < 100 and _NUMBER.fullmatch(cell) is not None for cell in cells)


def header_in_comments(
    comments: Sequence[str], rows: Sequence[Sequence[str]], separator: str
) -> tuple[int, list[str]] | None:
    """The line and the names, where one of the last comments names the columns of the rows under them."""
    rows, width = [row for row in rows if any(row)], usual_width(rows)
    written = [at for at, line in enumerate(comments) if line.strip()]
    numbers = [_n_numbers(row) for row in rows[:20]]
    if len(written) == 1 and len(split(line := comments[written[0]], separator)) == width:
        plain = separator != " " and _NAME_WITH_MARK.match(line) and (width > 1 or not COMMENT.match(line))
        if plain and (line.lstrip()[0] == "#" or ": " not in line):
            return written[0], split(line, separator)
    all_text = not any(numbers) and len(written) == 1 and width > 1
    if not (all_text or (numbers and 2 * numbers[0] > max(numbers))):
        return None
    # The last comment is the likeliest, unless it is a row of units under the names.
    last = written[-3:][::-1]
    if len(last) > 1 and _UNITS.search(comments[last[0]]) and not _UNITS.search(comments[last[1]]):
        same_width = len(split(comments[last[0]], separator)) == len(split(comments[last[1]], separator))
        last = last[same_width:] + last[:same_width]
    for at in last:
        line = comments[at].strip(" \r\n").lstrip(COMMENT_MARKS).lstrip()
        for text in (line, line.partition(": ")[2]):
            for names in (split(text, separator), text.split(","), *_regroupings(text, separator)):
                distinct = len(set(names)) == len(names) == width
                if distinct and any(names) and not _n_numbers(names) and not names[0].endswith(":"):
                    return at, names
    return None


def _regroupings(line: str, separator: str) -> list[list[str]]:
    """Other ways to split a header whose names hold spaces."""
    if separator not in " \t":
        return []
    line = line.strip()
    return [re.split(r"\s{2,}|\t", line), _NAME_AND_UNIT.findall(line), _BRACKETS_OR_WORD.findall(line)]


def regroup_spaced(lines: Sequence[str], rows: list[list[str]]) -> None:
    """Above the first row of numbers, spaces may lie within names, or within prose that is no row at all."""
    width, headed = usual_width(rows), False
    n_numbers = max(map(_n_numbers, rows[-20:]), default=0)
    for at, (line, row) in enumerate(zip(lines, rows, strict=False)):
        is_data = len(row) == width and _n_numbers(row) > n_numbers / 2
        if is_data or not n_numbers or line.count('"') % 2:
            return
        if len(row) != width and any(row):
            fitting = [names for names in _regroupings(line, " ") if len(names) == width]
            prose = len(row) > width or (len(row) < width - 1 and not headed)
            if 2 * _n_numbers(row) > len(row) > 1 or (headed and len(row) > width > 2 and _n_numbers(row)):
                return
            if fitting or prose:
                rows[at] = fitting[0] if fitting else [line.strip()]
        headed = len(rows[at]) == width
