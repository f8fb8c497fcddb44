"""Reading one sheet of a workbook with calamine.

Calamine allocates the whole rectangle round a sheet's values, and ends the process if it cannot. Where that
size cannot be checked first, this module runs as a process of its own, with a limit on its memory.
"""

import pickle
import resource
import sys
from contextlib import suppress
from typing import Any, NamedTuple

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

Range = tuple[tuple[int, int], tuple[int, int]]  # its first and last cell, each as a row and a column


class Sheet(NamedTuple):
    names: list[str]  # of those that could have been read
    name: str | None  # None if the workbook has no such sheet
    start: tuple[int, int] | None
    rows: list[list[Any]]
    merged: list[Range]


def read_sheet(path: str, name: str | None, has_merged: bool) -> Sheet:
    with open(path, "rb") as file, CalamineWorkbook.from_filelike(file) as workbook:

        def load(name: str) -> CalamineSheet:
            return workbook.get_sheet_by_name(name, load_merged_cells=has_merged)

        sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        names = [s.name for s in sheets if name is not None or s.visible == SheetVisibleEnum.Visible]
        if name is None and len(names) > 1:
            # A cover or a page of notes often comes first, and is much smaller than the data.
            sizes = {sheet.name: sheet.height * sheet.width for sheet in map(load, names)}
            name = next(name for name, size in sizes.items() if 4 * size >= max(sizes.values()))
        name = names[0] if name is None and names else name
        if name is None or name not in names:
            return Sheet(names, None, None, [], [])
        sheet = load(name)
        rows: list[Any] = sheet.to_python(preserve_errors=True, empty_as_none=True)
        return Sheet(
            names, name, sheet.start, list(map(_plain, rows)), sheet.merged_cell_ranges if has_merged else []
        )


def _plain(cells: list[Any]) -> list[Any]:
    """With an error, such as #DIV/0!, as its text."""
    if CellError not in set(map(type, cells)):
        return cells
    return [cell.value if isinstance(cell, CellError) else cell for cell in cells]


if __name__ == "__main__":
    arguments, most_bytes, most_seconds = pickle.load(sys.stdin.buffer)
    limits = {resource.RLIMIT_AS: most_bytes, resource.RLIMIT_CPU: most_seconds, resource.RLIMIT_CORE: 0}
    for limit, amount in limits.items():
        with suppress(ValueError):  # a lower limit is already set
            resource.setrlimit(limit, (amount, amount))
    pickle.dump(tuple(read_sheet(*arguments)), sys.stdout.buffer)
