"""Runs `shardtool pack` on a few files, and reads the shards back with Python webdataset."""

import csv
import io
import json

import webdataset
from harness import FIXTURES, call
from miniatures import jpeg, lay_out

ALL_TRAIN = ["--val-share", 0]
CASES = FIXTURES / "pack-cases"


class Packed:
    def __init__(self, work, files, *sources, options=ALL_TRAIN):
        """Packs the `sources` among `files`, or else all of these, which may be a folder."""
        source = lay_out(work / "source", files) if isinstance(files, dict) else files
        self.folder = work / "out"
        named = [source / name for name in sources] or [source]
        self.said = call("shardtool", "pack", *named, self.folder, *options).stderr
        manifest = json.loads((self.folder / "_info.json").read_text())
        self.classes = manifest["classes"]
        self.keys, self.splits = {}, {}
        for split, listed in manifest["splits"].items():
            tars = [str(self.folder / name) for name in listed["filenames"]]
            samples = list(webdataset.WebDataset(tars, shardshuffle=False))
            assert len(samples) == listed["num_samples"]
            self.keys[split] = [sample["__key__"] for sample in samples]
            self.splits[split] = [
                {field: data for field, data in sample.items() if not field.startswith("__")}
                for sample in sorted(samples, key=lambda sample: sample["__key__"])
            ]
        self.train = self.splits.get("train", [])

    def labels(self, split="train"):
        return [int(sample["cls"]) for sample in self.splits.get(split, [])]

    def names(self, split="train"):
        return [self.classes[label] for label in self.labels(split)]

    def warning(self, text):
        (line,) = [line for line in self.said.splitlines() if "warning" in line and text in line]
        return line


def images(*paths):
    """A different JPEG at each path."""
    return {path: jpeg(n) for n, path in enumerate(paths)}


def numbered(count, folder=""):
    return {f"{folder}{n:02}.jpg": jpeg(n) for n in range(count)}


def table(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return text.getvalue()
