"""Colours that colour-blind readers can tell apart, each with a marker and a dash of its own."""

from typing import Any, NamedTuple

INK = "#222222"
MUTED = "#5f6670"
FAINT = "#b4b9c0"


class Style(NamedTuple):
    color: str
    marker: str
    dash: Any


# Okabe and Ito's palette without its yellow, which is faint on white, and then darker tones.
STYLES = [
    Style("#0072b2", "o", "-"),
    Style("#d55e00", "s", (0, (5, 1.5))),
    Style("#009e73", "^", (0, (4, 1.2, 1, 1.2))),
    Style("#cc79a7", "D", (0, (1, 1))),
    Style("#e69f00", "v", "-"),
    Style("#56b4e9", "P", (0, (5, 1.5))),
    Style("#332288", "X", (0, (4, 1.2, 1, 1.2))),
    Style("#999933", "<", (0, (1, 1))),
    Style("#882255", ">", "-"),
    Style("#117733", "p", (0, (5, 1.5))),
    Style("#000000", "*", (0, (4, 1.2, 1, 1.2))),
    Style("#8c510a", "d", (0, (1, 1))),
]
BLUE, ORANGE, GREEN = STYLES[:3]
OTHERS = Style(FAINT, ".", "-")

SETTINGS: dict[Any, Any] = {
    "font.size": 11,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "text.color": INK,
    "text.hinting": "no_hinting",  # so that text is as wide as it was measured
    "text.parse_math": False,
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
    "grid.color": "#eceef0",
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
