"""Totals a run of `meson test`: each Boost.Test case counts once, and so does each other check."""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

REPORT = "--report_sink="


def cases_run(report: Path) -> Counter[str]:
    try:
        results = [case.get("result") for case in ElementTree.parse(report).iter("TestCase")]
    except (OSError, ElementTree.ParseError):  # The program died before it wrote its report.
        return Counter()
    return Counter(result if result in ("passed", "skipped") else "failed" for result in results)


def cases_listed(program: str) -> int:
    """The leaves of the tree that Boost.Test prints by indentation."""
    listing = subprocess.run([program, "--list_content"], capture_output=True, text=True, check=True).stderr
    depths = [len(line) - len(line.lstrip()) for line in listing.splitlines()]
    return sum(below <= depth for depth, below in zip(depths, [*depths[1:], 0], strict=True))


def count(command: list[str], result: str) -> Counter[str]:
    verdict = {"OK": "passed", "SKIP": "skipped"}.get(result, "failed")
    report = next((Path(word.removeprefix(REPORT)) for word in command if word.startswith(REPORT)), None)
    if report is None:
        return Counter([verdict])
    if verdict == "skipped":
        return Counter(skipped=cases_listed(command[0]))
    counts = cases_run(report)
    if not counts or (verdict == "failed" and not counts["failed"]):
        counts["failed"] += 1
    return counts


def text_of(counts: Counter[str]) -> str:
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in ("passed", "failed", "skipped"))


def main() -> int:
    total: Counter[str] = Counter()
    for line in Path(sys.argv[1]).read_text().splitlines():
        test = json.loads(line)
        counts = count(test["command"], test["result"])
        total += counts
        if test["result"] == "SKIP":
            print(f"{test['name']}: {counts['skipped']} left out: {test['stdout'].splitlines()[-1]}")
        elif counts.total() > 1:
            print(f"{test['name']}: {counts['passed']} of {counts.total()} cases pass")
    print(text_of(total))
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
