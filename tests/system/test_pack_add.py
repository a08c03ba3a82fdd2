"""`shardtool pack --add` grows a dataset, and `ls` says where each sample came from."""

import json
import random
import shlex
import shutil
import subprocess
import time

import pytest
from harness import (
    FIXTURES,
    call,
    command,
    contents,
    encoded,
    json_lines,
    members_of,
    refusal,
    with_mounts,
)
from miniatures import jpeg, lay_out, lines
from packing import images
from PIL import Image


def photos(name, numbers):
    return {f"{name}/{n}.jpg": jpeg([n, *name.encode()]) for n in numbers}


class Collection:
    def __init__(self, work, files, *options):
        self.source, self.out = lay_out(work / "photos", files), work / "out"
        self.said = call("shardtool", "pack", self.source, self.out, *options).stderr

    def add(self, files, *options):
        lay_out(self.source, files)
        self.said = call("shardtool", "pack", "--add", self.source, self.out, *options).stderr

    def manifest(self):
        return json.loads((self.out / "_info.json").read_text())

    def samples(self):
        """The split, key, label and path of each, in the stored order."""
        return [
            (split, row["key"], row["label"], row.get("path"))
            for split in self.manifest()["splits"]
            for row in json_lines(
                call("shardtool", "ls", self.out, "--split", split, "--json").stdout
            )
        ]

    def forget_origins(self):
        for path in self.out.glob("*.origins"):
            path.unlink()


def test_ls_shows_each_samples_file(tmp_path):
    files = images("cat/deep/é 1.jpg", "cat/tab\t.jpg", "dog/x.jpg")
    out = Collection(tmp_path, files, "--val-share", 0).out
    call("shardtool", "reshard", out, tmp_path / "resharded")
    for folder in [out, tmp_path / "resharded"]:
        rows = json_lines(call("shardtool", "ls", folder, "--json").stdout)
        stored = members_of(rows[0]["shard"])
        assert {row["path"]: stored[row["key"] + ".jpg"] for row in rows} == files
    table = call("shardtool", "ls", out, "--paths").stdout.splitlines()
    assert sorted(row.split("\t")[3] for row in table) == [p.replace("\t", "\\x09") for p in files]


def test_origins_of_version_1_still_open():
    rows = json_lines(call("shardtool", "ls", FIXTURES / "origins-1", "--json").stdout)
    assert sorted(row["path"] for row in rows) == ["a/0.ppm", "a/1.ppm", "b/0.ppm", "b/1.ppm"]


@pytest.mark.parametrize("has_origins", [True, False])
@pytest.mark.parametrize("seed", range(2))
def test_old_images_keep_their_split_label_and_key(seed, has_origins, tmp_path):
    rng = random.Random(seed)
    files = photos("cat", range(0, 60, 2)) | photos("dog", range(0, 40, 2))
    dataset = Collection(tmp_path, files, "--shard-samples", 20, "--val-share", 0.2)
    assert "would draw another" in dataset.said
    assert "pack --add" in dataset.said
    classes = ["cat", "dog"]
    for new_class in ["bee", "ant"]:
        if not has_origins:
            dataset.forget_origins()
        before, stored = dataset.samples(), contents(dataset.out)
        more = photos(new_class, range(10)) | photos("cat", rng.sample(range(60), 20))
        added = more.keys() - files.keys()
        files |= more
        classes.append(new_class)
        dataset.add(more)
        after = dataset.samples()
        assert "warning" not in dataset.said
        assert [sample for sample in after if sample in before] == before
        assert {sample[3] for sample in after if sample not in before} == added
        assert len({key for _, key, _, _ in after}) == len(after) == len(files)
        assert dataset.manifest()["classes"] == classes
        assert all(path.startswith(classes[label]) for _, _, label, path in after if path)
        for label in range(len(classes)):
            splits = [sample[0] for sample in after if sample[2] == label]
            assert abs(splits.count("val") - 0.2 * len(splits)) < 1
        unchanged = {k: v for k, v in stored.items() if not k.name.startswith("_")}
        assert unchanged.items() <= contents(dataset.out).items()
    call("shardtool", "verify", dataset.out)
    stored = contents(dataset.out)
    dataset.add({})
    assert contents(dataset.out) == stored
    assert "pack --add" in refusal("shardtool", "pack", dataset.source, dataset.out)


