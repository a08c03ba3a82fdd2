"""`shardtool pack` tells splits from classes, and says so when it guesses."""

import unicodedata

import miniatures
import pytest
from harness import call, refusal
from miniatures import lay_out, lines, zipped
from packing import ALL_TRAIN, CASES, Packed, images


def in_splits(train, val):
    """Three training images and one for validation. `{}` stands for the class."""
    paths = [(train, "cat", "a"), (train, "dog", "b"), (train, "dog", "c"), (val, "dog", "d")]
    return images(*(f"{folder.format(name)}/{stem}.jpg" for folder, name, stem in paths))


def assert_cats_and_dogs(packed):
    assert (packed.names(), packed.names("val")) == (["cat", "dog", "dog"], ["dog"])
    assert packed.classes == ["cat", "dog"]


def test_split_names(tmp_path):
    packed = Packed(tmp_path, CASES / "split-names/src", options=[])
    assert (packed.names(), packed.names("val")) == (["cat"] * 2 + ["dog"] * 2, ["cat", "dog"])
    assert "warning" not in packed.said


@pytest.mark.parametrize(
    ("train", "val"),
    [
        ("Training Data/{}", "Testing Data/{}"),
        ("TrainSet/{}", "ValSet/{}"),
        ("train2017/{}", "val2017/{}"),
        ("train/{}", "dev/{}"),
        ("seg_train/{}", "seg_test/{}"),
        ("training_set/training_set/{}", "test_set/test_set/{}"),
        ("archive/pets/train/{}", "archive/pets/valid/{}"),
        ("{}/train", "{}/test"),
        ("{}", "test/{}"),
    ],
)
@pytest.mark.parametrize("form", ["folder", "zip"])
def test_splits_in_any_dress(train, val, form, tmp_path):
    files = in_splits(train, val)
    sources = ["p.zip"] if form == "zip" else []
    assert_cats_and_dogs(Packed(tmp_path, {"p.zip": zipped(files)} if sources else files, *sources))


@pytest.mark.parametrize("names", [("training_set", "test_set"), ("cars_train", "cars_test")])
def test_splits_as_two_sources(names, tmp_path):
    assert_cats_and_dogs(Packed(tmp_path, in_splits(*(name + "/{}" for name in names)), *names))


def test_val_goes_before_test_and_the_rest_is_named(tmp_path):
    files = in_splits("train_set/{}", "val_set/{}") | images("test_set/cat/e.jpg", "more/cat/f.jpg")
    packed = Packed(tmp_path / "guessed", files)
    assert_cats_and_dogs(packed)
    assert "--splits" in packed.warning("in test_set/")
    assert "--splits" in packed.warning("in more/")
    chosen = Packed(tmp_path, files, options=["--splits", "more,test_set/"])
    assert (chosen.names(), chosen.names("val")) == (["cat"], ["cat"])


def test_a_lone_test_folder_is_no_class(tmp_path):
    packed = Packed(tmp_path, images("test/cat/a.jpg", "test/dog/b.jpg"))
    assert (packed.names(), packed.names("val")) == ([], ["cat", "dog"])


def test_unlabelled_splits_are_no_classes(tmp_path):
    packed = Packed(tmp_path, images("train_images/a.jpg", "test_images/b.jpg"))
    assert (packed.classes, list(packed.splits)) == ([], ["train", "val"])


@pytest.mark.parametrize("names", [["bullet_train", "test_tube"], ["train", "valley"]])
def test_classes_that_sound_like_splits(names, tmp_path):
    packed = Packed(tmp_path, images(*(f"{name}/a.jpg" for name in names)))
    assert packed.classes == names
    assert "warning" not in packed.said


