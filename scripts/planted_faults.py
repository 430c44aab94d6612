"""Tests the tests. A copy of the project holds every fault, and REAM_FAULT picks one, so that one build serves all."""

import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from nested_programs import build_sanitized, run_seeds
from stress_build import ENVIRONMENT, ROOT, build

SWITCH = """#pragma once
#include <cstdlib>
inline const int planted_fault = std::getenv("REAM_FAULT") ? std::atoi(std::getenv("REAM_FAULT")) : 0;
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
    Fault("cholesky", "ops/cholesky/kernel.hpp", "-conj(sum[0][1] * inverse[0])", "conj", ""),
    Fault("qr", "lanes/householder.hpp", "conj(head) / abs2(head)", "conj", ""),
    Fault("lu", "ops/lu/kernel.hpp", "multiply_add(-f[i][K], f[K][j], f[i][j])", "-f[i][K]", "f[i][K]"),
    Fault("eigh", "ops/eigh/tridiagonalize.hpp", "multiply_add(conj(entry), u, p(j, 0))", "conj", ""),
    Fault("svd", "lanes/orthogonalize_columns.hpp", "conj(found[k].s)", "conj", "-conj"),
    Fault(
        "cholesky",
        "ops/matmul/adjoint.hpp",
        "product(factor, conj_transpose(b.input(op::b)), {negate})",
        "conj_transpose",
        "transpose",
    ),
    Fault(
        "lu",
        "ops/solve/adjoint.hpp",
        "plain ? system_side::conj_transposed : system_side::plain",
        "plain ?",
        "!plain ?",
    ),
    Fault("qr", "ops/qr/adjoint.hpp", "conj_transposed(*c)", "conj_transposed", "matrix"),
    Fault("eigh", "ops/eigh/adjoint.hpp", "0.25 * (m - conj_transpose(m))", "0.25", "-0.25"),
    Fault("svd", "ops/svd/adjoint.hpp", "over(0.5 * j_minus_k, gaps.means)", "0.5", "-0.5"),
]


# The adjoint of a loop differentiates placeholders for the captures, and puts the real ones in afterwards. The rules of
# solve and lstsq then look for a factorisation's other outputs on a placeholder, which has only one.
OVERRUN = {
    "step_type(sequence.type())) : inputs[i]": (
        "step_type(sequence.type())) : planted_fault ? make_loop_placeholder(inputs[i].type()) : inputs[i]"
    ),
    "const auto backward_body =": """if (planted_fault) {
        pooled_vector<value> stand_ins = placeholders, real = placeholders;
        stand_ins.insert(stand_ins.end(), arguments.begin() + looped, arguments.end());
        real.insert(real.end(), inputs.begin() + looped, inputs.end());
        made = subgraph(stand_ins, made).call(real);
    }
    const auto backward_body =""",
}


def copy_project(copy: Path) -> list[str]:
    """Returns the flags that a build of the copy needs."""
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "build", "build-*"), dirs_exist_ok=True)
    (copy / "switch.hpp").write_text(SWITCH)
    return [f"-include{copy / 'switch.hpp'}"]


def rewrite(header: Path, old: str, new: str) -> None:
    text = header.read_text()
    if old not in text:
        raise LookupError(f"{header} no longer holds {old}")
    header.write_text(text.replace(old, new))


def plant(headers: Path) -> None:
    for number, fault in enumerate(FAULTS, 1):
        wrong = fault.expression.replace(fault.right, fault.wrong, 1)
        either = f"(planted_fault == {number} ? {wrong} : {fault.expression})"
        rewrite(headers / "detail" / fault.header, fault.expression, either)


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
    copy = folder / "source"
    flags = copy_project(copy)
    plant(copy / "include")
    tests = [f"ops/{topic}_test.cpp" for topic in SUITES]
    program = build(folder / "build", tests, flags, source=copy)
    if failure := first_failure(program, 0):
        print(f"{failure} fails without any fault")
        return False
    caught = 0
    for number, fault in enumerate(FAULTS, 1):
        failure = first_failure(program, number, f"--run_test={SUITES[fault.topic]}")
        caught += failure is not None
        print(f"{fault.header}: {f'caught by {failure}' if failure else 'MISSED'}", flush=True)
    return caught == len(FAULTS)


def overrun_is_caught(folder: Path) -> bool:
    """By the seeds that the suite runs. Only a report of the sanitizer counts, and they must pass without the fault."""
    copy = folder / "source"
    flags = copy_project(copy)
    for old, new in OVERRUN.items():
        rewrite(copy / "include/detail/ops/scan/adjoint.hpp", old, new)
    program = build_sanitized(folder / "build", flags, copy)
    sound, faulty = (run_seeds(program, range(200), REAM_FAULT=number) for number in "01")
    if sound.returncode != 0:
        print(f"{sound.stdout}The nests fail without any fault")
        return False
    report = re.search(r"SUMMARY: (AddressSanitizer: .*)(?s:.*)last checkpoint: (program \d+)", faulty.stdout)
    print(f"ops/scan/adjoint.hpp: {f'caught by {report[2]}: {report[1]}' if report else 'MISSED'}")
    return report is not None
