"""Prints, as Markdown, what ream, PyTorch and JAX return on inputs where the usual formulas break.

Usage: python bench/hard_cases/table.py

It needs NumPy, PyTorch, JAX and a C++20 compiler (CXX, or else c++). The exit status is 1 unless ream is right,
or throws where that is expected.
"""

import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from peer_answers import Function, Peer, forms, jax, pytorch
from right_answers import Array, Case, all_cases, refused_cases

HERE = Path(__file__).resolve().parent
# From best to worst: a plausible number does the most harm.
VERDICTS = ["right", "throws", "not finite", "wrong"]


def verdict(got: Array, right: Array, tolerance: float) -> str:
    if np.allclose(got, right, rtol=tolerance, atol=tolerance, equal_nan=True):
        return "right"
    return "wrong" if np.isfinite(got[np.isfinite(right)]).all() else "not finite"


def judge(case: Case, got: Array | None) -> list[str]:
    if got is None:
        return ["throws"]
    got = got.reshape(case.right.shape)
    pairs = zip(got, case.right, strict=True) if case.counted else [(got, case.right)]
    return [verdict(member, right, case.tolerance) for member, right in pairs]


def cell(verdicts: list[str]) -> str:
    counts = Counter(verdicts)
    return verdicts[0] if len(counts) == 1 else ", ".join(f"{counts[v]} {v}" for v in VERDICTS if v in counts)


def ream_verdicts(cases: list[Case]) -> list[list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        program, given, answer = (Path(folder) / name for name in ["answers", "given.npy", "answer.npy"])
        compiler = [os.environ.get("CXX", "c++"), "-std=c++20", f"-I{HERE.parent.parent / 'include'}"]
        subprocess.run([*compiler, str(HERE / "ream_answers.cpp"), "-o", str(program)], check=True)
        verdicts = []
        for case in cases:
            np.save(given, case.given)
            ran = subprocess.run([str(program), case.name, str(given), str(answer)], check=False)
            verdicts.append(judge(case, np.load(answer) if ran.returncode == 0 else None))
        return verdicts


def peer_verdicts(peer: Peer, cases: list[Case]) -> list[list[str]]:
    def attempt(case: Case, form: Function) -> list[str]:
        try:
            got = np.asarray(form(peer.array(case.given)))
        except (RuntimeError, ValueError) as error:
            print(f"{peer.name}, {case.name}: {str(error).splitlines()[0]}", file=sys.stderr)
            got = None
        return judge(case, got)

    def rank(verdicts: list[str]) -> tuple[bool, int]:
        # A form that has no derivative at all says nothing about this input.
        return verdicts == ["throws"], max(map(VERDICTS.index, verdicts))

    known = forms(peer)
    return [min((attempt(case, form) for form in known[case.name]), key=rank) for case in cases]


def main() -> int:
    cases = all_cases()
    columns = {peer.name: peer_verdicts(peer, cases) for peer in [pytorch(), jax()]}
    columns = {"ream": ream_verdicts(cases), **columns}
    print("| Case | " + " | ".join(columns) + " |")
    print("|---" * (len(columns) + 1) + "|")
    for case, *row in zip(cases, *columns.values(), strict=True):
        print(f"| {case.description} | " + " | ".join(map(cell, row)) + " |")
    refused = {case.name for case in refused_cases()}
    expected = ["throws" if case.name in refused else "right" for case in cases]
    return 0 if [cell(verdicts) for verdicts in columns["ream"]] == expected else 1


if __name__ == "__main__":
    sys.exit(main())
