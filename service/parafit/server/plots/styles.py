"""Colours that colour-blind readers can tell apart, each with a marker and a dash of its own."""

from typing import Any, Literal, NamedTuple

Theme = Literal["light", "dark"]

# Each colour as (light, dark). Drawing code refers to one by its place in matplotlib's colour cycle, as in
# "C3", which is looked up as the plot is rendered.
_COLORS = [
    # Okabe and Ito's palette without its yellow, which is faint on white, and then further tones.
    ("#0072b2", "#4aa8e8"),
    ("#d55e00", "#f5823a"),
    ("#009e73", "#2fc79b"),
    ("#cc79a7", "#e394c0"),
    ("#e69f00", "#f0c040"),
    ("#56b4e9", "#b0e0fa"),
    ("#332288", "#9d8cf5"),
    ("#999933", "#b8b84d"),
    ("#882255", "#e0567f"),
    ("#117733", "#8fdc7a"),
    ("#000000", "#ffffff"),
    ("#8c510a", "#c79a62"),
    # INK, MUTED, FAINT, _GRID and PAPER
    ("#222222", "#e6eaee"),
    ("#5f6670", "#a3adb7"),
    ("#b4b9c0", "#5d6873"),
    ("#eceef0", "#2b343d"),
    ("#ffffff", "#1b2229"),
]
INK, MUTED, FAINT, _GRID, PAPER = (f"C{place}" for place in range(12, 17))
PALETTES: dict[Theme, list[str]] = {
    "light": [light for light, _ in _COLORS],
    "dark": [dark for _, dark in _COLORS],
}


class Style(NamedTuple):
    color: str
    marker: str
    dash: Any


_DASHES = ["-", (0, (5, 1.5)), (0, (4, 1.2, 1, 1.2)), (0, (1, 1))]
STYLES = [Style(f"C{place}", marker, _DASHES[place % 4]) for place, marker in enumerate("os^DvPX<>p*d")]
BLUE, ORANGE, GREEN = STYLES[:3]
OTHERS = Style(FAINT, ".", "-")

SETTINGS: dict[Any, Any] = {
    "font.size": 11,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "text.color": INK,
    "text.hinting": "no_hinting",  # so that text is as wide as it was measured
    "text.parse_math": False,
    "figure.facecolor": PAPER,
    "axes.facecolor": PAPER,
    "axes.edgecolor": FAINT,
    "axes.labelcolor": INK,
    "axes.titlesize": 11,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-20, 20),
    "grid.color": _GRID,
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "xtick.labelsize": 10,
    "ytick.labelsize": 10,
    "lines.linewidth": 1.8,
    "lines.markersize": 5.5,
    # Text stays text, which the viewer draws with its own fonts, in any script.
    "svg.fonttype": "none",
    "svg.hashsalt": "parafit",
}


def dots(n_points: int, color: str = MUTED, marker: str = "o") -> dict[str, Any]:
    """Arguments of `plot` for one of `n_points` rows: the more there are, the smaller and fainter."""
    size, alpha = (5.5, 0.8) if n_points <= 60 else (4.5, 0.6) if n_points <= 500 else (3.2, 0.45)
    return {"ls": "", "marker": marker, "ms": size, "mew": 0, "color": color, "alpha": alpha}
