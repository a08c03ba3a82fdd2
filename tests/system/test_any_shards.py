"""Shards that are not labelled images, labels as other tools write them, and older indexes."""

import gzip
import json
import shutil

import pytest
import webdataset
from harness import FIXTURES, TINY, call, dump, json_lines, listing, members_of, refusal, write_tar
from mixed_shards import (
    EVERY_KIND,
    column,
    loader_of,
    npy,
    rows,
    sample_of,
    write_dataset,
    write_shard,
)

from tools.jobs import Run

pytest.importorskip("tarmill._native", reason="needs a build with TARMILL_PYTHON")

IMAGE = sample_of(0)["jpg"]


def info(*words):
    return json.loads(call("shardtool", "info", *words, "--json").stdout)


def labels(*words):
    return [(row["key"], row["label"]) for row in listing(*words)]


@pytest.fixture
def captioned(tmp_path):
    return write_dataset(tmp_path / "shards", 12, {n: {"cls": None} for n in range(12)})


def read_with_both(shard):
    """The samples of Python webdataset and of tarmill, as dicts of bytes by field."""
    theirs = [
        {name: value for name, value in sample.items() if name == "__key__" or name[0] != "_"}
        for sample in webdataset.WebDataset([str(shard)], shardshuffle=False)
    ]
    outputs = {field: {"bytes": field, "default": None} for sample in theirs for field in sample}
    with loader_of(shard, outputs | {"__key__": "key"}) as loader:
        ours = [{k: v for k, v in row.items() if v is not None} for row in rows(loader)]
    return theirs, ours


# The other cases are refused by one of the two, or are read wrongly by webdataset.
SAME_AS_WEBDATASET = """cls-forms damaged-images exif gnu-dot-prefix incomplete-samples jpeg-kinds
json-label long-names-gnu long-names-pax names-case-and-dots png-webp-kinds tiny-and-thin
writer-default""".split()  # noqa: SIM905


def test_keys_and_bytes_equal_python_webdatasets(captioned):
    cases = [FIXTURES / f"shards/{name}.tar" for name in SAME_AS_WEBDATASET]
    for shard in [*cases, *captioned.glob("*.tar")]:
        theirs, ours = read_with_both(shard)
        assert ours == theirs, shard


@pytest.mark.parametrize("name", ["gzip.tgz", "links.tar"])
def test_gunzipped_and_linked_members_come_on_top_of_python_webdatasets(name):
    theirs, ours = read_with_both(FIXTURES / "shards" / name)
    assert all(a.items() <= b.items() for a, b in zip(theirs, ours, strict=True))


def test_every_command_works_on_shards_with_no_labels(captioned, tmp_path):
    found = info(captioned)
    assert (found["samples"], found["classes"], found["class_counts"]) == (12, 0, [])
    assert {field: facts["count"] for field, facts in found["fields"].items()} == {
        **dict.fromkeys(["json", "npy", "txt", "wav"], 12),
        **dict.fromkeys(["jpg", "png"], 6),
    }
    assert found["fields"]["wav"] == {"count": 12, "bytes": 30, "largest": 5}
    assert found["fields"]["json"]["names"] == ["about.number", "tags", "score"]
    assert "names: about.number, tags, score" in call("shardtool", "info", captioned).stdout
    assert labels(captioned) == [(f"s{n:03}", None) for n in range(12)]
    assert (
        "12 samples decoded in 2 shards, 0 faults" in call("shardtool", "verify", captioned).stdout
    )

    outputs = {name: spec for name, spec in EVERY_KIND.items() if name != "label"}
    before = rows(loader_of(captioned, outputs))
    assert "indexed 12 samples" in call("shardtool", "index", captioned).stdout
    assert rows(loader_of(captioned, outputs)) == before

    call("shardtool", "reshard", captioned, tmp_path / "new", "--shard-samples", 5)
    call("shardtool", "verify", tmp_path / "new")
    old, new = ({} for _ in range(2))
    for members, folder in ((old, captioned), (new, tmp_path / "new")):
        for shard in folder.glob("*.tar"):
            members |= members_of(shard)
    assert new == old


