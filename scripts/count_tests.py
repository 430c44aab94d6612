"""Sums up a run of `meson test`: the distinct cases on each engine, what was skipped and why, and then the totals.

Usage: count_tests.py TESTLOG.json
"""

import json
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

REPORT = "--report_sink="
OTHER_CHECKS = "Other checks, each a whole program"
# By the name of Meson's test.
ENGINES = {
    "host": "Host, on the engine that ream chooses",
    "host-compiled": "Host, with every stage compiled",
    "stand-in": "CUDA stand-in, with the libraries",
    "stand-in-threads": "CUDA stand-in, a thread for each matrix",
    "stand-in-generated": "CUDA stand-in, with generated kernels",
    "gpu": "GPU",
}


def cases_in(suite: ElementTree.Element, path: str = "") -> Iterator[tuple[str, str]]:
    """The full name and the verdict of each case of a Boost.Test report."""
    for child in suite:
        name, result = f"{path}/{child.get('name')}", child.get("result", "")
        if child.tag == "TestSuite":
            yield from cases_in(child, name)
        else:
            yield name, result if result in ("passed", "skipped") else "failed"


def count_listed(program: str) -> int:
    """The leaves of the tree that Boost.Test prints by indentation."""
    listing = subprocess.run([program, "--list_content"], capture_output=True, text=True, check=True).stderr
    depths = [len(line) - len(line.lstrip()) for line in listing.splitlines()]
    return sum(below <= depth for depth, below in zip(depths, [*depths[1:], 0], strict=True))


def verdicts_of(report: Path, program_failed: bool) -> dict[str, str]:
    try:
        verdicts = dict(cases_in(ElementTree.parse(report).getroot()))
    except (OSError, ElementTree.ParseError):  # The program died before it wrote its report.
        verdicts = {}
    if not verdicts or (program_failed and "failed" not in verdicts.values()):
        verdicts[f"the program of {report.name}"] = "failed"
    return verdicts


def text_of(counts: Counter[str]) -> str:
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in ("passed", "failed", "skipped"))


def main() -> int:
    rows: dict[str, Counter[str]] = {title: Counter() for title in (*ENGINES.values(), OTHER_CHECKS)}
    distinct: set[str] = set()
    skips: list[str] = []
    for test in map(json.loads, Path(sys.argv[1]).read_text().splitlines()):
        name, command = test["name"], test["command"]
        verdict = {"OK": "passed", "SKIP": "skipped"}.get(test["result"], "failed")
        report = next((Path(word.removeprefix(REPORT)) for word in command if word.startswith(REPORT)), None)
        row = rows.setdefault(ENGINES.get(name, name if report else OTHER_CHECKS), Counter())
        if verdict == "skipped":
            count = count_listed(command[0]) if report else 1
            row["skipped"] += count
            what = f"{count} cases" if report else "the whole program, counted as 1"
            skips.append(f"Skipped {name}, {what}: {test['stdout'].splitlines()[-1]}")
        elif report:
            verdicts = verdicts_of(report, verdict == "failed")
            row.update(verdicts.values())
            distinct |= verdicts.keys()
        else:
            row[verdict] += 1

    print("Distinct cases on each engine:")
    print(*(f"  {title:42}{text_of(row)}" for title, row in rows.items() if row), *skips, sep="\n")
    print(f"The engines ran {len(distinct)} distinct cases between them. The totals count a case once on each engine:")
    total = sum(rows.values(), Counter[str]())
    print(text_of(total))
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
