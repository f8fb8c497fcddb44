"""`python -m benchmarks.publish` writes the last results of `make bench` into docs/performance.md."""

import json
import re
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from benchmarks.timing import HEADER, SAVED, Result, duration

PAGE = Path("docs/performance.md")
SUITES = {
    "core": "The core, large inputs",
    "shapes": "The core, other shapes",
    "mass": "Leave-one-out, beside R",
    "stored": "Stored data sets",
    "sources": "Requests, by source and format",
    "serving": "Serving on one core",
    "client": "From a data frame and back",
    "studies": "Studies",
}
BY_SHAPE = ("shapes", "sources")
STYLES = {True: ("meets its target", "#0072B2", "o"), False: ("misses it", "#D55E00", "X")}


def saved(suite):
    items = json.loads((SAVED / f"{suite}.json").read_text())
    return [Result(**fields) for fields in items] if suite in SUITES else items


def table(suites):
    """Of the suites named in one of the page's marks."""
    items = [item for suite in suites for item in saved(suite)]
    if suites[0] not in SUITES:
        return items
    return by_shape(items) if suites[0] in BY_SHAPE else [HEADER, *map(Result.row, items)]


def by_shape(results):
    cells = {}
    for result in results:
        ratio = f"{result.ratio:.2g}×"
        shown = f"{duration(result.ours)}, {ratio if result.met else f'**{ratio}**'}"
        cells[tuple(result.job.split("; "))] = shown
    jobs, shapes = (list(dict.fromkeys(names)) for names in zip(*cells, strict=True))
    rows = [[job, *(cells.get((job, shape), "") for shape in shapes)] for job in jobs]
    return [
        "| " + " | ".join(row) + " |" for row in (["job", *shapes], ["---", *["--:"] * len(shapes)], *rows)
    ]


def draw():
    figure = Figure((8, 3.6), layout="constrained")
    axes = figure.subplots()
    for met, (label, colour, marker) in STYLES.items():
        dots = [
            (result.ratio, row + (place % 5 - 2) * 0.11)
            for row, suite in enumerate(SUITES)
            for place, result in enumerate(saved(suite))
            if result.met == met
        ]
        axes.scatter([x for x, _ in dots], [y for _, y in dots], 24, colour, marker=marker, label=label)
    axes.axvline(1, color="0.3", linewidth=1)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.set_yticks(range(len(SUITES)), SUITES.values())
    axes.invert_yaxis()
    axes.set_xlabel("The fastest peer's time over Parafit's, a mark per job")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="x", color="0.9")
    axes.set_axisbelow(True)
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    return figure


if __name__ == "__main__":
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "parafit"}):
        draw().savefig(PAGE.with_suffix(".svg"), metadata={"Date": None, "Creator": None})
    marked_table = re.compile(r"<!-- ([a-z -]+) -->\n(\n(\|.*\n)+)?")
    PAGE.write_text(
        marked_table.sub(
            lambda m: f"<!-- {m[1]} -->\n\n" + "\n".join(table(m[1].split())) + "\n", PAGE.read_text()
        )
    )
