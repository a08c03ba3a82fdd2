import io
import json
import os
import shlex
import shutil
from collections import Counter

import numpy as np
import pytest
import webdataset
from harness import call, contents, listing, members_of, refusal, with_mounts, write_tar
from PIL import ExifTags, Image, ImageOps

from tools.jobs import command


def info(*shards):
    return json.loads(call("shardtool", "info", *shards, "--json").stdout)


def test_python_webdataset_reads_the_very_images(image_folder, tmp_path):
    call("shardtool", "pack", image_folder, tmp_path, "--shard-size", "100kB")
    classes = json.loads((tmp_path / "_info.json").read_text())["classes"]
    source = sorted(image_folder.glob("*/*.jpg"))
    tars = sorted(tmp_path.glob("*.tar"))
    assert classes == sorted(folder.name for folder in image_folder.iterdir())
    assert max(tar.stat().st_size for tar in tars) <= 100_000

    samples = list(webdataset.WebDataset([str(tar) for tar in tars], shardshuffle=False))
    assert sorted(int(sample["__key__"][:8]) for sample in samples) == list(range(len(source)))
    for sample in samples:
        original = source[int(sample["__key__"][:8])]
        assert sample["jpg"] == original.read_bytes()
        assert classes[int(sample["cls"])] == original.parent.name

    held_out = Counter(row["label"] for row in listing(tmp_path, "--split", "val"))
    assert held_out == dict.fromkeys(range(5), 5)
    assert {row["label"] for row in listing(tars[0])} == set(range(5))


def test_the_same_bytes_on_every_run_and_nothing_is_replaced(image_folder, tmp_path):
    def pack(folder, *extra, **options):
        call(
            "shardtool",
            "pack",
            image_folder,
            tmp_path / folder,
            "--shard-samples",
            30,
            *extra,
            **options,
        )
        return contents(tmp_path / folder)

    first = pack("a")
    assert pack("b", before=["taskset", "-c", str(min(os.sched_getaffinity(0)))]) == first
    assert pack("c", "--seed", 1) != first
    assert pack("a") == first
    assert pack("a", "--seed", 1, status=1) == first


def test_folders_as_people_keep_them(tmp_path):
    source = tmp_path / "my photos"
    for name in [
        "Train/cat/a.v2.JPEG",
        "Train/dög/deep/b\tc.png",
        "Train/emu/no-ending",
        "valid/emu/e.jpg",
    ]:
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 8)).save(source / name, "PNG" if name.endswith("png") else "JPEG")
    (source / "Train/.ipynb_checkpoints").mkdir()
    (source / "Train/cat/._a.v2.JPEG").write_bytes(b"\xff\xd8\xff litter")
    (source / "Train/cat/phone.HEIC").write_bytes(b"\0\0\0\x18ftypheic" + bytes(20))
    (source / "Train/cat/loop").symlink_to(".")

    for _ in range(2):  # The output lies inside the source, and must not become part of it.
        result = call("shardtool", "pack", source, source / "shards")
    assert "1 file is left out (HEIC: convert" in result.stderr
    assert sorted(members_of(source / "shards/my photos-train-000000.tar")) == [
        *("00000000_a_v2.cls", "00000000_a_v2.jpg", "00000001_b_c.cls", "00000001_b_c.png"),
        *("00000002_no-ending.cls", "00000002_no-ending.jpg"),
    ]
    assert [row["label"] for row in listing(source / "shards", "--split", "val")] == [2]


def test_an_unfinished_pack_leaves_only_whole_shards_and_can_be_run_again(image_folder, tmp_path):
    out = tmp_path / "out"
    pack = ["shardtool", "pack", image_folder, out]
    assert "cannot write" in refusal(*pack, before=["prlimit", "--fsize=200000"])
    assert {path.name for path in out.iterdir() if "val" not in path.name} == {"_unfinished"}
    assert "has not finished" in refusal("shardtool", "ls", out)
    call(*pack)
    assert info(out)["samples"] == 225


def test_a_full_disk_is_named(image_folder, tmp_path):
    full = with_mounts(f"mount -t tmpfs -o size=64k none {tmp_path}")
    assert "The disk is full" in refusal("shardtool", "pack", image_folder, tmp_path, before=full)