def test_info_counts_each_class(shards):
    names = json.loads((shards / "_info.json").read_text())["classes"]
    all_labels = [label for _, label in labels(shards)]
    assert info(shards)["class_counts"] == [
        {"label": label, "class": name, "samples": all_labels.count(label)}
        for label, name in enumerate(names)
    ]


def test_verify_names_each_wrong_member(tmp_path):
    wrong = {1: {"txt": b"\xff"}, 2: {"json": b"{"}, 5: {"npy": npy([1, 2])[:-1]}, 6: {"jpg": b""}}
    folder = write_dataset(tmp_path, 9, wrong)
    call("shardtool", "index", folder)
    shard = folder / "1.tar"
    shard.write_bytes(shard.read_bytes().replace("№4".encode(), "№5".encode()))
    report = json.loads(call("shardtool", "verify", folder, "--json", status=1).stdout)
    assert [(fault["key"], fault["reason"]) for fault in report["faults"]] == [
        *((key, "bad_member") for key in ("s001", "s002", "s005")),
        ("s006", "bad_image"),
        ("s004", "changed"),
    ]


def test_a_compressed_shard_of_text_is_read_through_the_cache(tmp_path):
    shard = write_tar(tmp_path / "a.tar", {f"{n}.txt": b"x" * n for n in range(5)})
    (tmp_path / "a.tgz").write_bytes(gzip.compress(shard.read_bytes()))
    for _ in range(2):
        loader = loader_of(tmp_path / "a.tgz", {"text": {"text": "txt"}})
        assert column(loader, "text") == ["x" * n for n in range(5)]


def test_a_key_may_return_if_each_run_is_a_whole_sample(tmp_path):
    def shard(*runs):
        return write_shard(tmp_path / "a.tar", [{"__key__": key, **run} for key, run in runs])

    first, other = ("a", {"jpg": IMAGE, "cls": b"1"}), ("b", {"jpg": IMAGE, "cls": b"2"})
    whole = shard(first, other, ("a", {"png": sample_of(1)["png"], "cls": b"3"}))
    assert labels(whole) == [("a", 1), ("b", 2), ("a", 3)]
    theirs, ours = read_with_both(whole)
    assert ours == theirs
    call("shardtool", "verify", whole)
    call("shardtool", "reshard", whole, tmp_path / "new")
    assert sorted(label for _, label in labels(tmp_path / "new")) == [1, 2, 3]
    for rest in ({"txt": b"late"}, {"jpg": IMAGE}):
        apart = shard(first, other, ("a", rest))
        assert "members of 'a' are apart" in refusal("shardtool", "ls", apart)


@pytest.fixture
def newly_labelled(tmp_path):
    """Of these, the first release found a label only in the first four."""
    sources = [{"cls": b"0"}, {"cls": b"1", "class": b"4"}] * 2
    sources += [{"class": b"2"}, {"output.cls": b"3", "json": b"{}"}]
    sources += [{"json": b'{"label": 4, "similarity": NaN}'}]
    samples = [{"__key__": f"s{i}", "jpg": IMAGE, **label} for i, label in enumerate(sources)]
    return write_shard(tmp_path / "labels.tar", samples)


def test_labels_as_python_webdataset_takes_them(newly_labelled):
    assert [label for _, label in labels(newly_labelled)] == [0, 1, 0, 1, 2, 3, 4]


