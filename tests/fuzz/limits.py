"""Tries each stated limit of the readers under caps on memory and time, and prints how the cost of a load grows.

Usage: limits.py LOADER, the program built from load.cpp
"""

import io
import resource
import struct
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

MIB = 1 << 20
CAPS = {resource.RLIMIT_AS: 64 * MIB, resource.RLIMIT_CPU: 1}


def header(shape: str, kind: str = "<f8", fortran: bool = False) -> bytes:
    text = f"{{'descr': '{kind}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n".encode()
    return b"\x93NUMPY\2\0" + struct.pack("<I", len(text)) + text


def archive(member: bytes, count: int = 1, method: int = zipfile.ZIP_DEFLATED) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as out:
        for i in range(count):
            out.writestr(f"{i}.npy", member)
    return buffer.getvalue()


def patched(data: bytes, signature: bytes, offset: int, layout: str, value: int) -> bytes:
    changed = bytearray(data)
    struct.pack_into(layout, changed, data.rfind(signature) + offset, value)
    return bytes(changed)


def beyond_limits() -> Iterator[tuple[str, bytes, str]]:
    """The name of a file, its bytes, and part of the error."""
    yield "rank.npy", header("(" + "1," * 100000 + ")"), "more than 8 axes"
    yield "header.npy", b"\x93NUMPY\2\0\xff\xff\xff\xff" + bytes(2 * MIB), "header length"
    yield "overflow.npy", header("(4294967296, 4294967296)"), "overflows 64 bits"
    yield "short.npy", header("(1000000000000,)"), "cut short"
    yield "pickle.npy", header("(1,)", "|O"), "pickled"
    small = header("(1,)") + bytes(8)
    yield "members.npz", patched(archive(small, 65536, zipfile.ZIP_STORED), b"PK\6\6", 32, "<Q", 1 << 40), "limit is"
    yield "directory.npz", patched(archive(small), b"PK\5\6", 12, "<I", 4000 * MIB), "cut short"
    yield "claim.npz", patched(archive(small), b"PK\1\2", 24, "<I", 4000 * MIB), "cannot give"
    yield "padded.npz", archive(small + bytes(128 * MIB)), "but 'shape' (1)"
    yield "pickle.npz", archive(header("(1,)", "|O") + bytes(128 * MIB)), "pickled"
    yield "quote.csv", b'1,2\n"' + b"3,4\n" * MIB, "line 2: a quote"


GROWING: dict[str, Callable[[int], bytes]] = {
    "plain.npy": lambda n: header(f"({n * MIB},)") + bytes(8 * n * MIB),
    "fortran.npy": lambda n: header(f"({n * 1024}, 1024)", ">f4", fortran=True) + bytes(4 * n * MIB),
    "compressed.npz": lambda n: archive(header(f"({n * MIB},)") + bytes(8 * n * MIB)),
    "members.npz": lambda n: archive(header("(1,)") + bytes(8), 5000 * n, zipfile.ZIP_STORED),
    "long.csv": lambda n: b"a,b,c\n" + b"1.25,-3e2,NA\n" * (200000 * n),
    "wide.csv": lambda n: (b"1,5;" * (10000 * n) + b"2\n") * 10,
    "comments.csv": lambda n: b'# "remark\n' * (200000 * n) + b"1 2\n",
}


def run(arguments: list[str | Path], caps: dict[int, int]) -> subprocess.CompletedProcess[str]:
    def set_caps() -> None:
        for which, most in caps.items():
            resource.setrlimit(which, (most, most))

    # Python ignores SIGXFSZ, and so then does the child: a file that is too large is an error, as a full disk is.
    return subprocess.run(
        arguments, capture_output=True, text=True, preexec_fn=set_caps, restore_signals=False, check=False
    )


def cost(loader: str, path: Path) -> tuple[float, float]:
    """Seconds of processor time, the least of three, and MiB at the peak."""
    runs = []
    for _ in range(3):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        result = run(["time", "-f", "%M", loader, path], {})
        result.check_returncode()
        runs.append(
            (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2]), int(result.stderr) / 1024)
        )
    return min(runs)


def check(loader: str, folder: Path) -> bool:
    passed = True
    for name, data, expected in beyond_limits():
        (folder / name).write_bytes(data)
        result = run([loader, folder / name], CAPS)
        refused = result.returncode == 1 and expected in result.stderr
        passed &= refused
        print(f"{name}: {'refused' if refused else f'FAILED with status {result.returncode}: {result.stderr}'}")

    for name in "plain.npy", "compressed.npz":
        (folder / name).write_bytes(GROWING[name](1))
        (folder / "saved").write_bytes(b"old")
        result = run([loader, folder / name, folder / "saved"], {resource.RLIMIT_FSIZE: MIB})
        whole = "cannot write" in result.stderr and (folder / "saved").read_bytes() == b"old"
        whole &= not any(folder.glob(".ream-*"))
        passed &= whole
        print(f"saving {name} without room: {'the old file is whole' if whole else 'FAILED'}")

    for name, make in GROWING.items():
        costs = []
        for scale in 1, 10:
            (folder / name).write_bytes(make(scale))
            costs.append(cost(loader, folder / name))
        (time, memory), (more_time, more_memory) = costs
        print(
            f"{name}: {time:.3f} s and {memory:.0f} MiB; ten times the size takes "
            f"{more_time / time:.1f} times the time and {more_memory / memory:.1f} times the memory"
        )
    return passed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if check(sys.argv[1], Path(scratch)) else 1)
