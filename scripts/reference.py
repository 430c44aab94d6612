"""Runs Doxygen on a copy of the public declarations. Usage: reference.py FOLDER

Doxygen cannot parse the inline namespace that names the target, nor the overloads that only refuse bad arguments, so
the copy has neither. Each header of include/ream becomes a page, described by the header's opening comment. The copy
keeps the headers' line numbers, so that a warning points into include/.
"""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parent.parent
REFUSAL = re.compile(r"^ *REAM_REFUSE\w*\((?s:.*?)\);$", re.MULTILINE)
PUBLIC_NAMESPACE = r"namespace (?:ream(?:::mpi|::cuda)?|cuda)"


def declarations_of(header: Path) -> str | None:
    """Nothing for a header of include/detail that declares no public name."""
    is_public = header.parts[0] == "ream"
    page = "_".join(header.with_suffix("").parts[1:]) if is_public else "common_types"
    text = (ROOT / "include" / header).read_text()
    text = text.replace("::inline REAM_TARGET", "").replace("inline namespace REAM_TARGET {", 'extern "C++" {')
    text = REFUSAL.sub(lambda refusal: "\n" * refusal[0].count("\n"), text)
    text, opened = re.subn(rf"(?m)^{PUBLIC_NAMESPACE} \{{$", rf"\g<0> /** @addtogroup {page} */ /** @{{ */", text)
    text = re.sub(rf"(?m)^\}}  // {PUBLIC_NAMESPACE}$", r"/** @} */ \g<0>", text)
    if not is_public:
        return text if opened else None
    opening, _, rest = text.partition("#pragma once")
    parent = f" @ingroup {header.parts[1]} \\ilinebr" if len(header.parts) > 2 else ""
    description = " \\ilinebr ".join(line.removeprefix("//").strip() for line in opening.splitlines())
    heading = f"/** @file */ /** @defgroup {page} {header} \\ilinebr{parent} {description} */"
    return heading + "\n" * opening.count("\n") + rest


def is_friend_function(entry: ElementTree.Element) -> bool:
    return entry.get("kind") == "friend" and bool(entry.findtext("argsstring"))


def omissions(xml: Path) -> Iterator[str]:
    """What Doxygen does not warn of: names that it never saw or does not check, and an `auto` with no @return."""
    documented = set()
    for page in xml.glob("*.xml"):
        root = ElementTree.parse(page)
        for entry in [*root.iter("compounddef"), *root.iter("memberdef"), *root.iter("enumvalue")]:
            name = entry.findtext("name", entry.findtext("compoundname", "")).rpartition("::")[2]
            if entry.find("briefdescription/para") is not None:
                documented.add(name)
            elif entry.tag == "enumvalue" or entry.get("kind") == "concept" or is_friend_function(entry):
                yield f"error: the public name {name} has no comment"
            is_deduced = entry.get("kind") == "function" and re.search(r"\bauto\b", entry.findtext("type", ""))
            has_return = entry.find("detaileddescription//simplesect[@kind='return']") is not None
            if is_deduced and entry.get("prot") == "public" and not has_return:
                where = entry.findall("location")[0].attrib
                yield f"include/{where['file']}:{where['line']}: error: {name} returns auto, so it needs @return"
    used = re.findall(r"\b(?:ream|cuda|mpi)::(?=(\w+))", (ROOT / "tests/public_names.cpp").read_text())
    yield from (f"error: the public name {name} is not in the reference" for name in set(used) - documented)


def main(folder: Path) -> int:
    for old in ("include", "html", "xml"):
        shutil.rmtree(folder / old, ignore_errors=True)
    for path in (ROOT / "include").rglob("*.hpp"):
        if text := declarations_of(path.relative_to(ROOT / "include")):
            copy = folder / path.relative_to(ROOT)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_text(text)
    shutil.copy(ROOT / "docs/reference/front_page.dox", folder / "include")
    doxygen = ["doxygen", str(ROOT / "docs/reference/Doxyfile")]
    result = subprocess.run(doxygen, cwd=folder, stderr=subprocess.PIPE, text=True, check=False)
    faults = sorted({*result.stderr.replace(f"{folder}/", "").splitlines(), *omissions(folder / "xml")})
    print(*faults, sep="\n", end="\n" if faults else "", file=sys.stderr)
    return 1 if faults else result.returncode


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
