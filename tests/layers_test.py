"""Includes point one way, no engine names an operation, and no operation names an engine.

A public header that offers an operation also brings all that specialises it, or link order would decide what runs.
"""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

INCLUDE = Path(__file__).resolve().parent.parent / "include"
Includes = dict[Path, list[Path]]

# Each layer, and those directly below it. Only a topic, any other header of include/ream, may use them all.
BUILT_ON = {
    "base": [],
    "io": ["base"],
    "sparse": ["base"],
    "codegen": ["base"],
    "simd": ["codegen"],
    "lanes": ["simd"],
    "graph": ["base"],
    "passes": ["graph"],
    "engine": ["passes"],
    "expr": ["lanes", "engine"],
    "stages": ["expr"],
    "host": ["stages"],
    "cuda": ["stages"],
    "kernel": ["lanes"],
    "op": ["kernel", "expr"],
    "rewrite": ["op"],
    "autodiff": ["op"],
    "op on host": ["op", "host"],
    "op on cuda": ["op", "cuda"],
    "solvers": ["autodiff"],
    "device_solvers": ["solvers", "cuda"],
    "inspect": ["expr"],
    "prebuilt": ["expr"],
    "export": ["stages"],
    "mpi": ["solvers", "host"],
}

# In an operation's folder, the end of a file's name gives its layer. Any other file there is a kernel.
OF_SUFFIX = {
    "op": "op",
    "rewrite": "rewrite",
    "adjoint": "autodiff",
    "host": "op on host",
    "lapack": "op on host",
    "cuda": "op on cuda",
}

# The public headers that the inside builds on. The others in core/ build nodes.
OF_PUBLIC = {
    "options": "op",
    "optimise/": "solvers",
    "io/": "io",
    "mpi/": "mpi",
    "inspect/": "inspect",
    **{f"core/{name}": "expr" for name in ("array", "concepts", "eval", "lazy", "print", "print_options", "view")},
    **{f"core/{name}": "autodiff" for name in ("check_grad", "custom_vjp", "grad", "jacobian", "jvp")},
    "core/": "op",
}

SPECIALISATION = re.compile(r"\bstruct (?:[\w:]+::)?(library|tuned|kernel|rewrites_of|lowering)<[\w:]*?(\w+_op)\b")
ENGINES = ("host", "cuda", "engine", "stages")
ENGINE_NAME = re.compile(r"\b(?:host|cuda)::|\b(?:host|device)_space\b|\bbackend<|REAM_HAS_LAPACK|__CUDACC__")


def layer_of(header: Path) -> str:
    top, *rest = header.relative_to(INCLUDE).with_suffix("").parts
    if top == "ream":
        name = "/".join(rest)
        return OF_PUBLIC.get(name) or OF_PUBLIC.get(f"{rest[0]}/" if len(rest) > 1 else "", "topic")
    return OF_SUFFIX.get(rest[-1].split("_")[-1], "kernel") if rest[0] == "ops" else rest[0]


def usable_from(layer: str) -> set[str]:
    return {layer}.union(*map(usable_from, BUILT_ON[layer]))


def includes_of(header: Path) -> list[Path]:
    names = re.findall(r'^\s*#\s*include\s*(?:"(.+?)"|<((?:ream|detail)/.+?)>)', header.read_text(), re.MULTILINE)
    return [(header.parent / quoted).resolve() if quoted else INCLUDE / angled for quoted, angled in names]


def code_of(header: Path) -> str:
    return re.sub(r"//.*", "", header.read_text())


def wrong_includes(includes: Includes) -> Iterator[str]:
    used = {target for targets in includes.values() for target in targets}
    for header, targets in includes.items():
        name, layer = header.relative_to(INCLUDE), layer_of(header)
        if layer == "topic":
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


def operations(includes: Includes) -> dict[str, Path]:
    """The header that defines each. Fused loops, reshapes and loops are kinds of node, and no operations."""
    headers = [header for header in includes if header.is_relative_to(INCLUDE / "detail/ops")]
    return {name: h for h in headers for name in re.findall(r"^struct (\w+_op) [:{]", code_of(h), re.MULTILINE)}


def wrong_names(includes: Includes) -> Iterator[str]:
    """An engine may not tell an operation by its type, its role or its name."""
    ops = operations(includes)
    names = {name for header in ops.values() for name in re.findall(r'\bname = ("\w+")', code_of(header))}
    words = "|".join([*ops, "node_role", r"op\(\)\.(?:role|type)"])
    operation = re.compile(rf"\b(?:{words})\b|[=!]= (?:{'|'.join(names)})")
    for header in includes:
        layer, name = layer_of(header), header.relative_to(INCLUDE)
        is_operation = layer in ("kernel", "op", "rewrite", "autodiff") and name.parts[0] == "detail"
        if layer in ENGINES and (found := operation.search(code_of(header))):
            yield f"{name} is part of an engine, but names an operation: {found[0]}"
        if (is_operation or layer in ("op", "lanes", "passes")) and (engine := engine_in(header, layer)):
            yield f"{name} names an engine: {engine}"


def engine_in(header: Path, layer: str) -> str | None:
    """Passes, and the check of gradients, may ask things of whichever back end they are given."""
    found = ENGINE_NAME.findall(code_of(header))
    return next((name for name in found if name != "backend<" or layer not in ("passes", "autodiff")), None)


def reached_from(header: Path, includes: Includes) -> set[Path]:
    reached, last = {header}, {header}
    while last := {target for each in last for target in includes[each]} - reached:
        reached |= last
    return reached


def unseen_specialisations(includes: Includes) -> Iterator[str]:
    ops = operations(includes)
    found = [(header, match[1], match[2]) for header in includes for match in SPECIALISATION.finditer(code_of(header))]
    for topic in sorted(header for header in includes if layer_of(header) == "topic"):
        reached = reached_from(topic, includes)
        for header, what, op in found:
            is_needed = what != "lowering" or topic.name == "cuda.hpp"
            if is_needed and ops.get(op) in reached and header not in reached:
                yield f"{topic.relative_to(INCLUDE)} offers {op}, but does not include {header.relative_to(INCLUDE)}"


if __name__ == "__main__":
    graph = {header: includes_of(header) for header in sorted(INCLUDE.rglob("*.hpp"))}
    sys.exit("\n".join([*wrong_includes(graph), *wrong_names(graph), *unseen_specialisations(graph)]) or None)
