"""`shardtool pack` on images with no classes, and with captions beside them or in a list."""

import json

import miniatures
import pytest
from harness import contents, members_of, refusal
from miniatures import jpeg, lay_out, lines, tar, under, zipped
from packing import ALL_TRAIN, Packed, numbered, table

A, B, C, D = map(jpeg, range(4))
CAPTIONS = ['"Hi", she said; a|b\tc', " two\nlines\r\nand a space ", "猫がソファで寝ている 🐈 é"]


def json_lines(rows):
    return "\n".join(json.dumps(dict(zip(rows[0], row, strict=True))) for row in rows[1:])


@pytest.mark.parametrize(
    ("files", "sources"),
    [
        ({"a.jpg": A, "b": B}, []),
        ({"a.jpg": A, "b.jpg": B}, ["a.jpg", "b.jpg"]),
        ({"p.zip": zipped({"photos/a.jpg": A, "photos/b.jpg": B})}, ["p.zip"]),
        ({"p.tar": tar({"a.jpg": A, "b.jpg": B})}, ["p.tar"]),
        ({"train/a.jpg": A, "train/b.jpg": B}, []),
        ({"x/a.jpg": A, "y/b.jpg": B, "list.txt": b"x/a.jpg\ny/b.jpg"}, ["list.txt"]),
    ],
)
def test_images_with_no_classes(files, sources, tmp_path):
    packed = Packed(tmp_path, files, *sources)
    assert packed.classes == []
    assert packed.splits == {"train": [{"jpg": A}, {"jpg": B}]}
    assert "with no classes" in packed.said


def test_classes_none_ignores_folders_but_not_splits(tmp_path):
    files = {"train/a.jpg": A, "train/x/y/b.jpg": B, "val/z/c.jpg": C, "extra/d.jpg": D}
    packed = Packed(tmp_path, files, options=["--classes", "none"])
    assert packed.splits == {"train": [{"jpg": A}, {"jpg": B}], "val": [{"jpg": C}]}
    assert "extra/d.jpg" in packed.warning("left out")


def test_classes_none_drops_the_labels_of_published_datasets(tmp_path):
    options = ["--classes", "none"]
    mnist = Packed(tmp_path / "mnist", miniatures.mnist()[0], options=options)
    assert (mnist.classes, {tuple(sample) for sample in mnist.train}) == ([], {("png",)})
    tars = ["ILSVRC2012_img_train.tar", "ILSVRC2012_img_val.tar"]  # With no devkit.
    imagenet = Packed(tmp_path, miniatures.ImageNet().official(), *tars, options=options)
    assert [len(samples) for samples in imagenet.splits.values()] == [9, 5]
    assert not any("cls" in sample for sample in imagenet.train)


@pytest.mark.parametrize(
    ("files", "sources", "classes"),
    [
        ({"train/a.jpg": A, "test/b.jpg": B}, [], ["test", "train"]),
        ({"00000/a.jpg": A, "00001/b.jpg": B, "00000_stats.json": b"{}"}, [], ["00000", "00001"]),
        ({"p.zip": zipped({"a.jpg": A, "b.jpg": B})}, ["p.zip"], ["p"]),
    ],
)
def test_a_guess_that_folders_are_no_classes_can_be_overruled(files, sources, classes, tmp_path):
    guessed = Packed(tmp_path / "guessed", files, *sources)
    assert guessed.classes == []
    assert "no labels are packed" in guessed.warning("--classes folders")
    assert Packed(tmp_path, files, *sources, options=["--classes", "folders"]).classes == classes


@pytest.mark.parametrize("names", [["00000", "00001"], ["car", "train"]])
def test_folders_that_may_be_classes_stay_classes(names, tmp_path):
    assert Packed(tmp_path, {f"{name}/a.jpg": A for name in names}).classes == names


