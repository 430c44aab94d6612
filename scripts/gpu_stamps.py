"""Tells whether an object is up to date, by contents: a copy of a checkout need not keep its times."""

import hashlib
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path


def paths_in(rules: str) -> list[Path]:
    """The prerequisites of a Makefile that a compiler wrote."""
    words = re.split(r"(?<!\\)\s+", rules.replace("\\\n", " ").replace(" : ", ": "))
    return [Path(word.replace("\\ ", " ")) for word in words if word and not word.endswith(":")]


@cache
def contents_of(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest() if path.is_file() else b"missing"


def stamp_for(made: Path, command: Sequence[str]) -> str:
    read = paths_in(made.with_suffix(".d").read_text())
    return hashlib.sha256(repr(list(command)).encode() + b"".join(map(contents_of, read))).hexdigest()


def is_current(made: Path, command: Sequence[str]) -> bool:
    stamp = made.with_suffix(".stamp")
    exists = all(path.exists() for path in (made, made.with_suffix(".d"), stamp))
    return exists and stamp.read_text() == stamp_for(made, command)


def forget(made: Path) -> None:
    """Before a compiler starts, since it may be stopped halfway."""
    made.with_suffix(".stamp").unlink(missing_ok=True)


def remember(made: Path, command: Sequence[str]) -> None:
    made.with_suffix(".stamp").write_text(stamp_for(made, command))
