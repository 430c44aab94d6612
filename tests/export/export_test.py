"""Usage: export_test.py GENERATOR COMPILER. Exports the models, and builds and runs their check with one compiler."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror", "-fno-exceptions", "-fno-rtti"]
NVCC = shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"

# What builds the check, and what runs it. nvcc compiles the kernels, and runs only the host's code.
WAYS = {
    "gcc": (["g++", "-O2", "-march=native", *STRICT], []),
    "clang": (["clang++", "-O1", "-fsanitize=undefined", "-fsanitize-trap=undefined", *STRICT], []),
    "nvcc": ([NVCC, "-x", "cu", "-Werror=all-warnings"], []),
    "aarch64": (["aarch64-linux-gnu-g++", "-O1", "-static", *STRICT], ["qemu-aarch64"]),
}

if __name__ == "__main__":
    compiler, emulator = WAYS[sys.argv[2]]
    for tool in (compiler[0], *emulator):
        if not shutil.which(tool):
            print(f"{tool} was not found")
            sys.exit(77)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.argv[1], folder], check=True)
        flags = ["-std=c++17", f"-I{Path(__file__).parent}", f"{folder}/main.cpp", "-o", f"{folder}/check"]
        subprocess.run([*compiler, *flags], check=True)
        subprocess.run([*emulator, f"{folder}/check"], check=True)
