"""`shardtool pack` on each layout that it knows."""

import io
import json
import pickle

import miniatures
import numpy as np
import pytest
from harness import call, contents, members_of, refusal
from miniatures import jpeg, lay_out, lines, tar, under, zipped
from PIL import Image


class Packed:
    def __init__(self, tmp_path, files, *sources, options=()):
        """Packs the `sources` among `files`, or else their folder, which must stay as it was."""
        source = lay_out(tmp_path / "source", files)
        self.folder = tmp_path / "out"
        named = [source / name for name in sources] or [source]
        self.said = call("shardtool", "pack", *named, self.folder, *options).stderr
        assert {str(path): data for path, data in contents(source).items()} == files
        self.manifest = json.loads((self.folder / "_info.json").read_text())
        self.classes = self.manifest["classes"]

    def labels(self, decode=bytes):
        """For each split, the label of each image."""
        found = {}
        for split, listed in self.manifest["splits"].items():
            data = [
                d for name in listed["filenames"] for d in members_of(self.folder / name).values()
            ]
            found[split] = {decode(p): int(n) for n, p in zip(data[::2], data[1::2], strict=True)}
            assert len(found[split]) == listed["num_samples"]
        return found


def pixels(png):
    return Image.open(io.BytesIO(png), formats=["PNG"]).tobytes()


IMAGENET = miniatures.ImageNet()
OFFICIAL = ["ILSVRC2012_devkit_t12.tar.gz", "ILSVRC2012_img_val.tar", "ILSVRC2012_img_train.tar"]


@pytest.mark.parametrize(
    ("make", "sources", "layout"),
    [
        (IMAGENET.official, [], "the official tars"),
        (IMAGENET.official, OFFICIAL, "the official tars"),
        (IMAGENET.unpacked_beside_the_tars, [], "the official tars"),
        (IMAGENET.kaggle, [], "Kaggle"),
        (IMAGENET.kaggle, ["ILSVRC", "LOC_val_solution.csv", "LOC_synset_mapping.txt"], "Kaggle"),
        (lambda: {"k.zip": zipped(IMAGENET.kaggle())}, ["k.zip"], "Kaggle"),
        (IMAGENET.half_prepared, [], "class tars and folders"),
        (IMAGENET.later_devkit, [], "class folders"),
        (IMAGENET.caffe, [], "class folders"),
        (IMAGENET.caffe, ["train", "val", "val.txt", "synsets.txt"], "class folders"),
    ],
)
def test_every_layout_of_imagenet_gives_the_same_dataset(make, sources, layout, tmp_path):
    packed = Packed(tmp_path, make(), *sources)
    assert f"ImageNet, as {layout}" in packed.said
    assert packed.classes == IMAGENET.wnids
    assert packed.labels() == IMAGENET.expected()
    assert "train has 9 images, where ImageNet-1k has 1,281,167" in packed.said
    assert "1 file is png under another extension" in packed.said
    assert "not images" not in packed.said
    keys = call("shardtool", "ls", packed.folder, "--split", "val").stdout.split()[::3]
    assert sorted(keys) == [f"{n - 1:08}_ILSVRC2012_val_{n:08}" for n in range(1, 6)]


def test_validation_images_with_no_labels_are_explained(tmp_path):
    source = lay_out(tmp_path / "source", IMAGENET.official())
    tars = [source / name for name in OFFICIAL[1:]]
    assert "Name ILSVRC2012_devkit_t12" in refusal("shardtool", "pack", *tars, tmp_path / "out")
    tars[1].write_bytes(tars[1].read_bytes()[:25000])
    assert "img_train.tar: the tar ends early" in refusal(
        "shardtool", "pack", source, tmp_path / "out"
    )
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("form", ["folder", "archive", "archive in a folder"])
@pytest.mark.parametrize("classes", [10, 100])
def test_cifar(classes, form, tmp_path):
    batches = [f"data_batch_{n}.bin" for n in range(1, 6)] if classes == 10 else ["train.bin"]
    test, table = (
        ("test_batch.bin", "batches.meta.txt")
        if classes == 10
        else ("test.bin", "fine_label_names.txt")
    )
    names = [f"class {classes - n}" for n in range(classes)]
    files, expected = {table: lines([*names, ""])}, {"train": {}, "val": {}}
    for seed, name in enumerate([*batches, test]):
        files[name], labels = miniatures.cifar_records(seed, 7, classes)
        expected["val" if name == test else "train"] |= labels
    archive = f"cifar-{classes}-binary.tar.gz"
    if form != "folder":
        files = {archive: tar(under("cifar-bin", files), "w:gz")}
    packed = Packed(tmp_path, files, *([archive] if form == "archive" else []))
    assert f"CIFAR-{classes}," in packed.said
    assert packed.classes == names
    assert packed.labels(pixels) == expected