def test_a_run_from_the_first_release_keeps_the_labels_that_it_found(newly_labelled, tmp_path):
    def train(run, *words):
        recipe = [*TINY, f"data.train={newly_labelled}", "batch={micro: 2, global: 2}"]
        call("tarmill", "train", *recipe, f"run={tmp_path / run}", *words, "--threads", 1)
        return Run(tmp_path / run).weights_hash()

    train("old", "length=4", "data.fields.rules=1")
    saved = tmp_path / "old/recipe.yaml"
    saved.write_text(saved.read_text().replace("    rules: 1\n", ""))
    assert "rules" not in saved.read_text()
    train("old", "length=8")
    assert train("old", "length=12") == train("calm", "length=12", "data.fields.rules=1")
    assert train("new", "length=12") != train("calm", "length=12", "data.fields.rules=1")


def test_timms_alt_label_is_the_label(tmp_path):
    folder = tmp_path / "timm"
    folder.mkdir()
    splits = {}
    for split in ("train", "validation"):
        meta = [json.dumps({"label": 0, "real": real}).encode() for real in (5, -1, 7)]
        samples = [
            {"__key__": f"s{i}", "jpg": IMAGE, "cls": b"0", "json": m} for i, m in enumerate(meta)
        ]
        splits[split] = {"filenames": [write_shard(folder / f"{split}.tar", samples).name]}
    splits["validation"]["alt_label"] = "real"
    (folder / "_info.json").write_text(json.dumps({"splits": splits}))

    def check(shards):
        assert [label for _, label in labels(shards)] == [0, 0, 0]
        result = call("shardtool", "ls", shards, "--split", "val", "--json")
        assert sorted(row["label"] for row in json_lines(result.stdout)) == [5, 7]
        assert "other fields" not in result.stderr

    check(folder)
    assert labels(folder, "--split", "val", "--label-field", "cls")[0] == ("s0", 0)
    call("shardtool", "index", folder)
    check(folder)
    call("shardtool", "reshard", folder, tmp_path / "new")
    check(tmp_path / "new")


def test_a_released_index_serves_labelled_images_and_a_new_one_is_built_for_more(tmp_path, capfd):
    shards = shutil.copytree(FIXTURES / "format-1/seek-tables", tmp_path / "shards")
    for index in shards.glob("*.idx"):
        index.touch()
    data = {"cache": str(tmp_path / "cache")}
    default = list(loader_of(shards, None, 1, "train", data=data))
    assert capfd.readouterr().err == ""
    assert not list((tmp_path / "cache").rglob("*.idx"))

    outputs = {"image": {"image": "jpg"}, "text": {"text": "cls"}}
    for is_first in (True, False):
        batches = list(loader_of(shards, outputs, 1, "train", data=data))
        assert ("building a new index for 3 shards" in capfd.readouterr().err) == is_first
        assert column(batches, "image") == [images[0].tolist() for images, _ in default]
        assert column(batches, "text") == [str(int(label)) for _, label in default]

    # The old index's checksums still guard the images.
    shard = min(shards.glob("*.tar"))
    damaged = bytearray(shard.read_bytes())
    damaged[5000] ^= 1
    shard.write_bytes(damaged)
    words = [f"data.val={shard}", f"data.outputs={json.dumps(outputs)}", "--split", "val"]
    assert dump(tmp_path / "out", *words)[0]["weight"] == 0


def test_an_index_of_all_members_still_opens(tmp_path, capfd):
    shards = shutil.copytree(FIXTURES / "all-members-1", tmp_path / "shards")
    (shards / "mixed.tar.idx").touch()
    outputs = {"image": {"image": "jpg"}, "text": {"text": "txt", "default": None}, "key": "key"}
    data = {"cache": str(tmp_path / "cache")}
    batches = list(loader_of(shards, outputs, data=data))
    assert (batches[0]["key"], batches[0]["text"]) == (["a", "b"], ["no label", None])
    assert not list((tmp_path / "cache").rglob("*.idx"))
    assert capfd.readouterr().err == ""
    assert labels(shards) == [("b", 3)]
    report = json.loads(call("shardtool", "verify", shards, "--json", status=1).stdout)
    assert [fault["reason"] for fault in report["faults"]] == ["no_label"]