def test_a_folder_that_may_be_either_stays_a_class_with_a_warning(tmp_path):
    files = images("cat/a.jpg", "dog/b.jpg", "test/c.jpg")
    packed = Packed(tmp_path / "guessed", files)
    assert packed.classes == ["cat", "dog", "test"]
    assert "--splits .,test" in packed.warning("test/ is taken for a class")
    assert Packed(tmp_path / "split", files, options=["--splits", ".,test"]).classes == [
        "cat",
        "dog",
    ]
    assert "warning" not in Packed(tmp_path, files, options=["--classes", "folders"]).said


def test_splits_with_names_of_their_own(tmp_path):
    files = in_splits("entrainement/{}", "essai/{}")
    guessed = Packed(tmp_path / "guessed", files)
    assert guessed.classes == ["entrainement", "essai"]
    assert guessed.warning("--splits TRAIN,VAL")
    assert_cats_and_dogs(Packed(tmp_path, files, options=["--splits", "entrainement,essai"]))
    words = [tmp_path / "source", tmp_path / "no", "--splits", "entrainement,esai"]
    assert "no such folders" in refusal("shardtool", "pack", *words, status=2)


def test_splits_none(tmp_path):
    files = images("car/x/a.jpg", "train/y/b.jpg")
    assert Packed(tmp_path, files, options=["--splits", "none"]).classes == ["car", "train"]


@pytest.mark.parametrize(
    ("case", "sources"),
    [
        ("hf-metadata-csv", []),
        ("hf-metadata-jsonl", []),
        ("hf-metadata-csv", ["train/metadata.csv", "test/metadata.csv"]),
        ("hf-metadata-jsonl", ["train", "test"]),
    ],
)
def test_hugging_faces_image_folder(case, sources, tmp_path):
    source = CASES / case / "src"
    packed = Packed(tmp_path, source, *sources, options=[])
    for split, folder in [("train", "train"), ("val", "test")]:
        assert packed.names(split) == ["cat", "dog"] * 2
        stored = [sample["jpg"] for sample in packed.splits[split]]
        assert stored == [(source / folder / f"{n}.jpg").read_bytes() for n in range(4)]


def test_metadata_outranks_folders_if_it_has_labels(tmp_path):
    files = images("2019/a.jpg", "2020/b.jpg")
    rows = ["2019/a.jpg,dog", "2020/b.jpg,cat"]
    labelled = files | {"metadata.csv": lines(["file_name,label", *rows])}
    assert Packed(tmp_path / "a", labelled).names() == ["dog", "cat"]
    assert Packed(tmp_path / "b", labelled, options=["--classes", "folders"]).classes[0] == "2019"
    other = files | {"metadata.csv": lines(["file_name,animal", *rows])}
    assert "--label-column" in Packed(tmp_path / "c", other).warning("metadata.csv")
    assert Packed(tmp_path, other, options=["--label-column", "animal"]).classes == ["cat", "dog"]


def test_numbered_folders(tmp_path):
    source = CASES / "numbered-folders/src"
    guessed = Packed(tmp_path / "guessed", source)
    assert guessed.classes[2] == "10"
    assert "'10' gets the label 2" in guessed.warning("--classes numbers")
    numbers = Packed(tmp_path, source, options=["--classes", "numbers"])
    assert numbers.labels() == [0, 1, 10, 11, *range(2, 10)]
    assert "warning" not in numbers.said
    words = [CASES / "split-names/src", tmp_path / "no", "--classes", "numbers"]
    assert "'cat' is not a number" in refusal("shardtool", "pack", *words)


@pytest.mark.parametrize(("names", "warns"), [("012", False), ("123", True)])
def test_numbered_folders_warn_only_if_a_label_differs(names, warns, tmp_path):
    packed = Packed(tmp_path, images(*(f"{name}/a.jpg" for name in names)))
    assert ("--classes numbers" in packed.said) == warns


def test_nested_classes(tmp_path):
    source = CASES / "nested-classes/src"
    guessed = Packed(tmp_path / "guessed", source, options=[])
    assert guessed.classes == ["a", "b"]
    assert guessed.warning("--classes leaves")
    leaves = Packed(tmp_path, source, options=["--classes", "leaves"])
    assert leaves.names("val") == leaves.classes == ["airfield", "alley", "barn", "beach"]


