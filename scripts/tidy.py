"""Runs clang-tidy on the sources of Meson builds, with the sources of each folder joined into one unit.

Usage: tidy.py BUILD_FOLDER...
"""

import json
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from unity import SHARED_TESTS, gets_namespace, is_test_or_program, write_unit

ROOT = Path(__file__).resolve().parent.parent
STAND_IN = "-DREAM_TEST_STAND_IN"


@dataclass
class Unit:
    name: str
    build: Path
    flags: list[str]
    sources: list[Path] = field(default_factory=list)


def compilations(build: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each source, with the flags that bear on its meaning."""
    for entry in json.loads((build / "compile_commands.json").read_text()):
        prefixes = ("-D", "-I", "-isystem", "-std=", "-march=", "-fopenmp", "-W")
        flags = [word for word in shlex.split(entry["command"]) if word.startswith(prefixes)]
        source = (build / entry["file"]).resolve()
        if build not in source.parents:  # A generated unit only repeats other sources.
            yield source, flags


def units_of(build: Path) -> list[Unit]:
    """A source is checked once, on the host if it runs there. The kernels, which bring in the back ends, on both."""
    units: dict[str, Unit] = {}
    seen: set[Path] = set()
    for source, flags in sorted(compilations(build), key=lambda pair: STAND_IN in pair[1]):
        name = str(source.parent.relative_to(ROOT))
        if source in seen and name != "tests/kernels":
            continue
        seen.add(source)
        if name in ("tests/interop", "tests/optimised"):
            name = "tests/host"
        if name.removeprefix("tests/") in (*SHARED_TESTS, "support"):
            name = "tests on every back end"
        # The mixture's programs reopen the namespace of their headers, so they cannot be put in another.
        if source.stem.startswith("gmm") or (is_test_or_program(source) and not gets_namespace(source)):
            name += f"/{source.stem}"
        if STAND_IN in flags:
            name += " (CUDA)"
        unit = units.setdefault(name, Unit(name, build, []))
        unit.sources.append(source)
        unit.flags += [flag for flag in flags if flag not in unit.flags]
    return list(units.values())


def check(unit: Unit) -> bool:
    source = unit.sources[0]
    if len(unit.sources) > 1:
        source = unit.build / f"tidy-{''.join(c if c.isalnum() else '-' for c in unit.name)}.cpp"
        write_unit(source, unit.sources)
    # To g++, -Wconversion does not include changes of sign.
    command = ["clang-tidy", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(source), "--"]
    command += [*unit.flags, "-Wno-sign-conversion", "-Wno-error"]
    start = time.monotonic()
    result = subprocess.run(command, cwd=unit.build, capture_output=True, text=True, check=False)
    verdict = f"FAILED\n{result.stdout}{result.stderr}" if result.returncode else "ok"
    print(f"clang-tidy {unit.name}, {time.monotonic() - start:.0f} s: {verdict}", flush=True)
    return result.returncode == 0


def main() -> int:
    units = [unit for folder in sys.argv[1:] for unit in units_of(Path(folder).resolve())]
    units.sort(key=lambda unit: -len(unit.sources))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return 0 if all(list(pool.map(check, units))) else 1


if __name__ == "__main__":
    sys.exit(main())
