"""Numbers such as -999 that stand for a missing value, told by how far they lie from the others."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from parafit.errors import quote_all
from parafit.notes import Note, count

_NINES = [
    float("9" * before + "." + "9" * after)
    for before in range(1, 11)
    for after in range(5)
    if not after or before + after < 8
]
# What integer types and array formats fill their gaps with.
_FILLS = [32767, 32768, 65535, 2147483647, 2147483648, 1e20, 1e30, 1e34, 9.96921e36, 3.4028235e38]
_PLAIN = {sign * float(x) for x in [*_NINES, *_FILLS] for sign in (1, -1) if x > 100 or sign < 0}
_PLAIN |= {-999.25, -6999.0, -7999.0}
# These are often real values too, so one alone proves less.
_COMMON = {-9.0, -200.0, -1000.0, 97.0, 98.0, 99.0, 99.9, 99.99, 997.0, 998.0, 9997.0, 9998.0}
_COMMON |= {sign * float(digit * n) for digit in "678" for n in (3, 4) for sign in (1, -1)}
_CODES = {code: code for code in _PLAIN | _COMMON}
# A file of 32-bit floats holds the nearest that it can.
_CODES |= {float(np.float32(code)): code for code in _CODES if code % 1 or abs(code) >= 1e20}


def any_code(values: Iterable[float]) -> bool:
    return not _CODES.keys().isdisjoint(values)


@dataclass
class Extremes:
    """The customary codes at either end of a column, and the range of its other values."""

    counts: Counter[float] = field(default_factory=Counter)
    low: float = np.inf
    high: float = -np.inf

    def add(self, x: NDArray[np.float64]) -> None:
        while len(x):
            low, high = float(x.min()), float(x.max())
            end = low if low < 0 and low in _CODES else high if high > 0 and high in _CODES else None
            if end is None:
                self.low, self.high = min(self.low, low), max(self.high, high)
                return
            others = x[x != end]
            self.counts[_CODES[end]] += len(x) - len(others)
            x = others

    def judge(self, known: Collection[float] = ()) -> tuple[list[float], list[float]]:
        """The codes that plainly mark gaps, and those that may. `known` ones mark gaps in other columns."""
        plain, doubtful, low, high = [], [], self.low, self.high
        for code in sorted(self.counts, key=abs):
            if code in known and _lies_outside(code, low, high):
                plain.append(code)
                continue
            spreads = _distance(code, low, high)
            if spreads > self._enough(code, low) and low < high:
                plain.append(code)
            elif spreads > (2 if code in _COMMON and self.counts[code] == 1 else 0.5):
                doubtful.append(code)
            elif low <= high:
                low, high = min(low, code), max(high, code)
        return plain, doubtful

    def excludes(self, code: float) -> bool:
        """Whether the code could not be one of this column's values."""
        return code not in self.counts and _lies_outside(code, self.low, self.high)

    def _enough(self, code: float, low: float) -> float:
        """How many times the range of the other values a code must lie beyond them."""
        repeats = self.counts[code] > 1
        if code in _COMMON and not repeats:
            return 3 if code < -100 else 10
        if code < 0 <= low:
            return 0
        if code < 0 and code not in _COMMON:
            return 0.5 if repeats else 1
        return 2 if repeats else 3


def _lies_outside(code: float, low: float, high: float) -> bool:
    """Far from them as a ratio: a pressure of 999 may lie apart from others near 1,010."""
    return code < min(2 * low, 0) or code > max(2 * high, 0)


def _distance(code: float, low: float, high: float) -> float:
    if low > high or not _lies_outside(code, low, high):
        return 0
    return max(low - code, code - high) / (high - low) if low < high else np.inf


@dataclass(frozen=True)
class Codes:
    found: Mapping[str, Sequence[str]]  # by column, the codes that it holds
    entries: Sequence[str]  # for `missing_values`: each of the file's codes, for every column that it suits
    notes: Sequence[Note]


def find_codes(columns: Mapping[str, Extremes], told: Collection[str]) -> Codes:
    """Nothing is taken out of a column that was `told` to hold numbers."""
    known = {code for name, ends in columns.items() if name not in told for code in ends.judge()[0]}
    found, entries = {}, []
    taken: defaultdict[float, list[str]] = defaultdict(list)
    kept: defaultdict[float, list[str]] = defaultdict(list)
    for name, ends in columns.items():
        plain, doubtful = ends.judge(known)
        if name in told:
            plain, doubtful = [], plain + doubtful
        else:
            entries += [f"{name}={_shown(code)}" for code in [*plain, *filter(ends.excludes, sorted(known))]]
        if plain:
            found[name] = list(map(_shown, plain))
        for code in plain + doubtful:
            (taken if code in plain else kept)[code].append(name)

    def where(code: float, names: Sequence[str]) -> str:
        n_cells = count(sum(columns[name].counts[code] for name in names), "cell")
        return f"{_shown(code)} in {quote_all(names)} ({n_cells}) lies far from the other values"

    advice = "If it is real, name the column in `number_columns`; `missing_values` lists other codes."
    notes = [Note("missing_code", f"{where(*at)}, so it counts as missing. {advice}") for at in taken.items()]
    advice = "If it marks a gap, list it in `missing_values`."
    notes += [Note("extreme_value", f"{where(*at)}, and was kept. {advice}") for at in kept.items()]
    return Codes(found, entries, notes)


def _shown(code: float) -> str:
    return repr(code).removesuffix(".0")
