"""Finding the table in a grid: the long run of rows that have one shape, and the header above it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from parafit.errors import InvalidInputError, quote
from parafit.notes import Note, count
from parafit.tables.files.grid import Grid
from parafit.tables.files.source import ReadOptions, column_names, loosely

SAMPLE_ROWS = 1_500
_MOST_UNIT_ROWS = 2
_UNIT = re.compile(r"[(\[].*[)\]]|(1/)?[^\d\s.,+-].{0,24}|-?")
_BY_POSITION = re.compile(r"column_\d+")

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Layout:
    header: Sequence[str]  # empty where there is none
    header_row: int  # counts from 1; 0 where there is none
    n_above: int  # rows before the table's body
    n_units: int  # rows of units that the body opens with
    length: int  # cells in most rows
    starts_with_values: bool  # its first column holds numbers or dates
    notes: Sequence[Note] = ()


def find_layout(rows: Rows, options: ReadOptions) -> Layout:
    """`rows` are the first of the file, blank ones included."""
    _check(rows, options)
    if not options.wanted or options.header_row is not None:
        return _find(rows, options)
    # A model knows the names of its columns, which settles a header that its shape does not.
    wanted, refusal = set(map(loosely, options.wanted)), None
    try:
        layout = _find(rows, options)
        if wanted <= set(map(loosely, column_names(layout.header or [""] * layout.length)[0])):
            return layout
    except InvalidInputError as error:
        refusal = error
    above = rows[: options.first_row - 1] if options.first_row else rows
    naming = (number for number, row in enumerate(above, 1) if wanted <= set(map(loosely, row)))
    header_row = next(naming, 0 if all(map(_BY_POSITION.fullmatch, wanted)) else None)
    if header_row is None and refusal:
        raise refusal
    return _find(rows, replace(options, header_row=header_row))


def _check(rows: Rows, options: ReadOptions) -> None:
    header_row, first_row = options.header_row, options.first_row
    if header_row and not (header_row <= len(rows) and any(map(str.strip, rows[header_row - 1]))):
        raise InvalidInputError("invalid_option", f"Row {header_row} is empty, so it cannot be `header_row`.")
    if first_row and not any(cell.strip() for row in rows[first_row - 1 :] for cell in row):
        raise InvalidInputError("invalid_option", f"The file ends before row {first_row}, the `first_row`.")
    if first_row and header_row and first_row <= header_row:
        detail = "`first_row` is the first row of data, so it must come after `header_row`."
        raise InvalidInputError("invalid_option", detail)


def _find(rows: Rows, options: ReadOptions) -> Layout:
    header_row, first_row = options.header_row, options.first_row
    skipped = header_row - 1 if header_row else 0
    grid = Grid(rows[skipped:], options.marks(""), first_row - 1 - skipped if first_row else 0)
    if header_row:
        top, is_header = 0, True
    elif first_row:
        top, is_header = (grid.body, False) if header_row == 0 else _top_above_body(grid)
    else:
        top, is_header = _find_top(grid, may_have_header=header_row is None)
    header, bottom, notes = rows[skipped + grid.places[top]] if is_header else [], top, []
    if is_header and not header_row and (pair := _two_row_header(grid, top)):
        top, bottom, header = pair
        notes.append(
            Note("two_row_header", f"Joined two rows of names, as in {quote(max(header, key=len))}.")
        )
    if top and not first_row:
        above = f"{count(top, 'row')} above the table, starting with {quote(max(grid.rows[0], key=len))}"
        notes.append(
            Note("title_rows", f"Skipped {above}. Set `header_row` or `first_row` if that is wrong.")
        )
    n_above, n_units = skipped + grid.places[bottom] + is_header, 0
    if not is_header and header_row is None:
        message = "The first row holds data, so columns are named by position."
        notes.append(Note("no_header", f"{message} Set `header_row` if it is a header."))
    if first_row and bottom < grid.body:
        n_above = first_row - 1
    elif is_header and (n_units := _count_units(grid, bottom + 1)):
        n_above = skipped + grid.places[bottom + 1]
    header_row = skipped + grid.places[bottom] + 1 if is_header else 0
    return Layout(header, header_row, n_above, n_units, grid.length, bool(grid.numeric[0]), notes)


def _find_top(grid: Grid, may_have_header: bool) -> tuple[int, bool]:
    """The table's first row, and whether it is a header."""
    if not grid.numeric.any():
        return int(np.argmax(np.minimum(grid.sizes, grid.length))), may_have_header
    body = next((row for row in range(len(grid.data)) if grid.data[row : row + 3].all()), len(grid.data))
    start = _preamble_end(grid, int(np.argmax(grid.data)))
    if may_have_header and (top := _best_header(grid, start, body)) is not None:
        return top, True
    sparse = grid.has_values & ~grid.has_words & (grid.lengths == grid.length) & (not may_have_header)
    top = start + int(np.argmax((grid.wide & grid.fits | sparse)[start:]))
    return top, may_have_header and _numbers_are_names(grid, top)