def test_a_folder_with_no_images_is_explained(tmp_path):
    (tmp_path / "empty").mkdir()
    assert "FOLDER/cat/1.jpg" in refusal("shardtool", "pack", tmp_path / "empty", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_every_way_to_name_shards_gives_one_dataset(shards):
    names = [shards / f"shapes-train-{i:06}.tar" for i in range(3)]
    expected = info(*names)
    assert (expected["shards"], expected["samples"], expected["classes"]) == (3, 203, 5)
    assert expected["bytes"] == sum(name.stat().st_size for name in names)
    for pattern in ["", "shapes-train-{000000..000002}.tar", "*-train-*"]:
        assert info(shards / pattern) == expected
    short = call("shardtool", "info", shards / "shapes-train-{000000..000001}.tar")
    assert "leaves out 1 of the 3 train shards" in short.stderr
    missing = refusal("shardtool", "info", shards / "shapes-train-{000000..000003}.tar")
    assert "shapes-train-000003.tar: cannot open" in missing


def test_index_writes_what_pack_does(shards, tmp_path):
    call("shardtool", "index", shards, "--out", tmp_path)
    packed = {k: v for k, v in contents(shards).items() if k.suffix in (".idx", ".bin")}
    assert contents(tmp_path) == packed


@pytest.mark.parametrize("fault", ["other shard", "edited label", "damaged index"])
def test_a_wrong_index_is_never_trusted(shards, tmp_path, fault):
    tar = shutil.copy(shards / "shapes-train-000000.tar", tmp_path / "a.tar")
    index = shutil.copy(shards / "shapes-train-000000.tar.idx", tmp_path / "a.tar.idx")
    if fault == "other shard":
        shutil.copy(shards / "shapes-train-000001.tar.idx", index)
    elif fault == "damaged index":
        index.write_bytes(index.read_bytes()[:-5] + b"wrong")
    else:
        data = bytearray(tar.read_bytes())
        data[data.index(listing(tar)[50]["key"].encode() + b".cls") + 512] = ord("9")
        tar.write_bytes(data)
        os.utime(index, (1, 1))

    labels = [int(data) for name, data in members_of(tar).items() if name.endswith(".cls")]
    assert [row["label"] for row in listing(tar)] == labels
    assert "a.tar.idx: not used" in call("shardtool", "ls", tar).stderr


def test_a_key_cannot_break_a_line_of_the_listing(tmp_path):
    tar = write_tar(tmp_path / "a.tar", {"a\nb\tc.cls": b"1", "a\nb\tc.jpg": b"x"})
    assert call("shardtool", "ls", tar).stdout == f"a\\x0ab\\x09c\t1\t{tar}\n"
    assert listing(tar)[0]["key"] == "a\nb\tc"


def test_timm_reads_both_splits(shards):
    timm_data = pytest.importorskip("timm.data")
    for split in ("train", "val"):
        dataset = timm_data.create_dataset("wds/", root=str(shards), split=split)
        expected = [row["label"] for row in listing(shards, "--split", split)]
        assert len(dataset) == len(expected)
        assert [(image.size, label) for image, label in dataset] == [
            ((32, 32), n) for n in expected
        ]


def test_after_a_full_disk_pack_goes_on_without_reading_what_it_has_done(image_folder, tmp_path):
    source = shutil.copytree(image_folder, tmp_path / "shapes")
    options = ["--shard-samples", 10]
    call("shardtool", "pack", source, tmp_path / "calm", *options)
    small, out = tmp_path / "small", tmp_path / "out"
    small.mkdir()
    words = shlex.join(command("shardtool", "pack", source, small, *options))
    script = f"mount -t tmpfs -o size=500k none {small} && ! {words} && cp -r {small} {out}"
    stopped = call("shardtool", "--version", before=with_mounts(script))
    assert "The disk is full" in stopped.stderr

    done = [path.with_suffix("") for path in out.glob("*.idx")]
    assert 0 < len(done) < 26
    originals = sorted(source.glob("*/*.jpg"))
    for row in listing(*done):  # Were it read again, the shard would differ and be refused.
        path = originals[int(row["key"][:8])]
        path.write_bytes(path.read_bytes()[:20].ljust(path.stat().st_size))
    assert "going on" in call("shardtool", "pack", source, out, *options).stderr
    assert contents(out) == contents(tmp_path / "calm")


def test_another_programs_index_is_neither_replaced_nor_mistaken(shards, tmp_path):
    tar = shutil.copy(shards / "shapes-train-000000.tar", tmp_path / "a.tar")
    (tmp_path / "a.tar.idx").write_text("v1.2 100\n")
    assert "a.tar.idx: is not a tarmill index" in refusal("shardtool", "index", tar)
    assert (tmp_path / "a.tar.idx").read_text() == "v1.2 100\n"
    assert call("shardtool", "info", tar).stderr == ""


def packed_images(source, out, *options):
    call("shardtool", "pack", source, out, "--val-share", 0, *options)
    members = members_of(next(out.glob("*.tar")))
    return {name[9:]: data for name, data in members.items() if not name.endswith(".cls")}


def test_photos_are_turned_upright_and_shrunk(tmp_path):
    (tmp_path / "photos/cat").mkdir(parents=True)
    ramp = Image.linear_gradient("L")
    photo = Image.merge("RGB", [ramp, ramp.rotate(90), ramp]).resize((90, 60))
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        photo.save(tmp_path / f"photos/cat/{orientation}.jpg", exif=exif, quality=95)
    photo.save(tmp_path / "photos/cat/drawing.png")
    photo.resize((20, 10)).save(tmp_path / "photos/cat/small.webp")
    stored = {path.name: path.read_bytes() for path in (tmp_path / "photos/cat").iterdir()}

    assert packed_images(tmp_path / "photos", tmp_path / "a", "--orient", "ignore") == stored
    turned = packed_images(tmp_path / "photos", tmp_path / "b")
    shrunk = packed_images(tmp_path / "photos", tmp_path / "c", "--max-side", 45)
    assert turned["1.jpg"] == stored["1.jpg"]
    assert shrunk["small.webp"] == stored["small.webp"]
    for name in stored.keys() - {"small.webp"}:
        upright = ImageOps.exif_transpose(Image.open(io.BytesIO(stored[name])))
        for data, expected in [(turned[name], upright), (shrunk[name], upright.reduce(2))]:
            made = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
            assert made.size == expected.size
            assert np.abs(np.asarray(made, int) - np.asarray(expected)).mean() < 2