@pytest.mark.parametrize("form", ["folder", "zip", "img2dataset", "named files"])
def test_sidecars(form, tmp_path):
    first, second, third = (caption.encode() for caption in CAPTIONS)
    files = {"a.jpg": A, "a.txt": first, "a.json": b'{"x": NaN}', "b.v2.JPG": B, "b.v2.TXT": second}
    files |= {"c.jpg": C, "c.jpg.txt": third, "c.jpg.json": b"[]", "c.npz": b"latents"}
    files |= {"d.jpg": D, "d.txt": b"not like a"}  # Its last word names an image.
    if form == "zip":
        packed = Packed(tmp_path, {"p.zip": zipped(files)}, "p.zip")
    elif form == "img2dataset":
        packed = Packed(tmp_path, under("00000", files) | {"00000_stats.json": b"{}"})
    elif form == "named files":
        packed = Packed(tmp_path, files, *files.keys() - {"c.npz"})
    else:
        packed = Packed(tmp_path, files)
    assert packed.train == [
        {"jpg": A, "txt": first, "json": b'{"x": NaN}'},
        {"jpg": B, "txt": second},
        {"jpg": C, "txt": third, "json": b"[]"},
        {"jpg": D, "txt": b"not like a"},
    ]
    assert "no classes, 4 captions and 2 .json files" in packed.said
    assert "2 files" in packed.warning("without a .json file")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_a_sidecar_as_windows_saves_it(encoding, tmp_path):
    text = "un café à 2 €\r\n"
    packed = Packed(tmp_path, {"a.jpg": A, "a.txt": text.encode(encoding)})
    assert packed.train == [{"jpg": A, "txt": text.encode()}]
    assert ("read as Windows-1252" in packed.said) == (encoding == "cp1252")


def test_every_sidecar_and_image_that_is_not_paired_is_named(tmp_path):
    files = {"both.jpg": A, "both.webp.png": B, "both.jpeg": C, "both.txt": b"whose?"}
    files |= {"both.webp.txt": b"", "gone.txt": b"a both", "raw.jpg": D, "raw.txt": b"\1\2\0\0"}
    packed = Packed(tmp_path, files)
    assert packed.train == [{"jpg": C}, {"jpg": A}, {"jpg": B, "txt": b""}, {"jpg": D}]
    assert "both.txt" in packed.warning("named for two images")
    assert "gone.txt" in packed.warning("no packed image")
    assert "raw.txt" in packed.warning("not text")
    assert "both.webp.txt" in packed.warning("blank")
    assert "3 files" in packed.warning("without a caption")


def test_sidecars_change_no_key_label_split_or_order(tmp_path):
    images = numbered(10, "cat/") | numbered(20, "dog/deep/")
    files = images | {name.replace("jpg", "txt"): name.encode() for name in images}
    plain = Packed(tmp_path / "plain", images, options=[])
    captioned = Packed(tmp_path / "captioned", files, options=[])
    assert (captioned.keys, captioned.classes) == (plain.keys, ["cat", "dog"])
    for sample, bare in zip(captioned.train, plain.train, strict=True):
        assert images[sample.pop("txt").decode()] == sample["jpg"]
        assert sample == bare
    assert "--captions none" in captioned.warning("--classes none")
    without = Packed(tmp_path / "without", files, options=["--captions", "none"])
    assert contents(without.folder) == contents(plain.folder)


def test_a_list_of_labels_among_sidecars(tmp_path):
    files = {"train.jpg": A, "b.jpg": B, "b.txt": b"a train", "train.txt": b"train.jpg 1\nb.jpg 0"}
    assert Packed(tmp_path, files).train == [
        {"jpg": B, "cls": b"0", "txt": b"a train"},
        {"jpg": A, "cls": b"1"},
    ]


def test_captions_count_towards_a_shards_size_and_are_never_replaced(tmp_path):
    files = numbered(12) | {f"{n:02}.txt": ("猫" * 1500).encode("utf-16") for n in range(12)}
    options = [*ALL_TRAIN, "--shard-size", "20kB"]
    packed = Packed(tmp_path, files, options=options)
    assert max(shard.stat().st_size for shard in packed.folder.glob("*.tar")) <= 20_000
    first = members_of(packed.folder / "source-train-000000.tar")
    assert list(first)[:2] == [f"{packed.keys['train'][0]}.{field}" for field in ("jpg", "txt")]
    (tmp_path / "source/00.txt").write_text("犬" * 1500)
    again = ["shardtool", "pack", tmp_path / "source", packed.folder, *options]
    assert "replaces nothing" in refusal(*again)


