"""Joins sources into one translation unit, so that a compiler or clang-tidy reads the headers once.

Usage: unity.py OUTPUT SOURCE...

Every #include comes first. Each test or program then gets a namespace, so that their names cannot clash.
"""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

# The folders of tests/ that run on every back end.
SHARED_TESTS = ("autodiff", "expr", "ops", "passes", "random", "solvers")

PREAMBLE = re.compile(r"^#\s*(?:include|if|ifdef|ifndef|elif|else|endif)\b(?:.*\\\n)*.*", re.MULTILINE)
QUOTED = re.compile(r'(?<=include ")[^"]+')
MACRO = re.compile(r"^#\s*define\s+(\w+)", re.MULTILINE)
NEEDS_GLOBAL_SCOPE = re.compile(
    r"^(namespace (ream|std|boost|test|standin)\b|(template <.*> *)?struct \w+::|extern |BOOST_TEST_DONT_PRINT)"
    r"|operator new",
    re.MULTILINE,
)


def is_test_or_program(source: Path) -> bool:
    return source.stem.endswith("_test") or "\nint main(" in source.read_text()


def gets_namespace(source: Path) -> bool:
    return is_test_or_program(source) and not NEEDS_GLOBAL_SCOPE.search(source.read_text())


def preamble(source: Path) -> list[str]:
    lines = PREAMBLE.findall(source.read_text())
    return [QUOTED.sub(lambda name: str((source.parent / name[0]).resolve()), line) for line in lines]


def body(source: Path, number: int) -> list[str]:
    lines = [f'#include "{source.resolve()}"  // NOLINT(bugprone-suspicious-include)']
    if gets_namespace(source):
        lines = [f"namespace source_{number} {{", *lines, "}"]
    return lines + [f"#undef {macro}" for macro in MACRO.findall(source.read_text())]


def write_unit(output: Path, sources: Sequence[Path]) -> None:
    lines = ["// NOLINTBEGIN(readability-duplicate-include)"]
    lines += [line for source in sources for line in preamble(source)]
    lines += ["// NOLINTEND(readability-duplicate-include)"]
    # What stays global goes last, where the others cannot see it.
    for number, source in enumerate(sorted(sources, key=lambda source: not gets_namespace(source))):
        lines += body(source, number)
    output.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    write_unit(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]])
