"""Which columns of a table are features, and of what type."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from parafit.errors import InvalidInputError, quote, quote_all
from parafit.limits import Limits
from parafit.notes import Note, count
from parafit.tables.arrays import Feature, find_columns
from parafit.tables.levels import Spellings, count_values
from parafit.tables.table import Column, Table

_MOST_NAMED = 20
_NUMBER = re.compile(r"\s*[-+]?[\d.,]+([eE][-+]?\d+)?\s*")


def named_features(
    table: Table, names: Sequence[str], categorical: Collection[str], limits: Limits
) -> tuple[list[Feature], list[Note]]:
    if strangers := [name for name in categorical if name not in names]:
        detail = f"data.categorical names {quote_all(strangers)}, which is not among the features."
        raise InvalidInputError("unknown_column", detail)
    columns = find_columns(table, names)
    wanted = [column.name for column in columns if _is_category(table, column, categorical)]
    counts = count_values(table, wanted, limits.levels)
    for name, tally in counts.items():
        if name not in categorical and tally and _mostly_once(tally) and all(map(_NUMBER.fullmatch, tally)):
            raise InvalidInputError(
                "invalid_cell",
                f"{quote(name)} holds numbers as text, such as {quote(next(iter(tally)))}. Send them as "
                "numbers, or name the column in data.categorical if they are codes.",
            )
    return _features(columns, counts, limits)


def default_features(
    table: Table,
    taken: Collection[str],
    categorical: Collection[str],
    limits: Limits,
    keeps_gaps: bool,
    text: bool,
) -> tuple[list[Feature], list[Note]]:
    """Numbers, booleans and, with `text`, categories. With none, a lone date or a lone count of the rows."""
    n_rows, others = sum(table.part_sizes), [column for column in table.columns if column.name not in taken]
    if clash := [column.name for column in find_columns(table, categorical) if column.name in taken]:
        raise InvalidInputError(
            "unknown_column", f"data.categorical names {quote_all(clash)}, which is not a feature."
        )
    reasons = {
        column.name: reason
        for column in others
        if column.name not in categorical and (reason := _why_not(column, n_rows, keeps_gaps, text))
    }
    wanted = [c.name for c in others if c.name not in reasons and _is_category(table, c, categorical)]
    counts = count_values(table, wanted, limits.levels)
    for name, tally in counts.items():
        if name in categorical:
            continue
        if tally is None or _mostly_once(tally):
            reasons[name] = "free text or names, as most values occur once"
        elif len(tally) == 1 and (tally.total() == n_rows or not keeps_gaps):
            reasons[name] = "has only one value"
    chosen = [column for column in others if column.name not in reasons]
    if not any(column.type == "number" for column in chosen):
        usable = [column for column in others if not column.fault and 2 * column.n_missing <= n_rows]
        lone = [c for c in usable if c.type == "date"] or [
            c for c in usable if c.type == "number" and not chosen
        ]
        chosen = [c for c in others if c in chosen or lone == [c]]
    if not chosen:
        if faulty := [column.name for column in others if column.fault]:
            find_columns(table, faulty)
        raise InvalidInputError(
            "no_features",
            "No column is plainly a feature. Name the columns to use in data.features. "
            f"The others are: {_listed(reasons) or 'none'}.",
        )
    features, notes = _features(chosen, counts, limits)
    names = {column.name for column in chosen}
    if left_out := {c.name: reasons[c.name] for c in others if c.name not in names}:
        message = f"Left out of the features: {_listed(left_out)}. Set data.features to choose your own."
        faults = [column.fault for column in others if column.fault]
        notes.insert(0, Note("columns_left_out", " ".join([message, *faults[:1]])))
    return features, notes


def with_new_levels(table: Table, features: Sequence[Feature], limits: Limits) -> list[Feature]:
    """A model's features, with the levels that only this table has after their own."""
    counts = count_values(table, [f.name for f in features if f.type == "category"], limits.levels)
    return [
        replace(f, levels=_spellings(f.name, counts[f.name], limits, f.levels).levels)
        if f.name in counts
        else f
        for f in features
    ]


def _mostly_once(tally: Mapping[str, int]) -> bool:
    return 2 * sum(n for n in tally.values() if n > 1) < sum(tally.values())


def _is_category(table: Table, column: Column, categorical: Collection[str]) -> bool:
    return column.name in categorical or (column.type == "text" and column.n_missing < sum(table.part_sizes))


def _why_not(column: Column, n_rows: int, keeps_gaps: bool, text: bool) -> str | None:
    if column.fault:
        return "has a cell that cannot be read"
    if column.n_missing == n_rows:
        return "empty"
    if column.identifier:
        return "counts or identifies the rows"
    if column.type == "date" or (column.type != "number" and not text):
        return column.type
    return "mostly empty" if 2 * column.n_missing > n_rows and not keeps_gaps else None


def _features(
    columns: Sequence[Column], counts: Mapping[str, Mapping[str, int] | None], limits: Limits
) -> tuple[list[Feature], list[Note]]:
    spellings = {c.name: _spellings(c.name, counts[c.name], limits) for c in columns if c.name in counts}
    features = [
        Feature(column.name, "category", spellings[column.name].levels)
        if column.name in spellings
        else Feature(column.name, "number" if column.type == "text" else column.type)
        for column in columns
    ]
    return features, list(_spelling_notes(spellings))


def _spellings(
    name: str, counts: Mapping[str, int] | None, limits: Limits, known: Sequence[str] = ()
) -> Spellings:
    spellings = Spellings.of(counts or {}, known)
    n_levels = limits.levels + 1 if counts is None else len(spellings.levels)
    remedy = "It looks like free text or an identifier. Leave it out."
    limits.check("levels", n_levels, f"Different values of {quote(name)}", remedy)
    limits.check(
        "label_length",
        max(map(len, spellings.levels), default=0),
        f"Characters in a value of {quote(name)}",
        remedy,
    )
    return spellings


def _spelling_notes(spellings: Mapping[str, Spellings]) -> Iterator[Note]:
    merged = [
        f"{quote(slip)} as {quote(level)} in {quote(name)}"
        for name, found in spellings.items()
        for slip, level in found.merged.items()
    ]
    if merged:
        yield Note(
            "levels_merged", f"Read rare spellings as the usual ones: {', '.join(merged[:_MOST_NAMED])}."
        )
    alike = [
        f"{quote(a)} and {quote(b)} in {quote(name)}"
        for name, found in spellings.items()
        for a, b in found.alike
    ]
    if alike:
        message = f"Kept apart, as both spellings are common: {', '.join(alike[:_MOST_NAMED])}."
        yield Note("levels_alike", f"{message} If they mean the same, spell them alike.")


def _listed(reasons: Mapping[str, str]) -> str:
    listed = ", ".join(f"{quote(name)} ({reason})" for name, reason in list(reasons.items())[:_MOST_NAMED])
    return listed + (
        f" and {count(len(reasons) - _MOST_NAMED, 'more column')}" if len(reasons) > _MOST_NAMED else ""
    )