@pytest.mark.parametrize(
    ("name", "headings", "write", "encoding"),
    [
        ("metadata.csv", ["file_name", "text"], table, "utf-8"),
        ("metadata.jsonl", ["file_name", "text"], json_lines, "utf-8"),
        ("clip.tsv", ["filepath", "title"], lambda rows: table(rows, "\t"), "utf-16"),
        ("captions.txt", ["image", "caption"], table, "utf-8-sig"),
    ],
)
@pytest.mark.parametrize("form", ["folder", "named", "zip"])
def test_captions_in_a_list_survive_exactly(name, headings, write, encoding, form, tmp_path):
    images = numbered(3)
    files = images | {name: write([headings, *zip(images, CAPTIONS, strict=True)]).encode(encoding)}
    if form == "zip":
        packed = Packed(tmp_path, {"p.zip": zipped(under("set", files))}, "p.zip")
    else:
        packed = Packed(tmp_path, files, *([name] if form == "named" else []))
    assert packed.train == [{"jpg": jpeg(n), "txt": c.encode()} for n, c in enumerate(CAPTIONS)]
    assert "warning" not in packed.said


def test_captions_that_were_written_without_quoting(tmp_path):
    rows = ["image,caption", 'a.jpg,"Stop", says a sign, in red', 'b.jpg,"an open quote', "c.jpg,"]
    files = {"a.jpg": A, "b.jpg": B, "c.jpg": C, "d.jpg": D, "list.csv": lines(rows)}
    packed = Packed(tmp_path, files)
    assert packed.train == [
        {"jpg": A, "txt": b'"Stop", says a sign, in red'},
        {"jpg": B, "txt": b'"an open quote'},
        {"jpg": C},
    ]
    assert "c.jpg" in packed.warning("without a caption")
    assert "d.jpg" in packed.warning("no list names")


def test_a_stray_quote_does_not_hide_the_columns_of_a_tsv_file(tmp_path):
    rows = ["file\ttitle\twidth", 'a.jpg\t"Hi there\t16', "b.jpg\ta dog\t16"]
    packed = Packed(tmp_path, {"a.jpg": A, "b.jpg": B, "list.tsv": lines(rows)})
    assert packed.train == [{"jpg": A, "txt": b'"Hi there'}, {"jpg": B, "txt": b"a dog"}]


@pytest.mark.parametrize("write", [table, json_lines])
def test_a_list_with_labels_and_captions_gives_both(write, tmp_path):
    rows = [["file", "caption", "label"], ["a.jpg", CAPTIONS[0], 1], ["b.jpg", CAPTIONS[1], 0]]
    name = "list.csv" if write is table else "list.jsonl"
    assert Packed(tmp_path, {"a.jpg": A, "b.jpg": B, name: write(rows).encode()}).train == [
        {"jpg": A, "cls": b"1", "txt": CAPTIONS[0].encode()},
        {"jpg": B, "cls": b"0", "txt": CAPTIONS[1].encode()},
    ]


def test_hugging_faces_metadata_in_split_folders(tmp_path):
    files = {"train/a.jpg": A, "train/metadata.jsonl": b'{"file_name": "a.jpg", "text": "one"}'}
    files |= {"test/a.jpg": B, "test/metadata.csv": b"file_name,text,width\na.jpg,two,16"}
    packed = Packed(tmp_path, files, options=[])
    assert packed.splits == {
        "train": [{"jpg": A, "txt": b"one"}],
        "val": [{"jpg": B, "txt": b"two"}],
    }
    assert "'width'" in packed.warning("not packed")


def test_class_folders_come_before_a_list_that_is_not_named(tmp_path):
    files = {"x/a.jpg": A, "y/b.jpg": B, "metadata.csv": b"file_name,text\nx/a.jpg,a\ny/b.jpg,b"}
    packed = Packed(tmp_path / "default", files)
    assert packed.classes == ["x", "y"]
    assert "metadata.csv" in packed.warning("name it as a source")
    packed = Packed(tmp_path, files, options=[*ALL_TRAIN, "--classes", "none"])
    assert packed.train == [{"jpg": A, "txt": b"a"}, {"jpg": B, "txt": b"b"}]


