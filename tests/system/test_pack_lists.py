"""`shardtool pack` reads lists strictly, as spreadsheets and data frames save them."""

import random
import re
import unicodedata

import pytest
from harness import refusal
from miniatures import jpeg, lay_out, lines, zipped
from packing import ALL_TRAIN, CASES, Packed, images, numbered, table


def listed(work, text, options=(), count=4):
    data = text if isinstance(text, bytes) else text.encode()
    return Packed(work, numbered(count) | {"l.csv": data}, "l.csv", options=[*ALL_TRAIN, *options])


def refused(work, text, *options, status=1):
    lay_out(work, numbered(4) | {"l.csv": text if isinstance(text, bytes) else text.encode()})
    message = refusal("shardtool", "pack", work / "l.csv", work / "out", *options, status=status)
    assert not (work / "out").exists()
    return message


def with_labels(labels):
    return table([["file", "label"], *zip(numbered(len(labels)), labels, strict=True)], ";")


def test_an_unclosed_quote(tmp_path):
    message = refusal("shardtool", "pack", CASES / "unclosed-quote/labels.csv", tmp_path / "out")
    assert "labels.csv: line 3: " in message


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("rows", "line", "cause"),
    [
        (["file,label", "00.jpg,cat", "", '01.jpg,"dog', "02.jpg,cat"], 4, "is not closed"),
        (["file,label,note", '00.jpg,cat,"big', '01.jpg,dog,5"', "02.jpg,cat,"], 2, "runs on"),
        (["file,label,note", '00,cat,"big', '01,dog,5"', "02,cat,"], 2, "runs on"),
        (["file,label", '00.jpg,"cat', '01.jpg,"dog"', "02.jpg,cat"], 2, "is not closed"),
        (["label,file", '"cat,00.jpg', 'dog",01.jpg', "cat,02.jpg"], 2, "runs on"),
        (["file,label", "00.jpg,cat", '"01.jpg,dog', "02.jpg,cat"], 3, "is not closed"),
        (["file,label", "00.jpg,cat", "01.jpg,dog, brown"], 3, "more cells than the header"),
        (["00.jpg,cat", "01.jpg,dog, brown"], 2, "cannot tell which column"),
    ],
)
def test_a_fault_is_named_by_its_line(rows, line, cause, end, tmp_path):
    message = refused(tmp_path, end.join(rows))
    assert f"l.csv: line {line}: " in message
    assert cause in message


def test_a_note_may_span_lines_and_hold_quotes(tmp_path):
    text = 'file,label,note\n00.jpg,cat,"two,\nlines"\n01.jpg,dog,a 5" bone\n02.jpg,cat,"big" one'
    assert listed(tmp_path, text).names() == ["cat", "dog", "cat"]


@pytest.mark.parametrize("seed", range(4))
def test_every_row_is_packed_or_counted(seed, tmp_path):
    rng = random.Random(seed)
    kinds = ["{0:02}.jpg,cat,train", "{0:02},dog,val", "{0:02}.jpg,,train", "{0:02}.jpg", "# {0}"]
    kinds += ["gone{0}.jpg,cat,train", "{0:02}.jpg,cat,spare", "total {0}", "file,label,split"]
    rows = [rng.choice(kinds).format(n) for n in range(1, 40)] + ["00.jpg,cat,train"]
    packed = listed(tmp_path, lines(["file,label,split", *rows]), count=40)
    counted = re.findall(r"warning: (\d+) \w+ (?:is|are) (?:left out|skipped)", packed.said)
    assert sum(map(len, packed.splits.values())) + sum(map(int, counted)) == len(rows)


def test_an_image_that_is_listed_twice(tmp_path):
    packed = listed(tmp_path, "00.jpg,cat\n01.jpg,dog\n./00.jpg,dog\n01,dog")
    assert "as 'cat' and as 'dog'" in packed.warning("two labels")
    assert "line 3" in packed.warning("two labels")
    assert "line 4" in packed.warning("packed twice")


def test_float_labels(tmp_path):
    packed = Packed(tmp_path, CASES / "float-labels-list", "labels.csv")
    assert packed.labels() == [0, 2, 10]
    assert "2 files" in packed.warning("no label")


@pytest.mark.parametrize(
    ("form", "missing"),
    [("{}.0", word) for word in ["", "-1", "-1.0", "NaN", "<NA>", "None", "#N/A", "#REF!"]]
    + [(form, "NA") for form in ["{}", "{},0", "{}.000", "{:.18e}"]],
)
def test_missing_values_and_floats_renumber_nothing(form, missing, tmp_path):
    packed = listed(tmp_path, with_labels([*map(form.format, [10, 0, 2]), missing]))
    assert packed.labels() == [10, 0, 2]
    assert "line 5" in packed.warning("no label")


@pytest.mark.parametrize(
    ("labels", "classes", "warning"),
    [
        (["-1", "1.0", "1", "-1.0"], ["-1", "1"], None),
        (["EU", "NA", "EU", "NA"], ["EU", "NA"], "'NA' is a class"),
        (["2", "1O", "2", "3"], ["1O", "2", "3"], "line 3"),
        (["998", "999", "1.000", "999"], ["1.000", "998", "999"], "'1.000' is none"),
    ],
)
def test_labels_that_are_names(labels, classes, warning, tmp_path):
    packed = listed(tmp_path, with_labels(labels))
    assert packed.classes == classes
    assert packed.warning(warning) if warning else "warning" not in packed.said


def test_accents(tmp_path):
    assert len(Packed(tmp_path, CASES / "accents-in-list", "labels.csv").train) == 4


