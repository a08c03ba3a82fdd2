"""Packs class folders with Python webdataset's ShardWriter. Prints its seconds, without imports."""

import random
import sys
import time
from pathlib import Path

import webdataset


def main(source: Path, out: Path) -> None:
    start = time.monotonic()
    classes = sorted(source.iterdir())
    files = [(path, label) for label, folder in enumerate(classes) for path in folder.iterdir()]
    random.Random(0).shuffle(files)
    out.mkdir()
    with webdataset.ShardWriter(f"{out}/%06d.tar", maxsize=1e8, verbose=0) as writer:
        for number, (path, label) in enumerate(files):
            writer.write({"__key__": f"{number:08}", "jpg": path.read_bytes(), "cls": label})
    print(time.monotonic() - start)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