@pytest.mark.parametrize("has_origins", [True, False])
def test_changed_removed_and_moved_files(has_origins, tmp_path):
    dataset = Collection(tmp_path, photos("cat", range(8)) | photos("dog", range(8, 16)))
    if not has_origins:
        dataset.forget_origins()
    before = dataset.samples()
    (dataset.source / "cat/1.jpg").unlink()
    (dataset.source / "cat/2.jpg").rename(dataset.source / "cat/renamed.jpg")
    (dataset.source / "cat/3.jpg").rename(dataset.source / "dog/3.jpg")
    dataset.add({"cat/4.jpg": jpeg(99)})
    assert dataset.samples() == before
    removed, changed, relabelled = (
        next(line for line in dataset.said.splitlines() if f"1 file is {word}" in line)
        for word in ["removed", "changed", "now in another class"]
    )
    assert removed.endswith("cat/1.jpg" if has_origins else "00000001_1")
    assert changed.endswith("cat/4.jpg")
    assert relabelled.endswith("dog/3.jpg ('cat', and now 'dog')")


def test_renumbered_files_are_known_by_their_content(tmp_path):
    dataset = Collection(tmp_path, {f"cat/{n}.jpg": jpeg(n) for n in range(4)})
    dataset.add({f"cat/{n + 1}.jpg": jpeg(n) for n in range(4)} | {"cat/0.jpg": jpeg(9)})
    assert list(members_of(dataset.out / "photos-train-000001.tar").values()) == [b"0", jpeg(9)]
    assert "warning" not in dataset.said


def test_a_copy_goes_to_the_split_of_its_original(tmp_path):
    files = photos("cat", range(10))
    dataset = Collection(tmp_path, files, "--val-share", 0.5)
    dataset.add({name.replace(".", " copy."): data for name, data in files.items()})
    splits = {path: split for split, _, _, path in dataset.samples()}
    assert [splits[name.replace(".", " copy.")] for name in files] == [
        splits[name] for name in files
    ]


def test_a_source_with_its_own_splits(tmp_path):
    dataset = Collection(tmp_path, images("train/cat/a.jpg", "train/cat/b.jpg", "val/cat/c.jpg"))
    (dataset.source / "train/cat/b.jpg").rename(dataset.source / "val/cat/b.jpg")
    dataset.add({"val/cat/d.jpg": jpeg(9)})
    assert sorted(path[-5] for split, *_, path in dataset.samples() if split == "val") == ["c", "d"]
    assert "now in the other split" in dataset.said


def test_a_list_keeps_its_numbers_and_an_images_captions_stay_together(tmp_path):
    files = images(*(f"{n}.jpg" for n in range(4)))
    numbers = Collection(tmp_path / "numbers", files | {"l.csv": b"0.jpg,1\n1.jpg,0"})
    numbers.add({"l.csv": b"2.jpg,10.0\n0.jpg,1\n1.jpg,0"})
    assert {path: label for *_, label, path in numbers.samples()}["2.jpg"] == 10
    rows = [f"{name},about {name}" for name in files]
    captions = Collection(
        tmp_path, files | {"l.csv": lines(["file,text", *rows])}, "--val-share", 0.5
    )
    captions.add({"l.csv": lines(["file,text", *(row + " again" for row in rows), *rows])})
    assert len({(split, path) for split, *_, path in captions.samples()}) == 4
    added = [members_of(path) for path in captions.out.glob("*1.tar")]
    texts = [data for shard in added for name, data in shard.items() if name.endswith("txt")]
    assert sorted(texts) == [f"about {name} again".encode() for name in files]


