"""`make bench ARGS="core serving"`: prints a Markdown table for each suite named, or for all."""

import json
import secrets
from argparse import ArgumentParser
from dataclasses import asdict

from threadpoolctl import threadpool_limits

from benchmarks import client, core, footprint, interfaces, mass, quality, serving, studies
from benchmarks.timing import HEADER, SAVED, Job, measure

COMPARISONS = {
    "core": core.targets,
    "shapes": core.shapes,
    "mass": mass.results,
    "stored": interfaces.stored,
    "sources": interfaces.sources,
    "serving": serving.results,
    "client": client.results,
    "studies": studies.jobs,
}
REPORTS = {
    "quality": quality.report,
    "million": studies.on_a_million_rows,
    "footprint": footprint.requests,
    "large-file": footprint.large_file,
}


def report(suite, seed):
    for line in REPORTS[suite](seed):
        print(line, flush=True)
        yield line


def compare(suite, seed, only):
    print(HEADER)
    for item in COMPARISONS[suite](seed):
        if not isinstance(item, Job) or only in item.name:
            result = measure(item) if isinstance(item, Job) else item
            print(result.row(), flush=True)
            yield asdict(result)


def main():
    suites = [*COMPARISONS, *REPORTS]
    parser = ArgumentParser(description="Time Parafit beside its peers.")
    parser.add_argument("suites", nargs="*", metavar="suite", help=", ".join(suites))
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="draws the fresh shapes")
    parser.add_argument("--only", default="", help="run just the jobs whose name has this text")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(suites):
        parser.error(f"there is no suite {unknown.pop()}")
    print(f"Seed {arguments.seed}")
    # As in the service. Peers get their threads back while they run.
    threadpool_limits(1)
    for suite in arguments.suites or suites:
        print(f"\n### {suite}\n", flush=True)
        if suite in REPORTS:
            results = list(report(suite, arguments.seed))
        else:
            results = list(compare(suite, arguments.seed, arguments.only))
        if not arguments.only:
            SAVED.mkdir(parents=True, exist_ok=True)
            (SAVED / f"{suite}.json").write_text(json.dumps(results))


if __name__ == "__main__":
    main()
