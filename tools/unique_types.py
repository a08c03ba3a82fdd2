"""Fails if two files define types of one name in one namespace.

The linker would silently give both the same inline functions, such as the destructor.
"""

import collections
import re
import sys
from pathlib import Path

UNNAMED_NAMESPACE = re.compile(r"namespace \{.*?\}  // namespace\n", re.DOTALL)
NAMESPACE = re.compile(r"^namespace ([\w:]+)", re.MULTILINE)
TYPE = re.compile(r"^(?:struct|class|enum class) (\w+)(?: final)?(?: : [^{;]*)? \{", re.MULTILINE)


def main(files: list[str]) -> int:
    places = collections.defaultdict(set)
    for file in files:
        text = UNNAMED_NAMESPACE.sub("", Path(file).read_text())
        namespace = NAMESPACE.findall(text)[:1]
        for name in TYPE.findall(text):
            places["::".join([*namespace, name])].add(file)
    clashes = {name: found for name, found in places.items() if len(found) > 1}
    for name, found in clashes.items():
        print(f"{name} is defined in {' and '.join(sorted(found))}. Rename one.")
    return 1 if clashes else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
