"""Prints the line coverage of include/, by folder, from builds with -Db_coverage=true whose tests have run.

Usage: coverage.py [--missed] BUILD_FOLDER...

A line counts if any of the builds compiled it, and is covered if any ran it. For Clang, set GCOV="llvm-cov gcov".
"""

import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

RECORD = re.compile(r"^ *(?:-: *0:Source:(.*)|(?:[#=]{5}|(\d+)\*?): *(\d+):)", re.MULTILINE)
HEADER = re.compile(r"include/((?:ream|detail)/.*)")


def measure(builds: list[Path]) -> dict[str, dict[int, bool]]:
    """For each header, whether each line ran."""
    ran: dict[str, dict[int, bool]] = defaultdict(dict)
    gcov = shlex.split(os.environ.get("GCOV", "gcov"))
    for build in builds:
        for notes in build.rglob("*.gcno"):
            listing = subprocess.run([*gcov, "--stdout", notes], cwd=build, capture_output=True, check=True).stdout
            lines: dict[int, bool] = {}
            for source, count, number in RECORD.findall(listing.decode(errors="replace")):
                if source:
                    header = HEADER.search(os.path.normpath(source))
                    lines = ran[header[1]] if header else {}
                else:
                    lines[int(number)] = lines.get(int(number), False) or bool(count)
    return ran


if __name__ == "__main__":
    folders: dict[str, list[bool]] = defaultdict(list)
    for name, lines in sorted(measure([Path(a).resolve() for a in sys.argv[1:] if a != "--missed"]).items()):
        folders[str(Path(name).parent)] += lines.values()
        if "--missed" in sys.argv and not all(lines.values()):
            print(f"{name}:", *sorted(number for number in lines if not lines[number]))
    folders["all"] = [flag for flags in folders.values() for flag in flags]
    for folder, flags in folders.items():
        print(f"{folder:20} {sum(flags):5} of {len(flags):5} lines, {sum(flags) / max(len(flags), 1):.1%}")