def test_shrunk_images_with_no_origins_are_recognised(tmp_path):
    files = {f"cat/{n}.png": encoded(Image.new("RGB", (40, 30), (n, 0, 0))) for n in range(3)}
    dataset = Collection(tmp_path, files, "--max-side", 20)
    dataset.forget_origins()
    (dataset.source / "cat/0.png").rename(dataset.source / "cat/first.png")
    dataset.add({"cat/new.jpg": jpeg(0)}, "--max-side", 20)
    assert len(dataset.samples()) == 4
    assert "warning" not in dataset.said


def test_a_dataset_that_the_release_packed(tmp_path):
    out = shutil.copytree(FIXTURES / "format-1/shards", tmp_path / "out")
    classes = json.loads((out / "_info.json").read_text())["classes"]
    files = {}
    for shard in out.glob("*.tar"):
        members = members_of(shard)
        for name in members.keys() - {name for name in members if name.endswith(".cls")}:
            label = int(members[name.split(".")[0] + ".cls"])
            files[f"{classes[label]}/{name[9:]}"] = members[name]
    before = call("shardtool", "ls", out).stdout
    source = lay_out(tmp_path / "grown", files | photos("a new class", range(2)))
    said = call("shardtool", "pack", "--add", source, out, "--val-share", 0).stderr
    assert "adding 2 for training and 0 for validation" in said
    assert "warning" not in said
    after = call("shardtool", "ls", out).stdout
    assert after.startswith(before)
    assert [row.split("\t")[1] for row in after[len(before) :].splitlines()] == [
        str(len(classes))
    ] * 2


def test_what_cannot_be_added_to(tmp_path):
    dataset = Collection(tmp_path, images("x/cat/a.jpg", "x/dog/b.jpg"), "--classes", "leaves")
    stored = contents(dataset.out)
    lay_out(dataset.source, {"x/cat/c.jpg": jpeg(9)})
    add = ["shardtool", "pack", "--add", dataset.source]
    assert "Give the --classes" in refusal(*add, dataset.out)
    assert "Give the --classes" in refusal(*add, dataset.out, "--classes", "none")
    assert "no dataset to add to" in refusal(*add, tmp_path / "typo")
    add += [dataset.out, "--classes", "leaves"]
    assert "train: 1 sample to write" in call(*add, "--dry-run").stdout
    assert contents(dataset.out) == stored
    (dataset.out / "photos-train-000001.tar").write_text("mine")
    assert "Move it away" in refusal(*add)
    assert "Move it away" in refusal(*add)
    manifest = dataset.manifest()
    del manifest["tarmill_version"]
    (dataset.out / "_info.json").write_text(json.dumps(manifest))
    assert "not made by shardtool" in refusal(*add)


@pytest.mark.parametrize("fault", ["kill", "full disk"])
def test_an_interrupted_addition_leaves_the_dataset_as_it_was(fault, tmp_path):
    dataset = Collection(tmp_path, photos("cat", range(10)))
    before = dataset.samples()
    calm = shutil.copytree(dataset.out, tmp_path / "calm")
    lay_out(dataset.source, photos("ant", range(400)))
    words = ["shardtool", "pack", "--add", dataset.source]
    if fault == "kill":
        with subprocess.Popen(command(*words, dataset.out, "--shard-samples", 1)) as process:
            while not list(dataset.out.glob("*-000003.tar")) and process.poll() is None:
                time.sleep(0.001)
            process.kill()
    else:
        small = tmp_path / "small"
        small.mkdir()
        add = shlex.join(command(*words, small, "--shard-samples", 5))
        script = f"mount -t tmpfs -o size=300k none {small} && cp {dataset.out}/* {small}"
        script += f" && ! {add} && cp -r {small}/. {dataset.out}"
        assert "disk is full" in call("shardtool", "--version", before=with_mounts(script)).stderr
    assert len(list(dataset.out.glob("*.tar"))) > 2
    assert dataset.samples() == before

    shutil.rmtree(dataset.source / "ant")  # The source may change before the next try.
    dataset.add(photos("bee", range(10)))
    call(*words, calm)
    assert contents(dataset.out) == contents(calm)