def _top_above_body(grid: Grid) -> tuple[int, bool]:
    """Where `first_row` has settled the body. It may also point at a header that stands under a preamble."""
    body = grid.body
    follows = body > 0 and not grid.after_gap(body) and grid.wide[body - 1] and not grid.has_values[body - 1]
    if not grid.numeric.any():
        return (body - 1, True) if follows else (body, False)
    top = _best_header(grid, _preamble_end(grid, body), body)
    if grid.has_words[body] and not grid.has_values[body] and not (follows and top is not None):
        return body, True
    return (body, False) if top is None else (top, True)


def _preamble_end(grid: Grid, first_data: int) -> int:
    """The row after any settings, such as `Gain: 2`, and after any line that the separator does not split."""
    end, n_settings = 0, 0
    for row in range(first_data):
        first, second = [*grid.rows[row], ""][:2]
        n_settings += grid.numeric[0] and grid.words[row, 0] and grid.has_values[row] and grid.sizes[row] <= 3
        lone = grid.lengths[row] == 1 < grid.length and not grid.is_rule(row)
        keyed = first.endswith((":", "=")) and second and not second.endswith(":") and grid.sizes[row] <= 3
        ends_block = grid.after_gap(row + 1) or not grid.wide[row] or n_settings == row + 1 - end
        if lone or keyed or (n_settings > 1 and ends_block and (grid.has_values[row] or not grid.wide[row])):
            end = row + 1
    return end


def _best_header(grid: Grid, start: int, body: int) -> int | None:
    def can_head(row: int) -> bool:
        # Export details, such as a date, can look like data, but stand apart from the table or are narrower.
        above = start + np.flatnonzero(grid.data[start:row])
        return not len(above) or grid.sizes[above].max() < grid.sizes[row] or grid.after_gap(row)

    def rank(row: int) -> tuple[bool, bool, int, bool]:
        fits = grid.length - 1 <= grid.lengths[row] <= grid.length
        return not grid.has_values[row], fits, grid.sizes[row], grid.after_gap(row)

    candidates = [
        row for row in range(start, body) if grid.has_words[row] and grid.wide[row] and can_head(row)
    ]
    if not candidates:
        return None
    top = max(candidates, key=rank)
    # A row of group names can be as full as the names under it, but repeats itself.
    if top + 1 in candidates and rank(top + 1)[:3] == rank(top)[:3]:
        top += len(set(grid.rows[top])) <= len(set(grid.rows[top + 1])) / 2
    prose = grid.sizes[top] > grid.length and top + 1 < len(grid.rows) and grid.after_gap(top + 1)
    return None if prose or (grid.has_values[top] and grid.recurs(top)) else top


