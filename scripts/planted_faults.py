"""Tests the tests. A copy of the headers holds every fault, and REAM_FAULT picks one, so that one build serves all."""

import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from partial_build import ENVIRONMENT, ROOT, build

SWITCH = """#pragma once
#include <cstdlib>
inline const int planted_fault = std::atoi(std::getenv("REAM_FAULT"));
"""

SUITES = {topic: f"{topic}_family" for topic in ("cholesky", "lu", "qr", "svd")} | {"eigh": "hermitian_eigenproblems"}


class Fault(NamedTuple):
    """In an expression of a header, one part becomes another. The tests of the topic must notice."""

    topic: str
    header: str
    expression: str
    right: str
    wrong: str


FAULTS = [
    Fault("cholesky", "kernels/cholesky.hpp", "-conj(sum[0][1] * inverse[0])", "conj", ""),
    Fault("qr", "kernels/householder.hpp", "conj(head) / abs2(head)", "conj", ""),
    Fault("lu", "kernels/lu.hpp", "multiply_add(-f[i][k], f[k][j], f[i][j])", "f[k][j]", "f[j][k]"),
    Fault("eigh", "kernels/tridiagonalize.hpp", "multiply_add(conj(entry), u, p(j, 0))", "conj", ""),
    Fault("svd", "kernels/orthogonalize_columns.hpp", "conj(found[k].s)", "conj", "-conj"),
    Fault(
        "cholesky",
        "adjoint/matmul.hpp",
        "b.add(0, zero_guard(product(c_bar, conj_transpose(b.input(1)), {negate}), c_bar))",
        "conj_transpose",
        "transpose",
    ),
    Fault("lu", "adjoint/solve.hpp", "plain ? system_side::adjoint : system_side::plain", "plain ?", "!plain ?"),
    Fault("qr", "adjoint/qr.hpp", "adjoint(*c)", "adjoint", "matrix"),
    Fault("eigh", "adjoint/eigh.hpp", "to_value<Space>(v_bar - where(anchors, turn, 0))", "-", "+"),
    Fault("svd", "adjoint/svd.hpp", "over(0.5 * j_minus_k, gaps.means)", "0.5", "-0.5"),
]


def plant(headers: Path) -> None:
    shutil.copytree(ROOT / "include", headers, dirs_exist_ok=True)
    (headers / "switch.hpp").write_text(SWITCH)
    for number, fault in enumerate(FAULTS, 1):
        path = headers / "detail" / fault.header
        text = path.read_text()
        if fault.expression not in text:
            raise LookupError(f"{fault.header} no longer holds {fault.expression}")
        wrong = fault.expression.replace(fault.right, fault.wrong, 1)
        path.write_text(text.replace(fault.expression, f"(planted_fault == {number} ? {wrong} : {fault.expression})"))


def first_failure(program: Path, number: int, *arguments: str) -> str | None:
    """The first failed check. A crash is not one, since it would not show that a test judged a value."""
    environment = ENVIRONMENT | {"REAM_FAULT": str(number)}
    command = [str(program), "--color_output=no", *arguments]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as tests:
        failure = next((line.split('"')[1] for line in tests.stdout or () if "): error: in " in line), None)
        if failure:
            tests.kill()
    if not failure and tests.returncode != 0:
        raise subprocess.CalledProcessError(tests.returncode, command)
    return failure


def all_are_caught(folder: Path) -> bool:
    headers = folder / "include"
    plant(headers)
    tests = [f"tests/shared/{topic}_test.cpp" for topic in SUITES]
    program = build(folder, tests, [f"-I{headers}", f"-include{headers / 'switch.hpp'}"])
    if failure := first_failure(program, 0):
        print(f"{failure} fails without any fault")
        return False
    caught = 0
    for number, fault in enumerate(FAULTS, 1):
        failure = first_failure(program, number, f"--run_test={SUITES[fault.topic]}")
        caught += failure is not None
        print(f"{fault.header}: {f'caught by {failure}' if failure else 'MISSED'}", flush=True)
    return caught == len(FAULTS)
