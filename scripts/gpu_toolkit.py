"""Finds nvcc, and NVIDIA's headers and libraries: beside nvcc, or else where Python wheels put them."""

import importlib.util
import os
import re
import shutil
import subprocess
from pathlib import Path


class SetupError(Exception):
    """Something that the build needs is missing."""


def wheel_roots(major: int) -> list[Path]:
    """Each has an `include` and a `lib`. CUDA 13's wheels share one, and CUDA 12's have one each."""
    package = importlib.util.find_spec("nvidia")
    folders = package.submodule_search_locations if package else None
    roots = [root for folder in folders or [] for root in sorted(Path(folder).iterdir())]
    if major == 12:
        return [root for root in roots if not re.fullmatch(r"cu\d+", root.name)]
    own = [root for root in roots if root.name == f"cu{major}"]
    return own + [root.with_name("cudnn") for root in own]


class Toolkit:
    def __init__(self) -> None:
        nvcc = shutil.which(os.environ.get("NVCC", "nvcc")) or shutil.which("/usr/local/cuda/bin/nvcc")
        if nvcc is None:
            raise SetupError("nvcc was not found")
        self.nvcc = nvcc
        home = Path(nvcc).resolve().parent.parent
        version = subprocess.run([nvcc, "--version"], capture_output=True, text=True, check=False).stdout
        if not (release := re.search(r"release (\d+)", version)):
            raise SetupError(f"{nvcc} does not tell its version")
        self.roots = [home, *sorted(home.glob("targets/*")), *wheel_roots(int(release[1]))]

    def find(self, *patterns: str) -> Path | None:
        return next((path for root in self.roots for each in patterns for path in sorted(root.glob(each))), None)

    def include_flags(self) -> list[str]:
        headers = ("cuda_runtime_api.h", "cublas_v2.h", "cusolverDn.h", "cusparse.h", "nvrtc.h", "cudnn.h")
        folders = [path.parent for name in headers if (path := self.find(f"include/{name}"))]
        folders += [path for path in [self.find("include/cccl")] if path]
        return [f"-isystem{folder}" for folder in dict.fromkeys(folders) if folder != Path("/usr/include")]

    def library(self, name: str) -> Path | None:
        """A wheel has no link without a version."""
        return self.find(*(f"{folder}/lib{name}.so{end}" for folder in ("lib64", "lib") for end in ("", ".*")))

    def link_flags(self, *names: str) -> list[str]:
        """The path also leads to NVRTC, which a program opens as it runs, and to what the libraries need themselves."""
        found = {name: self.library(name) for name in (*names, "nvrtc", "cusparse", "nvJitLink")}
        folders = dict.fromkeys(path.parent for path in found.values() if path)
        flags = [flag for folder in folders for flag in (f"-L{folder}", f"-Wl,-rpath,{folder}")]
        libraries = [f"-l:{path.name}" if (path := found[name]) else f"-l{name}" for name in names]
        return [*flags, "-Wl,--disable-new-dtags", *libraries]