@pytest.mark.parametrize("as_arrays", [False, True])
def test_an_images_captions_are_held_out_together(as_arrays, tmp_path):
    images = numbered(20, "Images/")
    captions = {name[7:]: [f"view {n} of {name}" for n in range(5)] for name in images}
    if as_arrays:
        listed = {"all.jsonl": json_lines([["image", "captions"], *captions.items()]).encode()}
    else:
        rows = [[name, texts[n]] for n in range(5) for name, texts in captions.items()]
        listed = {"captions.txt": table([["image", "caption"], *rows]).encode()}
    packed = Packed(tmp_path, images | listed, options=["--val-share", 0.25])
    train, val = ({sample["jpg"] for sample in samples} for samples in packed.splits.values())
    assert (len(train), len(val)) == (15, 5)
    pairs = [(s["jpg"], s["txt"].decode()) for s in packed.train + packed.splits["val"]]
    assert sorted(pairs) == sorted(
        (images[f"Images/{name}"], text) for name, texts in captions.items() for text in texts
    )


SENTENCES = [f"a photo of thing {n}" for n in range(24)]
WORDS = [f"word{n}" for n in range(24)]


@pytest.mark.parametrize(
    ("heading", "values", "options", "fields", "hint"),
    [
        (None, SENTENCES, [], {"cls"}, "--captions COLUMN"),
        (None, SENTENCES, ["--captions", "none"], {"cls"}, None),
        (None, ["Acura TL Sedan 2012", "BMW M3 Coupe 2012"] * 12, [], {"cls"}, None),
        (None, WORDS, [], {"cls"}, "--captions COLUMN"),
        (None, WORDS, ["--captions", 2], {"txt"}, None),
        ("Blip", WORDS, ["--captions", "blip"], {"txt"}, None),
        ("label", SENTENCES, [], {"cls"}, None),
        ("text", WORDS, [], {"txt"}, None),
        ("text", ["a photo of sks dog"] * 24, [], {"txt"}, None),
        ("title", ["cat", "dog"] * 12, [], {"cls", "txt"}, "--classes none or --captions none"),
        ("title", ["cat", "dog"] * 12, ["--classes", "none"], {"txt"}, None),
    ],
)
def test_the_only_other_column(heading, values, options, fields, hint, tmp_path):
    images = numbered(24)
    rows = ([["file", heading]] if heading else []) + list(zip(images, values, strict=True))
    files = images | {"list.csv": table(rows).encode()}
    packed = Packed(tmp_path, files, options=[*ALL_TRAIN, *options])
    for sample, value in zip(packed.train, values, strict=True):
        assert sample.keys() == {"jpg", *fields}
        assert "cls" not in fields or packed.classes[int(sample["cls"])] == value
        assert "txt" not in fields or sample["txt"].decode() == value
    assert packed.warning(hint) if hint else "warning" not in packed.said


def test_all_lists_together_decide_whether_captions_are_labels(tmp_path):
    images = numbered(10)
    rows = list(zip(images, ["cat", "dog"] * 5, strict=True))
    parts = {"test.csv": rows[:2], "train.csv": rows[2:]}
    lists = {name: table([["file", "title"], *part]).encode() for name, part in parts.items()}
    assert Packed(tmp_path, images | lists).labels("val") == [0, 1]


@pytest.mark.parametrize(
    ("name", "text", "options", "cause"),
    [
        ("l.csv", "file,caption,width\na.jpg,a cat, asleep,16", [], "more cells than the header"),
        ("l.csv", "a.jpg,a cat\nb.jpg,a dog, asleep", ["--captions", 2], "more cells than others"),
        ("l.csv", 'file,text\na.jpg,"Hi\nb.jpg,size 5"\n', [], "runs on into other rows"),
        ("l.csv", "file,en,fr\na.jpg,a cat,un chat", [], "--captions COLUMN"),
        ("l.jsonl", '{"file": "a.jpg"}\n{"file": ', [], "line 2 is not a JSON object"),
    ],
)
def test_a_list_of_captions_that_is_unclear_is_refused(name, text, options, cause, tmp_path):
    lay_out(tmp_path, {"a.jpg": A, "b.jpg": B, name: text.encode()})
    message = refusal("shardtool", "pack", tmp_path / name, tmp_path / "out", *options)
    assert name in message
    assert cause in message


def test_a_caption_column_that_is_not_there_is_refused(tmp_path):
    lay_out(tmp_path, {"in/a.jpg": A, "list.csv": b"file,text\nin/a.jpg,a cat"})
    for source, cause in [("list.csv", "file | text"), ("in", "has no list")]:
        words = [tmp_path / source, tmp_path / "out", "--captions", "txet"]
        assert cause in refusal("shardtool", "pack", *words, status=2)