@pytest.mark.parametrize("form", ["named", "folder", "zip"])
def test_names_match_in_any_unicode_form(form, tmp_path):
    def nfd(text):
        return unicodedata.normalize("NFD", text)

    files = images(nfd("é/ñ.jpg"), "ü/한.jpg", "ç/" + nfd("å.jpg"))
    files["l.csv"] = lines(["é/ñ.jpg,thé", nfd("ü/한,thé"), nfd("ç/") + "å.jpg,thé"])
    if form == "zip":
        packed = Packed(
            tmp_path,
            {"p.zip": zipped({"images/" * (k != "l.csv") + k: v for k, v in files.items()})},
            "p.zip",
        )
    else:
        packed = Packed(tmp_path, files, "l.csv", *(["."] if form == "folder" else []))
    assert (packed.labels(), len(packed.classes)) == ([0, 0, 0], 1)


def test_a_stray_byte(tmp_path):
    source = CASES / "stray-byte"
    warning = Packed(tmp_path, source, "labels.csv").warning("Windows-1252")
    assert "line 4" in warning
    assert "--encoding" in warning
    words = [source / "labels.csv", tmp_path / "no", "--encoding", "utf-8"]
    assert "line 4 is not text in utf-8" in refusal("shardtool", "pack", *words)


@pytest.mark.parametrize(
    ("encoding", "delimiter", "top", "announced"),
    [
        ("utf-8-sig", ",", "", None),
        ("utf-8-sig", ";", "sep=;\r\n", None),
        ("cp1252", ";", "", "Windows-1252"),
        ("utf-16", "\t", "", "UTF-16LE"),
        ("utf-16-le", ",", "#TYPE System.Management.Automation.PSCustomObject\r\n", "UTF-16LE"),
        ("utf-16-be", ",", "", "UTF-16BE"),
    ],
)
def test_lists_as_spreadsheets_and_windows_save_them(encoding, delimiter, top, announced, tmp_path):
    rows = [["File", "Label ", ""], [".\\00.jpg", "café, noir", ""], ["01.jpg", "thé\u00a0", ""]]
    packed = listed(tmp_path, (top + table([*rows, ["", "", ""]], delimiter)).encode(encoding))
    assert packed.names() == ["café, noir", "thé"]
    assert re.findall(r"read as ([\w-]+)", packed.said) == [announced] * bool(announced)


def test_another_encoding(tmp_path):
    text = "00.jpg,猫\n01.jpg,犬".encode("shift_jis")
    assert listed(tmp_path, text, ["--encoding", "shift_jis"]).names() == ["猫", "犬"]
    assert "iconv --list" in refused(tmp_path / "no", text, "--encoding", "klingon", status=2)


def test_flags_choose_the_columns(tmp_path):
    rows = ["mask,photo,label,kind,fold", "02.jpg,00.jpg,x,cat,a", "03.jpg,01.jpg,y,dog,b"]
    options = ["--image-column", "photo", "--label-column", 4, "--split-column", "Fold"]
    packed = listed(tmp_path, lines(rows), [*options, "--splits", "a,b"])
    assert packed.splits == {
        "train": [{"jpg": jpeg(0), "cls": b"0"}],
        "val": [{"jpg": jpeg(1), "cls": b"1"}],
    }
    assert "mask | photo" in refused(
        tmp_path / "no", lines(rows), "--label-column", "knid", status=2
    )


def test_rs_header_lacks_the_row_names(tmp_path):
    packed = listed(
        tmp_path, '"file","label","split"\n"1","00.jpg","cat","train"\n"2","01.jpg","dog","val"'
    )
    assert (packed.names(), packed.names("val")) == (["cat"], ["dog"])


@pytest.mark.parametrize(
    "lists",
    [
        {"train/labels.csv": "0.jpg,cat", "test/labels.csv": "0.jpg,dog"},
        {"train_labels.csv": "0.jpg,cat", "test_labels.csv": "0.jpg,dog"},
        {"all.csv": "file,label,split\n0.jpg,cat,train\n0.jpg,dog,test"},
        {"all.csv": "train/0.jpg,cat\ntest/0.jpg,dog"},
    ],
)
def test_namesakes_in_two_splits_keep_their_own_labels(lists, tmp_path):
    files = images("train/0.jpg", "test/0.jpg") | {k: v.encode() for k, v in lists.items()}
    assert Packed(tmp_path, files, options=[]).splits == {
        "train": [{"jpg": jpeg(0), "cls": b"0"}],
        "val": [{"jpg": jpeg(1), "cls": b"1"}],
    }


def test_a_name_that_may_mean_two_files_is_refused(tmp_path):
    source = lay_out(tmp_path / "in", images("train/0.jpg", "test/0.jpg") | {"l.csv": b"0.jpg,cat"})
    assert "'0.jpg' may be" in refusal("shardtool", "pack", source, tmp_path / "out")
    assert Packed(tmp_path, source, "l.csv", "train").train == [{"jpg": jpeg(0), "cls": b"0"}]


def test_a_list_in_one_split_never_takes_an_image_of_the_other(tmp_path):
    files = images("train/0.jpg", "test/0.jpg", "test/1.jpg")
    files |= {"train/l.csv": b"0.jpg,cat\n1.jpg,cat", "test/l.csv": b"0.jpg,dog\n1.jpg,dog"}
    packed = Packed(tmp_path, files, options=[])
    assert len(packed.train) == 1
    assert "'1.jpg'" in packed.warning("not found")
