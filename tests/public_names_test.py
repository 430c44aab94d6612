"""public_names.cpp must use every name that the headers declare outside `detail`."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

TESTS = Path(__file__).resolve().parent

# clang-format starts each declaration of a namespace in the first column.
NAMESPACE = re.compile(r"(?:inline )?namespace ?([\w:]*) \{$")
TYPE = r"(?:class|struct|enum class|concept|using) (?:\[\[\w+\]\] |REAM_EXPORT )?(\w+)\b(?!::)"
FUNCTION = r"(?!template|#)\S.*?(?<=[\w>&*]) (?!operator|requires|noexcept|decltype)(\w+)\("
CONSTANT = r"inline constexpr [\w:]+ (\w+)"
DECLARATION = re.compile(f"{TYPE}|{CONSTANT}|{FUNCTION}")


def declared_in(header: Path) -> Iterator[str]:
    scopes: list[tuple[str, int]] = []
    depth = 0
    for line in re.sub(r"""//.*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", "", header.read_text()).splitlines():
        is_public = scopes and not any("detail" in name for name, _ in scopes)
        if opened := NAMESPACE.match(line):
            scopes.append((opened[1], depth))
        elif is_public and (found := DECLARATION.match(line)):
            yield found[found.lastindex or 0]
        depth += line.count("{") - line.count("}")
        scopes = [scope for scope in scopes if scope[1] < depth]


if __name__ == "__main__":
    declared = {name for header in (TESTS.parent / "include").rglob("*.hpp") for name in declared_in(header)}
    declared.remove("expression")  # Its template arguments are not public, so no user writes it.
    used = set(re.findall(r"\b(?:ream|cuda|mpi)::(?=(\w+))", (TESTS / "public_names.cpp").read_text()))
    print(f"{len(declared)} public names")
    sys.exit(f"Not used: {', '.join(sorted(declared - used))}" if declared - used else None)
