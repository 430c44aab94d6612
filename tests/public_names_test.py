"""public_names.cpp must use every name that the headers declare outside `detail`.

A public type must be outside the namespace REAM_TARGET, or files with different targets could not exchange it.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

TESTS = Path(__file__).resolve().parent

# clang-format starts each declaration of a namespace in the first column.
NAMESPACE = re.compile(r"(?:inline )?namespace ?([\w: ]*) \{$")
TYPE = r"(?:class|struct|enum class|concept|using) (?:\[\[\w+\]\] |REAM_EXPORT )?(\w+)\b(?!::)"
FUNCTION = r"(?!template|#)\S.*?(?<=[\w>&*]) (?!operator|requires|noexcept|decltype)(\w+)\("
CONSTANT = r"inline constexpr [\w:]+ (\w+)"
DECLARATION = re.compile(f"{TYPE}|{CONSTANT}|{FUNCTION}")


def declared_in(header: Path) -> Iterator[tuple[str, bool]]:
    """Each name, and whether it is a type that differs between targets."""
    scopes: list[tuple[str, int]] = []
    depth = 0
    for line in re.sub(r"""//.*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", "", header.read_text()).splitlines():
        is_public = scopes and not any("detail" in name for name, _ in scopes)
        if opened := NAMESPACE.match(line):
            scopes.append((opened[1], depth))
        elif is_public and (found := DECLARATION.match(line)):
            in_target = any("REAM_TARGET" in name for name, _ in scopes)
            yield found[found.lastindex or 0], in_target and line.startswith(("class ", "struct ", "enum "))
        depth += line.count("{") - line.count("}")
        scopes = [scope for scope in scopes if scope[1] < depth]


if __name__ == "__main__":
    headers = (TESTS.parent / "include").rglob("*.hpp")
    declared = {pair for header in headers for pair in declared_in(header)}
    declared.remove(("expression", True))  # Its template arguments are not public, so no user writes it.
    names = {name for name, _ in declared}
    used = set(re.findall(r"\b(?:ream|cuda|mpi)::(?=(\w+))", (TESTS / "public_names.cpp").read_text()))
    print(f"{len(names)} public names")
    faults = [f"{name} is not used" for name in sorted(names - used)]
    faults += [f"{name} is a type inside REAM_TARGET" for name, differs in sorted(declared) if differs]
    sys.exit("\n".join(faults) or None)
