"""Includes point one way: a folder includes only those that it is built on, and no header includes itself."""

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


if __name__ == "__main__":
    sys.exit("\n".join(faults({header: includes_of(header) for header in sorted(INCLUDE.rglob("*.hpp"))})) or None)
