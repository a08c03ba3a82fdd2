"""Labels in shards that other people wrote, and what is said of those that cannot be used."""

import json

import pytest
from harness import TINY, call, listing, members_of, refusal, write_tar
from miniatures import jpeg
from packing import CASES

import tarmill


def labels_of(shards):
    return [row["label"] for row in listing(shards)]


def dumped(shards, folder, *words, **options):
    recipe = [*TINY[1:3], f"data.train={shards}", *words]
    return call("tarmill-loader", "dump", *recipe, "--out", folder, **options).stderr


@pytest.mark.parametrize(
    ("case", "labels"), [("float-cls", [0, 1, 2, 3]), ("windows-cls", [1, 2, 3])]
)
def test_labels_as_numpy_and_windows_write_them(case, labels):
    shard = CASES / case / "s.tar"
    assert labels_of(shard) == labels
    with tarmill.Loader(str(shard), batch_size=1, outputs={"y": {"label": "cls"}}) as loader:
        assert sorted(int(batch["y"]) for batch in loader) == labels


def test_an_old_run_gains_no_samples(tmp_path):
    members = {"a.jpg": jpeg(0), "a.cls": b"1", "b.jpg": jpeg(1), "b.cls": b"2.0"}
    members |= {"c.ppm": b"P6 1 1 255 abc", "c.cls": b"3"}
    members |= {"d.jpg": jpeg(2), "d.json": b'{"label": "4"}'}
    shard = write_tar(tmp_path / "s.tar", members)
    assert labels_of(shard) == [1, 2, 3, 4]
    for name in ["scanned", "indexed"]:
        dumped(shard, tmp_path / name, "data.fields.rules=1")
        rows = (tmp_path / name / "samples.jsonl").read_text().splitlines()
        assert {json.loads(row)["key"] for row in rows} == {"a"}
        call("shardtool", "index", shard)


def test_names_as_labels_are_shown_and_can_be_numbered(tmp_path):
    shard = CASES / "string-cls/s.tar"
    cure = "shardtool reshard SHARDS OUT --classes names"
    messages = [call("shardtool", "ls", shard).stderr, dumped(shard, tmp_path / "d", status=1)]
    for said in messages:
        assert "its label is 'cat'" in said
        assert cure in said
        assert "a sample needs" not in said
    names = {key[:-4]: text.decode() for key, text in members_of(shard).items() if "cls" in key}
    (tmp_path / "list.txt").write_text("\n".join(["ant", *sorted(set(names.values()))[::-1]]))
    for out, numbering, first in [("a", "names", "cat"), ("b", tmp_path / "list.txt", "ant")]:
        call("shardtool", "reshard", shard, tmp_path / out, "--classes", numbering)
        classes = json.loads((tmp_path / out / "_info.json").read_text())["classes"]
        assert {row["key"]: classes[row["label"]] for row in listing(tmp_path / out)} == names
        assert classes[0] == first
    words = [tmp_path / "a", tmp_path / "c", "--classes", "names"]
    assert "no label of these shards is a name" in refusal("shardtool", "reshard", *words)


def test_a_few_bad_labels_are_shown_too(tmp_path):
    members = {"a.jpg": jpeg(0), "a.cls": b"1", "b.jpg": jpeg(1), "b.cls": b"2.5"}
    shard = write_tar(tmp_path / "s.tar", members)
    assert "its label is '2.5'" in dumped(shard, tmp_path / "d")
    assert (
        "'b': bad_label: its label is '2.5'" in call("shardtool", "verify", shard, status=1).stdout
    )


def test_dotted_keys(tmp_path):
    shard = CASES / "dotted-keys/s.tar"
    messages = [call("shardtool", "ls", shard).stderr, dumped(shard, tmp_path / "d")]
    for said in [*messages, call("shardtool", "verify", shard, status=1).stderr]:
        assert "5 images" in said
        assert "first dot" in said
        assert "shardtool pack" in said
    call("shardtool", "pack", CASES / "dotted-keys/src", tmp_path / "out", "--val-share", 0)
    assert len(listing(tmp_path / "out")) == 6
