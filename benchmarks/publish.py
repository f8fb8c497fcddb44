"""`python -m benchmarks.publish` writes the last results of `make bench` into docs/performance.md.

Each table there follows a comment that names its suite, and stays as it is if that suite has no results.
"""

import json
import re
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from benchmarks.running import SAVED
from benchmarks.timing import HEADER, Result, duration

PAGE = Path("docs/performance.md")
SUITES = {
    "core": "In process, large inputs",
    "shapes": "In process, other shapes",
    "features": "Text, gaps, transforms and mixtures",
    "catboost": "The default search, beside CatBoost",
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
    path = SAVED / f"{suite}.json"
    items = json.loads(path.read_text()) if path.exists() else []
    return [Result(**fields) for fields in items] if suite in SUITES else items


def table(marked):
    suite = marked[1]
    if not (lines := saved(suite)):
        print(f"{suite} has no results, so its table stays as it is.")
        return marked[0]
    if suite in SUITES:
        lines = by_shape(lines) if suite in BY_SHAPE else [HEADER, *map(Result.row, lines)]
    return f"<!-- {suite} -->\n\n" + "\n".join(lines) + "\n"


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


def draw(suites):
    figure = Figure((8, 3.6), layout="constrained")
    axes = figure.subplots()
    for met, (label, colour, marker) in STYLES.items():
        dots = [
            (result.ratio, row + (place % 5 - 2) * 0.11)
            for row, suite in enumerate(suites)
            for place, result in enumerate(saved(suite))
            if result.met == met
        ]
        axes.scatter([x for x, _ in dots], [y for _, y in dots], 24, colour, marker=marker, label=label)
    axes.axvline(1, color="0.3", linewidth=1)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.set_yticks(range(len(suites)), [SUITES[suite] for suite in suites])
    axes.invert_yaxis()
    axes.set_xlabel("The fastest peer's time over Parafit's, a mark per job")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="x", color="0.9")
    axes.set_axisbelow(True)
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    return figure


if __name__ == "__main__":
    if timed_suites := list(filter(saved, SUITES)):
        with rc_context({"svg.fonttype": "none", "svg.hashsalt": "parafit"}):
            draw(timed_suites).savefig(PAGE.with_suffix(".svg"), metadata={"Date": None, "Creator": None})
    PAGE.write_text(re.sub(r"<!-- ([a-z-]+) -->\n(\n(\|.*\n)+)?", table, PAGE.read_text()))
