"""Includes point one way: a folder includes only those that it is built on, and no header includes itself.

A public header that offers an operation also brings its LAPACK routine, or link order would decide which runs.
"""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

INCLUDE = Path(__file__).resolve().parent.parent / "include"

# Each folder of include/detail, and those directly below it. Only include/ream may use them all.
BUILT_ON = {
    "base": [],
    "io": ["base"],
    "simd": ["base"],
    "graph": ["base"],
    "kernels": ["simd", "graph"],
    "expr": ["kernels"],
    "ops": ["expr"],
    "adjoint": ["ops"],
    "host": ["ops"],
    "cuda": ["ops"],
    "model": ["adjoint"],
    "inspect": ["expr"],
    "interop": ["expr"],
    "mpi": ["model", "host"],
}


def layer_of(header: Path) -> str:
    top, *rest = header.relative_to(INCLUDE).parts
    return rest[0] if top == "detail" else top


def usable_from(layer: str) -> set[str]:
    return {layer}.union(*map(usable_from, BUILT_ON[layer]))


def includes_of(header: Path) -> list[Path]:
    names = re.findall(r'^\s*#\s*include\s*(?:"(.+?)"|<((?:ream|detail)/.+?)>)', header.read_text(), re.MULTILINE)
    return [(header.parent / quoted).resolve() if quoted else INCLUDE / angled for quoted, angled in names]


def faults(includes: dict[Path, list[Path]]) -> Iterator[str]:
    used = {target for targets in includes.values() for target in targets}
    for header, targets in includes.items():
        name, layer = header.relative_to(INCLUDE), layer_of(header)
        if layer == "ream":
            continue
        if layer not in BUILT_ON:
            yield f"{name}: its folder is not listed in {Path(__file__).name}"
            continue
        if header not in used:
            yield f"{name}: no header includes it"
        for target in targets:
            if layer_of(target) not in usable_from(layer):
                yield f"{name} includes {target.relative_to(INCLUDE)}, but {layer} is not built on {layer_of(target)}"
    try:
        graphlib.TopologicalSorter(includes).prepare()
    except graphlib.CycleError as cycle:
        yield "a cycle: " + ", ".join(str(header.relative_to(INCLUDE)) for header in cycle.args[1])


def reached_from(header: Path, includes: dict[Path, list[Path]]) -> set[Path]:
    reached, last = {header}, {header}
    while last := {target for each in last for target in includes[each]} - reached:
        reached |= last
    return reached


def unseen_routines(includes: dict[Path, list[Path]]) -> Iterator[str]:
    def homes(pattern: str) -> dict[str, Path]:
        return {name: header for header in includes for name in re.findall(pattern, header.read_text(), re.MULTILINE)}

    structs, routines = homes(r"^struct (\w+) [:{]"), homes(r"^struct library<(\w+)")
    for public in sorted(INCLUDE.glob("ream/*.hpp")):
        reached = reached_from(public, includes)
        for op, routine in routines.items():
            if structs[op] in reached and routine not in reached:
                yield f"ream/{public.name} offers {op}, but does not include {routine.relative_to(INCLUDE)}"


if __name__ == "__main__":
    found = {header: includes_of(header) for header in sorted(INCLUDE.rglob("*.hpp"))}
    sys.exit("\n".join([*faults(found), *unseen_routines(found)]) or None)