def _two_row_header(grid: Grid, top: int) -> tuple[int, int, list[str]] | None:
    """Its rows and its names, if the row `top` lacks or repeats names that the row beside it settles."""
    names = [name for name in grid.rows[top] if name]
    for upper in (top - 1, top):
        lower = upper + 1
        if upper < 0 or lower + 1 >= len(grid.rows) or lower == grid.body > 0 or grid.after_gap(lower):
            continue
        pair = slice(upper, lower + 1)
        if grid.has_values[pair].any() or not grid.has_words[pair].all() or not grid.used[upper, 1:].any():
            continue
        if (lower > top and grid.recurs(lower)) or grid.lengths[upper] < grid.length:
            continue
        if len(set(names)) == len(names) == grid.used[pair].any(axis=0).sum():
            continue
        joined, group, uses = [], "", Counter(grid.rows[lower])
        for above, below in zip(grid.rows[upper], grid.rows[lower], strict=True):
            group = above or (group if below and uses[below] > 1 else "")
            joined.append(" ".join(dict.fromkeys(filter(None, (group, below)))))
        if len(set(filter(None, joined))) == sum(map(bool, joined)):
            return upper, lower, joined[: grid.lengths[pair].max()]
    return None


def _numbers_are_names(grid: Grid, top: int) -> bool:
    if not grid.has_values[top]:
        return True
    if grid.recurs(top):
        return False
    names = [grid.rows[top][j] for j in np.flatnonzero(grid.numeric & grid.used[top])]
    below = grid.rows[top + 1 :]
    labels = [{row[j] for row in below} for j in np.flatnonzero(grid.used[top] & ~grid.numeric)]
    whole = all(map(str.isdecimal, names))
    if whole and any(3 * len(distinct) <= len(below) for distinct in labels):
        return True
    if not labels and any(name.startswith("-") for name in names):
        return False
    # Years, doses and wavelengths head their columns in order, and are seldom like the values under them.
    numbers = grid.numbers()[top:]
    steps, alike = np.diff(numbers[0]), _share_alike(numbers)
    ordered = len(steps) > 0 and bool((steps > 0).all() or (steps < 0).all())
    even = ordered and bool(np.allclose(steps, steps[0]))
    if len(below) > 1 and len(steps) > 1 and even and alike == 0:
        return True
    counts = whole and (labels or (even and abs(steps[0]) == 1))
    series = len(steps) > 1 and (even or (whole and ordered))
    if len(below) > 1 and alike >= 0.75 and not (counts or series):
        return False
    row = grid.places[top] + 1
    raise InvalidInputError(
        "ambiguous_header",
        f"Row {row} holds numbers, such as {quote(names[0])}, and may be data or a header. "
        f"Set `header_row` to {row} if it names the columns, or to 0 if nothing does.",
    )


def _share_alike(numbers: NDArray[np.float64]) -> float:
    """Of the first row's numbers, those that lie no further from the rest of their column than it spreads."""
    first, rest = numbers[0], numbers[1:]
    low, high = np.fmin.reduce(rest, initial=np.inf), np.fmax.reduce(rest, initial=-np.inf)
    known = np.isfinite(first) & (low <= high)
    with np.errstate(all="ignore"):
        alike = (first >= 2 * low - high) & (first <= 2 * high - low)
    return float(alike[known].mean()) if known.any() else 1.0


def _count_units(grid: Grid, first: int) -> int:
    rows = range(first, min(first + _MOST_UNIT_ROWS, len(grid.rows) - 1))
    found = (row for row in rows if not _is_units(grid, row) or (row > first and grid.after_gap(row)))
    return max(next(found, rows.stop) - first, 0)


def _is_units(grid: Grid, row: int) -> bool:
    if grid.is_rule(row):
        return True
    if grid.has_values[row] or not grid.has_words[row] or grid.recurs(row):
        return False
    # A word that also stands in for numbers further down, such as "trace", is a result.
    words = np.flatnonzero(grid.words[row] & grid.numeric)
    later = (other for other, values in zip(grid.rows[row:], grid.has_values[row:], strict=True) if values)
    if any(other[j] == grid.rows[row][j] for other in later for j in words):
        return False
    return all(map(_UNIT.fullmatch, grid.rows[row]))