@pytest.mark.parametrize(
    "names", [["data_batch_1", "test_batch", "batches.meta"], ["train", "test", "meta"]]
)
def test_cifars_pickles_lead_to_the_binary_edition(names, tmp_path):
    source = lay_out(tmp_path / "data", under("cifar-py", dict.fromkeys(names, pickle.dumps({}))))
    assert "cifar-10-binary.tar.gz" in refusal("shardtool", "pack", source, tmp_path / "out")


def test_mnist(tmp_path):
    files, expected = miniatures.mnist()
    packed = Packed(tmp_path, under("MNIST/raw", files))
    assert "MNIST, with 10 classes" in packed.said
    assert packed.labels(pixels) == expected
    cut = lay_out(
        tmp_path / "cut", files | {"t10k-labels.idx1-ubyte": files["t10k-labels.idx1-ubyte"][:-1]}
    )
    assert "declares 10 values, and holds 9" in refusal("shardtool", "pack", cut, tmp_path / "no")


@pytest.mark.parametrize("as_zip", [False, True])
def test_tiny_imagenet(as_zip, tmp_path):
    wnids = ["n09", "n02", "n05"]
    files = {"wnids.txt": lines(wnids), "words.txt": b"", "test/images/test_0.JPEG": jpeg(9)}
    for n, wnid in enumerate(wnids):
        files[f"train/{wnid}/images/{wnid}_0.JPEG"] = jpeg(n)
        files[f"train/{wnid}/{wnid}_boxes.txt"] = b""
        files[f"val/images/val_{n}.JPEG"] = jpeg(10 + n, "L")
    files["val/val_annotations.txt"] = lines(
        f"val_{n}.JPEG\t{w}\t0\t0\t9\t9" for n, w in enumerate(wnids)
    )
    files = under("tiny-imagenet-200", files)
    packed = (
        Packed(tmp_path, {"t.zip": zipped(files)}, "t.zip") if as_zip else Packed(tmp_path, files)
    )
    assert "Tiny ImageNet" in packed.said
    assert packed.labels() == {
        "train": {jpeg(0): 2, jpeg(1): 0, jpeg(2): 1},
        "val": {jpeg(10, "L"): 2, jpeg(11, "L"): 0, jpeg(12, "L"): 1},
    }


@pytest.mark.parametrize("unpacked", [False, True])
def test_flowers(unpacked, tmp_path):
    images = {f"jpg/image_{n:05}.jpg": jpeg(n) for n in range(1, 6)}
    sets = {"trnid": [4, 1], "valid": [2], "tstid": [3, 5]}
    files = {
        **(images if unpacked else {"102flowers.tgz": tar(images, "w:gz")}),
        "imagelabels.mat": miniatures.matlab(labels=np.array([[77, 102, 3, 1, 9]], np.uint8)),
        "setid.mat": miniatures.matlab(**{k: np.array([v], np.uint16) for k, v in sets.items()}),
    }
    packed = Packed(tmp_path, files)
    assert "Flowers-102, with 102 classes" in packed.said
    assert packed.labels() == {"train": {jpeg(4): 0, jpeg(1): 76}, "val": {jpeg(2): 101}}


def test_food(tmp_path):
    ids = ["waffles/10", "apple_pie/20", "waffles/30", "apple_pie/40"]
    files = {f"images/{name}.jpg": jpeg(n) for n, name in enumerate(ids)}
    files |= {"meta/train.txt": lines(ids[:3]), "meta/test.txt": lines([ids[3], "waffles/50"])}
    packed = Packed(tmp_path, {"food-101.tar.gz": tar(under("food-101", files), "w:gz")})
    assert "Food-101" in packed.said
    assert "listed but missing" in packed.said
    assert packed.labels() == {"train": {jpeg(0): 1, jpeg(1): 0, jpeg(2): 1}, "val": {jpeg(3): 0}}


