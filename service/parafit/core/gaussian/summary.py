"""What a classifier keeps of its rows: per class, the weight, the mean and the centred scatter."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from parafit.core.features.encoder import Recoding
from parafit.core.linalg.double_double import two_sum
from parafit.core.rows import Block, column_ranges
from parafit.core.types import Floats, Ints

_SHORT_ROW = 8  # NumPy's loops along shorter rows than this cost more than they do


class Detail(IntEnum):
    """How much of the scatter is kept. Each level serves the ones below it."""

    DIAGONAL = 0
    POOLED = 1
    FULL = 2

    def matrices(self, n_classes: int) -> int:
        return (0, 1, n_classes)[self]

    def cells(self, n_classes: int, d: int) -> int:
        return 3 * n_classes * d + self.matrices(n_classes) * d * d


@dataclass(frozen=True)
class Summary:
    """K classes, or components of classes, in d columns. One without rows has zeros."""

    detail: Detail
    counts: Ints  # (K,) rows
    weights: Floats  # (K,) Σ w
    means: Floats  # (K, d)
    residues: Floats  # (K, d) what rounding took from the means; merging needs it under a large offset
    squares: Floats  # (K, d) Σ w (x - mean)²
    scatters: Floats  # (K, d, d) Σ w (x - mean)(x - mean)ᵀ; their sum (1, d, d) if pooled; else (0, d, d)
    low: Floats  # (d,)
    high: Floats  # (d,)
    log_jacobian: Floats  # (d,) Σ w log |dx'/dx|, where the rows were transformed first

    def keeping(self, detail: Detail) -> "Summary":
        if detail == self.detail:
            return self
        pooled = self.scatters.sum(axis=0, keepdims=True)
        return replace(self, detail=detail, scatters=pooled[: int(detail)])

    def of_classes(self, sources: Ints) -> "Summary":
        """Class k is the old class `sources[k]`, or has no rows where that is -1."""
        names = ["counts", "weights", "means", "residues", "squares"]
        names += ["scatters"] * (self.detail == Detail.FULL)
        return replace(self, **{name: _taken(getattr(self, name), sources, 0) for name in names})  # type: ignore[arg-type]

    def of_columns(self, sources: Ints) -> "Summary":
        """Column j is the old column `sources[j]`, or all zero where that is -1."""
        names = ["means", "residues", "squares", "low", "high", "log_jacobian"]
        taken = {name: _taken(getattr(self, name), sources, -1) for name in names}
        return replace(self, scatters=_taken(_taken(self.scatters, sources, 1), sources, 2), **taken)  # type: ignore[arg-type]

    def recoded(self, recoding: Recoding, width: int) -> "Summary":
        """Of the same rows under a new encoder: a filled number x becomes x + δ × its gap indicator."""
        sources = np.full(width, -1)
        sources[recoding.places] = np.arange(len(recoding.places))
        new = self.of_columns(sources)
        numbers, gaps, moves = recoding.numbers, recoding.gaps, recoding.new_fills - recoding.old_fills
        lacking = new.means[:, gaps]
        with_gap = new.weights[:, None] * lacking * (recoding.old_fills - new.means[:, numbers])
        new.squares[:, numbers] += 2 * moves * with_gap + moves**2 * new.squares[:, gaps]
        new.means[:, numbers] += moves * lacking
        if len(new.scatters):
            new.scatters[:, numbers] += moves[:, None] * new.scatters[:, gaps]
            new.scatters[:, :, numbers] += moves * new.scatters[:, :, gaps]
        return replace(new, squares=np.maximum(new.squares, 0))


def _taken(values: Floats, sources: Ints, axis: int) -> Floats:
    taken = values.take(sources, axis=axis)
    np.moveaxis(taken, axis, 0)[sources < 0] = 0
    return taken


def summarise(block: Block, n_classes: int, detail: Detail) -> Summary:
    return _summarise(_contiguous(block), _sorted_by(block.y, n_classes), n_classes, detail)


def summarise_cells(
    block: Block, cells: Ints, n_cells: int, n_classes: int, detail: Detail
) -> list[Summary | None]:
    """A summary of the rows in each cell, or None where there are none."""
    block = _contiguous(block)
    order = _sorted_by(cells.astype(np.intp) * n_classes + block.y, n_cells * n_classes)
    pieces = np.split(order, np.cumsum(np.bincount(cells, minlength=n_cells))[:-1])
    return [_summarise(block, piece, n_classes, detail) if len(piece) else None for piece in pieces]


@np.errstate(all="ignore")
def merge(a: Summary, b: Summary) -> Summary:
    """The summary of both sets of rows: W = Wa + Wb + (wa wb / w) δδᵀ, where δ joins the two means."""
    weights = a.weights + b.weights
    share = np.minimum(a.weights, b.weights) / np.where(weights > 0, weights, 1)
    gap = (b.means - a.means) + (b.residues - a.residues)
    # Stepping from the heavier mean keeps its digits, however far off the lighter one is.
    from_a = (a.weights >= b.weights)[:, None]
    step = np.where(from_a, a.residues + share[:, None] * gap, b.residues - share[:, None] * gap)
    means, residues = two_sum(np.where(from_a, a.means, b.means), step)
    gap *= np.sqrt(share * np.maximum(a.weights, b.weights))[:, None]
    scatters = _products(gap, a.detail)
    scatters += a.scatters
    scatters += b.scatters
    return Summary(
        a.detail,
        a.counts + b.counts,
        weights,
        means,
        residues,
        a.squares + b.squares + gap * gap,
        scatters,
        np.minimum(a.low, b.low),
        np.maximum(a.high, b.high),
        a.log_jacobian + b.log_jacobian,
    )


@np.errstate(all="ignore")
def _summarise(block: Block, order: Ints, n_classes: int, detail: Detail) -> Summary:
    """Of the rows `order`, which are sorted by class."""
    d = block.x.shape[1]
    counts = np.bincount(block.y.take(order), minlength=n_classes)
    z = block.x.take(order, axis=0) if block.x.flags.c_contiguous else block.x.T.take(order, axis=1).T
    low, high = column_ranges(z)
    w = np.ones(len(z)) if block.weights is None else block.weights.take(order)
    weights, ends = np.zeros(n_classes), np.cumsum(counts)
    rough, corrections, squares = np.zeros((3, n_classes, d))
    scatters = np.zeros((detail.matrices(n_classes), d, d))
    for k in np.flatnonzero(counts).tolist():
        members = slice(ends[k] - counts[k], ends[k])
        centred, own = z[members], w[members]
        weights[k] = own.sum()
        shares = own / weights[k]
        rough[k] = shares @ centred
        centred -= rough[k]
        corrections[k] = shares @ centred  # what rounding took from the mean
        if block.weights is not None:
            centred *= np.sqrt(own)[:, None]
        if detail == Detail.FULL:
            scatters[k] = centred.T @ centred
            squares[k] = scatters[k].diagonal()
        else:
            squares[k] = np.einsum("nd,nd->d", centred, centred)
    if detail == Detail.POOLED:
        scatters[0] = z.T @ z
    excess = corrections * np.sqrt(weights)[:, None]
    scatters -= _products(excess, detail)
    squares = np.maximum(squares - excess * excess, 0)
    means, residues = two_sum(rough, corrections)
    return Summary(detail, counts, weights, means, residues, squares, scatters, low, high, np.zeros(d))


def _products(vectors: Floats, detail: Detail) -> Floats:
    """v vᵀ of a vector for each class (K, d), in the shape of `Summary.scatters`."""
    d = vectors.shape[1]
    if detail == Detail.DIAGONAL:
        return np.zeros((0, d, d))
    return (vectors.T @ vectors)[None] if detail == Detail.POOLED else vectors[:, :, None] * vectors[:, None]


def _sorted_by(keys: Ints, n_keys: int) -> Ints:
    # Narrow integers sort by radix.
    return np.argsort(keys.astype(np.min_scalar_type(n_keys)), kind="stable")


def _contiguous(block: Block) -> Block:
    by_rows = block.x.shape[1] >= _SHORT_ROW and block.x.strides[0] >= block.x.strides[1]
    return replace(block, x=np.asarray(block.x, order="C" if by_rows else "F"))