def test_leaves_of_one_name_stay_apart_unless_a_list_joins_them(tmp_path):
    files = images("h/hotel/outdoor/a.jpg", "i/inn/outdoor/b.jpg", "z/zoo/c.jpg")
    apart = Packed(tmp_path / "apart", files, options=["--classes", "leaves"])
    assert apart.classes == ["h/hotel/outdoor", "i/inn/outdoor", "zoo"]
    assert apart.warning("several folders are called 'outdoor'")
    (tmp_path / "classes.txt").write_text("zoo\noutdoor\n")
    assert Packed(tmp_path, files, options=["--classes", tmp_path / "classes.txt"]).labels() == [
        1,
        1,
        0,
    ]


@pytest.mark.parametrize("line", ["{}\n", "{} tench, Tinca tinca\r\n"])
def test_a_subset_of_wnids(line, tmp_path):
    source = CASES / "wnid-subset/src"
    guessed = Packed(tmp_path / "guessed", source, options=[])
    assert sorted(set(guessed.labels())) == [0, 1, 2]
    assert "--classes FILE" in guessed.warning("not ImageNet-1k's labels")
    wnids = [f"n{n:08}" for n in range(1000)]
    wnids[0], wnids[65], wnids[278] = "n01440764", "n01751748", "n02119789"
    (tmp_path / "synsets.txt").write_text("".join(map(line.format, wnids)), "utf-8-sig")
    listed = Packed(tmp_path, source, options=["--classes", tmp_path / "synsets.txt"])
    assert (sorted(set(listed.labels("val"))), listed.classes) == ([0, 65, 278], wnids)


def test_a_subset_with_the_devkit_needs_no_warning(tmp_path):
    assert "--classes FILE" not in Packed(tmp_path, miniatures.ImageNet().official()).said


def test_a_test_set_takes_the_training_sets_numbering(tmp_path):
    train = Packed(tmp_path / "train", images("ant/a.jpg", "bee/b.jpg", "café/c.jpg"))
    numbering = [*ALL_TRAIN, "--classes", train.folder]
    files = images("bee/a.jpg", unicodedata.normalize("NFD", "café/b.jpg"))
    test = Packed(tmp_path / "test", files, options=numbering)
    assert (test.labels(), test.classes) == ([1, 2], train.classes)
    for column, labels in [(["café", "ant"], [2, 0]), (["2.0", "1"], [2, 1])]:
        rows = {"l.csv": lines(f"{n}.jpg,{label}" for n, label in enumerate(column))}
        listed = Packed(tmp_path / column[0], images("0.jpg", "1.jpg") | rows, options=numbering)
        assert (listed.labels(), listed.classes) == (labels, train.classes)


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["cat"], "has no class 'dog'"),
        (["label", "cat", "dog"], "may be a header"),
        (["cat", "dog", "cat"], "both the label 0 and 2"),
        ([], "gives no classes"),
    ],
)
def test_a_list_of_classes_that_does_not_fit(names, cause, tmp_path):
    lay_out(tmp_path, {"c.txt": lines(names)})
    words = [CASES / "split-names/src", tmp_path / "out", "--classes", tmp_path / "c.txt"]
    assert cause in refusal("shardtool", "pack", *words)


def test_one_class_in_two_unicode_forms(tmp_path):
    files = images("train/café/a.jpg", unicodedata.normalize("NFD", "val/café/b.jpg"))
    assert len(Packed(tmp_path, files).classes) == 1


def test_a_dry_run_shows_the_classes_and_writes_nothing(tmp_path):
    result = call("shardtool", "pack", CASES / "split-names/src", tmp_path / "out", "--dry-run")
    assert "0 'cat' (3), 1 'dog' (3)" in result.stderr
    assert result.stdout == "train: 4 samples to write\nval: 2 samples to write\n"
    assert not (tmp_path / "out").exists()
