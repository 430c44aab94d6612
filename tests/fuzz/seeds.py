"""Writes sound files for a fuzzer to start from.

Usage: seeds.py npy|npz|csv FOLDER
"""

import io
import itertools
import struct
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

# NumPy's name of each type, and struct's.
TYPES = {"f2": "e", "f4": "f", "f8": "d", "c8": "f", "c16": "d", "b1": "?", "i1": "b", "i4": "i", "u8": "Q"}


def npy(kind: str = "f8", shape: str = "(2, 3)", order: str = "<", fortran: bool = False, version: int = 1) -> bytes:
    header = f"{{'descr': '{order}{kind}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n".encode()
    length = struct.pack("<H" if version == 1 else "<I", len(header))
    return b"\x93NUMPY" + bytes([version, 0]) + length + header + struct.pack(f"{order}12{TYPES[kind]}", *range(1, 13))


def npy_seeds() -> Iterator[bytes]:
    for kind, order, fortran in itertools.product(TYPES, "<>", (False, True)):
        yield npy(kind, order=order, fortran=fortran)
    for shape, version in itertools.product(("()", "(0,)", "(1, 2, 1, 3)", "(4294967296, 0)"), (1, 2, 3)):
        yield npy(shape=shape, version=version)


def npz_seeds() -> Iterator[bytes]:
    plain = {"w.npy": npy(), "a/b.npy": npy("i4", "(3,)")}
    numbered = {"0.npy": npy("f4"), "17.npy": npy(shape="()")}
    keyed = {"__ream__/version.npy": npy("i4", "()"), "__ream__/keys/0.npy": npy("i1"), "0.npy": npy()}
    for members in plain, numbered, keyed:
        yield b"--".join(name.encode() + b"--" + data for name, data in members.items())
        for method, zip64 in itertools.product((zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), (False, True)):
            buffer = io.BytesIO()
            with zipfile.ZipFile(buffer, "w", method) as archive:
                for name, data in members.items():
                    with archive.open(name, "w", force_zip64=zip64) as member:
                        member.write(data)
            yield buffer.getvalue()


def csv_seeds() -> Iterator[bytes]:
    tables = (
        "1,2\n3,4\n",
        'Title, 2020\n\n"a","b"\r\n1.5,NA\r\n"-2e3",inf # remark\r\n,\r\n',
        "sep=;\na;b\n0,5;1.234,5\n\u22122;1\u00a0000\n",
        "# a b\n1  2\n\t3 1.5D+03\n",
        'day\tb\n2020-01-02\t1\n"x\n""y"\ttrue\nTotal\t2\n',
        "|a|b|\n|1|2|\n",
        ",0,1\n0,1,2\n",
        "t;b\n#N/A;-nan(ind)\n#7;8\n1,#INF;9,007199254740993e+15\n",
    )
    for table, encoding in itertools.product(tables, ("utf-8", "utf-8-sig", "utf-16", "utf-16-be")):
        yield b"\0\0" + table.encode(encoding)


if __name__ == "__main__":
    seeds = {"npy": npy_seeds, "npz": npz_seeds, "csv": csv_seeds}[sys.argv[1]]
    for number, seed in enumerate(seeds()):
        (Path(sys.argv[2]) / f"seed-{number}").write_bytes(seed)
