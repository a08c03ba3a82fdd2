"""Shards that other tools wrote, against the answers in tests/fixtures/shards/expected.json."""

import json
from collections import Counter

import numpy as np
import pytest
from harness import FIXTURES, call, dump, refusal
from PIL import Image

CASES = json.loads((FIXTURES / "shards/expected.json").read_text())["cases"]
COMPRESSED = ["gzip.tgz", "zstd.tar.zst"]
ERRORS = {
    "cut-at-boundary.tar": "end-of-archive blocks are missing",
    "cut-in-member.tar": "ends early, inside 's002.jpg'",
    "empty.tar": "the dataset is empty",
    "html-page.tar": "is a web page",
    "lfs-pointer.tar": "Git LFS pointer",
    "not-adjacent.tar": "the members of 's000' are apart",
    "zero-bytes.tar": "has length zero",
    **dict.fromkeys(COMPRESSED, "not yet supported"),
}


@pytest.mark.parametrize("name", sorted(ERRORS))
def test_a_shard_that_cannot_be_read_is_explained(name):
    message = refusal("shardtool", "ls", FIXTURES / "shards" / name)
    assert name in message
    assert ERRORS[name] in message


@pytest.mark.parametrize("name", sorted(CASES.keys() - ERRORS.keys()))
def test_samples_skips_and_pixels(name, tmp_path):
    shard, expected = FIXTURES / "shards" / name, CASES[name]["product"]
    # WebP is a usable sample, whose picture cannot be decoded yet.
    wanted = [sample for sample in expected["samples"] if not sample["key"].startswith("webp")]
    rows = dump(tmp_path / "whole", f"data.val={shard}", "augment.val=[]", "--split", "val")
    good = [row for row in rows if row["weight"] == 1]
    assert [(row["key"], row["label"]) for row in good] == [(s["key"], s["label"]) for s in wanted]
    for row, sample in zip(good, wanted, strict=True):
        pixels = np.asarray(Image.open(tmp_path / "whole" / row["file"]))
        assert pixels.shape == (sample["height"], sample["width"], 3)
        corner = pixels[: max(1, sample["height"] // 2), : max(1, sample["width"] // 2)]
        assert pixels.mean((0, 1)) == pytest.approx(sample["mean_rgb"], abs=2)
        assert corner.mean((0, 1)) == pytest.approx(sample["top_left_rgb"], abs=2)

    skipped = json.loads(call("shardtool", "info", shard, "--json").stdout)["skipped"]
    assert skipped == Counter(
        s["reason"] for s in expected["skipped"] if s["reason"] != "bad_image"
    )


@pytest.mark.parametrize("split", ["train", "val"])
def test_tiny_and_thin_pictures_come_out_at_full_size(split, tmp_path):
    shard = FIXTURES / "shards/tiny-and-thin.tar"
    rows = dump(tmp_path, f"data.{split}={shard}", "--split", split)
    assert [(r["weight"], Image.open(tmp_path / r["file"]).size) for r in rows] == [
        (1, (224, 224))
    ] * 4