def test_class_folders_in_archives_and_in_several_sources(tmp_path):
    train = {"photos/dog/1.jpg": jpeg(1), "photos/cat/1.jpg": jpeg(2), "__MACOSX/._1.jpg": b"x"}
    files = {"my-train.zip": zipped(train), "val/dog/2.jpg": jpeg(3)}
    packed = Packed(tmp_path, files, "my-train.zip", "val")
    assert packed.labels() == {"train": {jpeg(1): 1, jpeg(2): 0}, "val": {jpeg(3): 1}}


LISTED = {"img/a b.jpg": jpeg(1), "img/é.jpg": jpeg(2), "img/c,1.jpg": jpeg(3)}
TABLE = 'path,label\nimg/a b.jpg,great dane\nimg/é.jpg,cat\n"img/c,1.jpg",cat\n'


@pytest.mark.parametrize(
    "data",
    [
        TABLE.encode(),
        TABLE.replace("\n", "\r\n").encode("utf-8-sig"),
        TABLE.replace("\n", "\r").encode("cp1252"),
        TABLE.replace("/", "\\").encode("utf-16"),
        TABLE.partition("\n")[2].encode(),
        "img/a b.jpg great dane\nimg/é.jpg  cat\n\nimg/c,1.jpg\tcat".encode(),
        "great dane\timg/a b.jpg\ncat\t./img/é.jpg\ncat\timg/c,1.jpg\n".encode(),
        "sep=;\nMy pets;;\n\nClass;Size;File\ngreat dane;1,5;img/a b.jpg\n;;\n"
        " cat ;2;img/é.jpg\ncat;2;img/c,1.jpg".encode(),
        ',id,breed\n0,img/a b,great dane\n# seen twice\n1,img/é,cat\n2,"img/c,1",cat\n'.encode(),
    ],
)
def test_a_list_as_people_save_it(data, tmp_path):
    packed = Packed(tmp_path, LISTED | {"list.csv": data}, "list.csv", options=["--val-share", 0])
    assert packed.classes == ["cat", "great dane"]
    assert packed.labels() == {"train": {jpeg(1): 1, jpeg(2): 0, jpeg(3): 0}}
    warnings = [line for line in packed.said.splitlines() if "warning" in line]
    if b"\xe9.jpg" in data:
        assert "is read as Windows-1252" in warnings.pop()
    if b"My pets" in data or b"# seen twice" in data:
        assert "skipped as titles or comments" in warnings.pop()
    assert warnings == []


def test_a_list_with_numbers_splits_and_gaps(tmp_path):
    rows = [
        "file,label,split",
        "1.jpg,10.0,train",
        "2.jpg,2,Valid",
        "3.jpg,,train",
        "4.jpg,0,train",
        "5.jpg,0,test",
    ]
    files = {f"images/{n}.jpg": jpeg(n) for n in (1, 2, 3, 5)} | {"labels.csv": lines(rows)}
    packed = Packed(tmp_path, files)
    assert packed.labels() == {"train": {jpeg(1): 10}, "val": {jpeg(2): 2}}
    for remark in [
        "have no label",
        "not found: check their paths), such as '4.jpg'",
        "the split 'test'",
    ]:
        assert remark in packed.said


def test_a_list_for_each_split(tmp_path):
    files = {"a.jpg": jpeg(1), "b.jpg": jpeg(2), "train.txt": b"a.jpg 1", "val.txt": b"b.jpg 0"}
    packed = Packed(tmp_path, files, "train.txt", "val.txt")
    assert packed.labels() == {"train": {jpeg(1): 1}, "val": {jpeg(2): 0}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("path,colour,animal\na.jpg,black,cat\n", "which column has the labels"),
        ("path,label\na.jpg,cat\na.jpg,dog, large\n", "more cells than the header"),
        ("path,label\nelsewhere/a.jpg,cat\n", "name their folder as one more source"),
        ("PK\3\4\0\0\0\0\0", "Save a spreadsheet as CSV"),
    ],
)
def test_a_list_that_is_unclear_is_not_guessed_at(text, cause, tmp_path):
    source = lay_out(tmp_path, {"a.jpg": jpeg(1), "list.csv": text.encode()})
    message = refusal("shardtool", "pack", source / "list.csv", tmp_path / "out")
    assert "list.csv" in message
    assert cause in message
