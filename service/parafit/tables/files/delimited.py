"""CSV and its dialects. Python reads the first lines to find the table, and Arrow reads the rest as text."""

import codecs
import csv
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from parafit.errors import InvalidInputError, quote
from parafit.limits import MIB, Limits
from parafit.notes import Note, count
from parafit.tables.cells import has_byte_below
from parafit.tables.files import dialect
from parafit.tables.files.body import TRAILER_ROWS, blank_rows, body_parts, find_trailer
from parafit.tables.files.layout import SAMPLE_ROWS, Layout, find_layout
from parafit.tables.files.source import Part, ReadOptions, Source, loosely, no_rows, unreadable

_LONGEST_LINE = MIB
_MOST_COMMENTS = 10_000
_TAIL_BYTES = 1 << 15
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
_COMMENT_LINE = re.compile(rb"\n[#%!/ ]")
_FRACTION = re.compile(r"\s*[-+]?\d*[.,]\d+\s*")
_NUMBER = re.compile(r"-?\d+(\.\d+)?([eE][-+]?\d+)?")
_QUOTES = "Check that every quote is closed, and that a quote inside a quoted cell is doubled."


def open_delimited(path: Path, encoding: str, options: ReadOptions, limits: Limits) -> Source:
    with path.open("rb") as file:
        encoding = "utf-8-sig" if encoding == "utf-8" and file.read(3) == codecs.BOM_UTF8 else encoding
    try:
        return _open(path, encoding, options, limits)
    except csv.Error:
        raise unreadable(f"A cell runs on for more than 128 kB. {_QUOTES}") from None


