"""Runs clang-tidy on Meson's unity builds, in which each target is one unit. Usage: tidy.py BUILD_FOLDER...

A source that several targets build is checked once, on the host if it runs there. The kernels, which bring in the back
ends, are checked for both.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent


class Unit(NamedTuple):
    build: Path
    file: str
    flags: list[str]
    sources: set[Path]


def units_of(build: Path) -> Iterator[Unit]:
    seen: set[Path] = set()
    entries = json.loads((build / "compile_commands.json").read_text())
    for entry in sorted(entries, key=lambda entry: "-DREAM_TEST_STAND_IN" in entry["command"]):
        sources = {Path(name).resolve() for name in re.findall(r"#include<(.*)>", (build / entry["file"]).read_text())}
        if not sources:
            raise ValueError(f"{entry['file']} is not a unit: configure {build} with -Dunity=on")
        if not sources <= seen or "stand_in_kernels" in entry["file"]:
            seen |= sources
            meaningful = ("-D", "-I", "-isystem", "-include", "-std=", "-march=", "-fopenmp", "-W")
            flags = [word for word in shlex.split(entry["command"]) if word.startswith(meaningful)]
            yield Unit(build, entry["file"], flags, sources)


def check(unit: Unit) -> bool:
    # To g++, -Wconversion does not include changes of sign.
    command = ["clang-tidy", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", unit.file, "--"]
    command += [*unit.flags, "-Wno-sign-conversion", "-Wno-error"]
    start = time.monotonic()
    result = subprocess.run(command, cwd=unit.build, capture_output=True, text=True, check=False)
    verdict = f"FAILED\n{result.stdout}{result.stderr}" if result.returncode else "ok"
    print(f"clang-tidy {Path(unit.file).parent}, {time.monotonic() - start:.0f} s: {verdict}", flush=True)
    return result.returncode == 0


def main() -> int:
    units = [unit for folder in sys.argv[1:] for unit in units_of(Path(folder).resolve())]
    units.sort(key=lambda unit: -len(unit.sources))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return 0 if all(list(pool.map(check, units))) else 1


if __name__ == "__main__":
    sys.exit(main())
