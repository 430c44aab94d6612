"""symbols_test.py PROGRAM: ream's functions name their target, and the variables that modules share do not.

The program is one of the test suites. They are not optimised, so they hold nearly every function.
"""

import re
import subprocess
import sys
from collections.abc import Iterator

IN_REAM = re.compile(r"_ZZ*N[KRO]*4ream")
TARGET = re.compile(r"target_[0-9a-f]+_[0-9a-f]")
# Implicit members cannot be marked: default, copy, move and inherited constructors, destructors and assignments.
IMPLICIT = re.compile(r"(C[125]Ev|(C[125]|aS)E(RK|O)S\w*_|CI[125]\w+|D[0125]Ev)$")

SHARED = ["errstate::active"]
SHARED_BY_CUDA = [
    "cuda::context::in_scope",
    "cuda::context::defaults",
    "shared_detail::device_allocations",
    "shared_detail::geev_mutex",
]


def symbols_of(program: str, *options: str) -> list[list[str]]:
    listing = subprocess.check_output(["nm", "--defined-only", "--no-sort", *options, program], text=True)
    return [line.split(maxsplit=2)[1:] for line in listing.splitlines()]


def faults(program: str) -> Iterator[str]:
    readable = [name for _, name in symbols_of(program, "--demangle")]
    shared = SHARED + (SHARED_BY_CUDA if any("::cuda::context::" in name for name in readable) else [])
    for function in shared:
        if not any(name.startswith(f"ream::{function}()::") for name in readable):
            yield f"modules with different targets would not share the variable of ream::{function}"
    for (kind, mangled), name in zip(symbols_of(program), readable, strict=True):
        may_be_merged = kind == "W" and IN_REAM.match(mangled) and not TARGET.search(mangled)
        if may_be_merged and not IMPLICIT.search(mangled) and not name.startswith(tuple(f"ream::{f}(" for f in shared)):
            yield f"{name} must be in the namespace REAM_TARGET, or be marked REAM_PER_TARGET"


if __name__ == "__main__":
    sys.exit("\n".join(faults(sys.argv[1])) or None)