def _open(path: Path, encoding: str, options: ReadOptions, limits: Limits) -> Source:
    if source := _open_for_model(path, encoding, options, limits):
        return source
    lines, sizes = _first_lines(path, options)
    if not any(map(str.strip, lines)):
        raise no_rows()
    declared = _SEPARATOR_LINE.fullmatch(lines[0])
    if declared or lines[0].startswith("```"):
        lines[0] = "\n"
    n_comments = min(dialect.count_opening_comments(lines), (options.first_row or len(lines)) - 1)
    comments, n_skipped = lines[:n_comments], max(n_comments, lines[0] == "\n")
    separator = options.separator or (declared[1] if declared else _separator(lines, n_comments, options))
    if separator in '"\r\n\0' or not separator.isascii():
        raise unreadable(f"{quote(separator)} cannot separate cells. Set `separator`.")
    written, n_later = ["\n"] * n_skipped + lines[n_skipped:], 0
    # Arrow takes a quote after a space for text and a run of spaces for empty cells, and knows no comments.
    padded = separator == " " or re.search(re.escape(separator) + ' +"[^"\n]+"', "".join(written)) is not None
    is_comment = _later_comments(comments, written, separator)
    if padded or is_comment:
        path, n_later = _plain_copy(path, separator, n_skipped, padded, is_comment)
        lines, sizes = _first_lines(path, options, n_skipped)
    reader = csv.reader(["\n"] * n_skipped + lines[n_skipped:], delimiter=separator)
    rows, ends = [], [0]
    for row in reader:
        rows.append(row)
        ends.append(reader.line_num)
    limits.check("columns", max(map(len, rows), default=0), "Columns")
    if separator == " ":
        dialect.regroup_spaced(written, rows)
    n_comments = n_later + sum(bool(line.strip()) for line in comments)
    if named := _commented_header(comments, rows, separator, options.header_row):
        rows[named[0]], n_comments = named[1], n_comments - 1

    layout = find_layout(rows, options)
    offsets = np.cumsum([0, *sizes])[ends]
    start = int(offsets[layout.n_above])
    end, notes = _table_end(path, start, separator, layout)
    if n_comments:
        notes.append(Note("comment_lines", f"Skipped {count(n_comments, 'line')} of comments."))
    rows = rows[layout.n_above : np.searchsorted(offsets, end)]
    header, n_required = _header(rows, layout, separator, written[len(written) // 2].startswith('"'))
    body = _Body(path, start, end, separator, len(header), n_required, layout, options)
    details = {"encoding": encoding, "separator": separator, "header_row": layout.header_row}
    return Source("csv", header, body.parts, details, [*layout.notes, *notes])


def _open_for_model(path: Path, encoding: str, options: ReadOptions, limits: Limits) -> Source | None:
    """Nothing is left to find where the first line names a model's columns above even rows of numbers."""
    if not options.wanted or options.header_row is not None or options.first_row or options.separator:
        return None
    with path.open("rb") as file:
        names, first, rest = file.readline(_LONGEST_LINE), file.readline(_LONGEST_LINE), file.read(MIB // 8)
    rows = first + rest[: rest.rfind(b"\n") + 1]
    line, separator = names.decode("utf-8-sig", "replace"), "\t" if b"\t" in names else ","
    if b"\r" in names.rstrip() + first.rstrip() or line.count('"') % 2:
        return None
    if _COMMENT_LINE.search(b"\n" + names + rows) or (b'"' in rows and b' "' in rows):
        return None
    header, cells = dialect.split(line, separator), dialect.split(first.decode(errors="replace"), separator)
    even = rows.count(separator.encode()) == (len(header) - 1) * rows.count(b"\n") > 0
    if not (even and len(cells) == len(header) and all(header) and options.wanted.keys() <= set(header)):
        return None
    numbers = [cell for name, cell in zip(header, cells, strict=True) if options.wanted.get(name) == "number"]
    if not numbers or not all(map(_NUMBER.fullmatch, numbers)):
        return None
    limits.check("columns", len(header), "Columns")
    layout = Layout(header, 1, 1, 0, len(header), _NUMBER.fullmatch(cells[0]) is not None)
    end, notes = _table_end(path, len(names), separator, layout)
    body = _Body(path, len(names), end, separator, len(header), len(header), layout, options)
    return Source("csv", header, body.parts, {"encoding": encoding, "separator": separator}, notes)


def _first_lines(path: Path, options: ReadOptions, n_skipped: int = 0) -> tuple[list[str], list[int]]:
    """Enough lines to tell the dialect and layout, and the bytes that each takes."""
    lines: list[str] = []
    above, length = max(options.header_row or 0, options.first_row or 0, n_skipped), 0
    with path.open(encoding="utf-8", newline="") as file:
        while len(lines) < above + SAMPLE_ROWS and (line := file.readline(_LONGEST_LINE)):
            above += above == len(lines) < _MOST_COMMENTS and line[0] in dialect.COMMENT_MARKS
            lines.append(line)
            length += len(line)
            if len(line) == _LONGEST_LINE or length > 16 * MIB:
                raise unreadable(f"Line {len(lines)} is over 1 MB long, so the file is not a table of text.")
            if length > MIB // 8 and len(lines) >= above + 12:
                break
    if sum(line.count("\0") for line in lines) * 8 > length:
        raise unreadable("The file is not text, or is UTF-16 with no byte-order mark. Set `encoding`.")
    sizes = [len(line.encode()) for line in lines]
    return [line.removeprefix("\ufeff") for line in lines], sizes


def _separator(lines: Sequence[str], n_comments: int, options: ReadOptions) -> str:
    if [loosely(lines[0])] == list(map(loosely, options.wanted or ())) and "," not in lines[0]:
        return ";" if any("," in line and '"' not in line for line in lines) else ","
    lines = lines[max(n_comments, (options.header_row or options.first_row or 1) - 1) :] or lines
    return dialect.find_separator([line for line in lines if not dialect.COMMENT.match(line)] or lines)


def _later_comments(
    comments: Sequence[str], lines: Sequence[str], separator: str
) -> Callable[[str], bool] | None:
    """What tells a comment among the rows, if the file gives reason to expect any."""
    marks = tuple({line.lstrip()[0] for line in comments if dialect.COMMENT.match(line)})
    if len(comments) > 1 or (marks and separator == " "):
        return lambda line: line.lstrip().startswith(marks) and dialect.COMMENT.match(line) is not None

    def is_comment(line: str) -> bool:
        return dialect.COMMENT.match(line) is not None and (separator == " " or separator not in line)

    text = "".join(lines)
    return is_comment if separator in text and '"' not in text and any(map(is_comment, lines)) else None


def _plain_copy(
    path: Path, separator: str, n_skipped: int, padded: bool, is_comment: Callable[[str], bool] | None
) -> tuple[Path, int]:
    """A copy with no padding, and an empty line for each comment; and how many were among the rows."""
    plain, n_comments = path.with_suffix(".plain"), 0

    def lines() -> Iterator[str]:
        nonlocal n_comments
        for at, line in enumerate(iter(lambda: file.readline(16 * _LONGEST_LINE), "")):
            if at < n_skipped or (is_comment and is_comment(line)):
                line, n_comments = "\n", n_comments + (at >= n_skipped)
            yield line.replace("\t", " ").strip() + "\n" if separator == " " else line

    with (
        path.open(encoding="utf-8-sig", newline="") as file,
        plain.open("w", -1, "utf-8", newline="") as copy,
    ):
        if padded:
            rows = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
            csv.writer(copy, delimiter=separator).writerows(rows)
        else:
            copy.writelines(lines())
    return plain, n_comments


def _commented_header(
    comments: Sequence[str], rows: Sequence[Sequence[str]], separator: str, header_row: int | None
) -> tuple[int, list[str]] | None:
    if not comments or not (header_row is None or 0 < header_row <= len(comments)):
        return None
    found = dialect.header_in_comments(comments[:header_row], rows, separator)
    if header_row is None or (found and found[0] == header_row - 1):
        return found
    return header_row - 1, dialect.split(
        comments[header_row - 1].lstrip(dialect.COMMENT_MARKS + " "), separator
    )


def _table_end(path: Path, start: int, separator: str, layout: Layout) -> tuple[int, list[Note]]:
    """The byte at which any trailer starts."""
    size = path.stat().st_size
    with path.open("rb") as file:
        cut = file.seek(max(start, size - _TAIL_BYTES)) > start
        lines = file.read().splitlines(keepends=True)[cut:][-TRAILER_ROWS:]
    # A line with an odd number of quotes may end a cell of many lines, so it counts as data.
    rows = [
        ["0"] if line.count(b'"') % 2 else dialect.split(line.decode(errors="replace"), separator)
        for line in lines
    ]
    n_lines, notes = find_trailer(rows, layout)
    return size - sum(map(len, lines[len(lines) - n_lines :])), notes


def _header(rows: list[list[str]], layout: Layout, separator: str, quoted: bool) -> tuple[list[str], int]:
    """The header, padded to the widest of the body's rows, and how many cells a row must have."""
    body = [row for row in rows if any(map(str.strip, row))]
    header = list(layout.header) or [""] * len(body[0] if body else "")
    n_required = max((j for j, name in enumerate(header, 1) if name.strip()), default=len(header))
    longer = [row for row in body if any(map(str.strip, row[len(header) :]))]
    firsts = [row[0] for row in body if len(row) == len(header) + 1]
    # R gives its row names no cell in the header. A stray decimal comma would also add a cell to each row.
    if longer and len(set(firsts)) == len(body) and not any(map(_FRACTION.fullmatch, firsts)):
        counted = len(firsts) > 3 and firsts == [str(number) for number in range(1, len(firsts) + 1)]
        if quoted or separator != "," or (counted and any("." in cell for cell in longer[0])):
            return ["", *header], n_required + 1
    if longer:
        raise _ragged(body.index(longer[0]) + 1, len(longer[0]), len(header), separator.join(longer[0]))
    return header + [""] * (max(map(len, body), default=0) - len(header)), n_required


def _ragged(row: int | str, n_cells: int | str, expected: int | str, text: str) -> InvalidInputError:
    return InvalidInputError(
        "ragged_row",
        f"Row {row} has {n_cells} cells where the header has {expected}: {quote(text, 60)}. Put quotes round "
        "cells that hold the separator and mend rows that are cut short. If the table starts further down, "
        "set `header_row` or `first_row`; if it is split wrongly, set `separator`.",
    )


@dataclass(frozen=True)
class _Body:
    path: Path
    start: int  # in bytes
    end: int
    separator: str
    width: int
    n_required: int
    layout: Layout
    options: ReadOptions

    def parts(self) -> Iterator[Part]:
        before = 0
        for part in body_parts(self._batches(), self.layout, self.options):
            self._refuse_swallowed_rows(part, before)
            self._refuse_short_rows(part, before)
            before += len(part) - (0 if self.options.keep_rows else len(part.not_data))
            yield part

    def _batches(self) -> Iterator[pa.RecordBatch]:
        if self.start >= self.end or not self.width:
            return
        names = [str(j) for j in range(self.width)]
        block_size = min(max(4096 * self.width, MIB), 4 * MIB)
        with pa.OSFile(str(self.path)) as file:
            stream = file.get_stream(self.start, self.end - self.start)
            try:
                yield from arrow_csv.open_csv(
                    stream,
                    arrow_csv.ReadOptions(column_names=names, block_size=block_size, use_threads=False),
                    arrow_csv.ParseOptions(
                        delimiter=self.separator,
                        newlines_in_values=True,
                        pad_short_rows=True,
                        # With one column, an empty line is how a missing value is written.
                        ignore_empty_lines=self.width > 1,
                    ),
                    arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
                )
            except pa.ArrowInvalid as error:
                raise _explain(str(error)) from None

    def _refuse_short_rows(self, part: Part, before: int) -> None:
        """Nothing says which cell such a row lacks, so the others may be in the wrong columns."""
        last = part.cells[self.n_required - 1]
        if last.null_count:
            short = np.flatnonzero(np.asarray(last.is_null()) & ~blank_rows(part.cells))
            if (row := next((int(row) for row in short if row not in part.not_data), None)) is not None:
                cells = [cell for column in part.cells if (cell := column[row].as_py()) is not None]
                raise _ragged(before + row + 1, len(cells), self.n_required, self.separator.join(cells))

    def _refuse_swallowed_rows(self, part: Part, before: int) -> None:
        """A stray quote takes the rows up to the next one into its cell."""
        separator = rf"\x{ord(self.separator):02x}"
        cell = rf"[^\r\n{separator}]*"
        whole_row = rf"[\r\n]{cell}(?:{separator}{cell}){{{min(self.n_required - 1, 100)},}}[\r\n]"
        for cells in part.cells:
            if has_byte_below(cells, ord("\r") + 1):
                row = pc.index(pc.match_substring_regex(cells, whole_row), True).as_py()
                if row >= 0:
                    shown = quote(cells[row].as_py())
                    raise unreadable(
                        f"Row {before + row + 1} has a cell that holds other rows: {shown}. {_QUOTES}"
                    )


def _explain(message: str) -> InvalidInputError:
    if ragged := re.search(r"Row #(\d+): Expected (\d+) columns, got (\d+): (.*)", message):
        return _ragged(ragged[1], ragged[3], ragged[2], ragged[4])
    if "UTF8" in message:
        return unreadable("The file starts as UTF-8 but goes on in another encoding. Save it again as UTF-8.")
    return unreadable(f"A row runs on for megabytes, or never ends. {_QUOTES}")
