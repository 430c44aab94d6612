"""Checks that the manual's code is cut from what the tests build and run, and that its links lead somewhere.

Each paragraph of a block must be consecutive lines of a source, and all of them of the same one. Spacing and comments
do not count, and an #include may be anywhere in that source.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

SOURCES = {
    "cpp": ["tests/**/*.[ch]pp", "docs/examples/**/*.[ch]pp"],
    "python": ["tests/**/*.py", "docs/examples/**/*.py"],
    "cmake": ["tests/packaging/**/CMakeLists.txt"],
    "meson": ["tests/packaging/**/meson.build"],
    "ini": ["tests/packaging/**/*.wrap"],
}
NOT_CODE = {"sh", "text"}
# These do not run without a GPU or PyTorch, or are not meant to compile.
NEVER_RUN = ("tests/gpu/", "tests/compile_errors/", "docs/examples/python/gaussian_torch.py")

BLOCK = re.compile(r"^ *```(\S*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?![a-z]+:)([^)#\s]*)(?:#([^)\s]*))?\)")


def lines_of(code: str) -> str:
    lines = ("".join(line.partition("//")[0].split()) for line in code.splitlines())
    return "".join(f"\n{line}" for line in lines if line) + "\n"


def sources_of(language: str) -> list[str]:
    paths = [path for pattern in SOURCES[language] for path in ROOT.glob(pattern)]
    return [lines_of(path.read_text()) for path in paths if not str(path.relative_to(ROOT)).startswith(NEVER_RUN)]


def pieces_of(block: str) -> list[str]:
    return [lines_of(piece) for piece in re.split(r"\n\s*\n|^(#include.*)$", block, flags=re.MULTILINE) if piece]


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def faults_of(page: Path, sources: dict[str, list[str]]) -> Iterator[str]:
    text, name = page.read_text(), page.relative_to(ROOT)
    for block in BLOCK.finditer(text):
        language, pieces = block[1], pieces_of(block[2])
        line = text.count("\n", 0, block.start()) + 1
        if language in NOT_CODE:
            continue
        if language not in sources:
            yield f"{name}:{line}: mark this block as one of {', '.join(sorted([*sources, *NOT_CODE]))}"
        elif not any(all(piece in source for piece in pieces) for source in sources[language]):
            yield f"{name}:{line}: no test or example holds this block"
    for path, anchor in LINK.findall(re.sub(r"`[^`\n]*`", "", BLOCK.sub("", text))):
        target = page.parent / path if path else page
        if not target.exists():
            yield f"{name}: there is no {path}"
        elif anchor and target.suffix == ".md" and anchor not in anchors_of(target):
            yield f"{name}: {target.name} has no heading #{anchor}"


def main() -> str | None:
    sources = {language: sources_of(language) for language in SOURCES}
    pages = [*ROOT.glob("*.md"), *ROOT.glob("bench/**/*.md"), *sorted(ROOT.glob("docs/**/*.md"))]
    return "\n".join(fault for page in pages for fault in faults_of(page, sources)) or None


if __name__ == "__main__":
    sys.exit(main())
