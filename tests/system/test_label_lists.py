"""Images with several labels: packing them, training on them, and mean average precision."""

import csv
import json
import random

import numpy as np
import pytest
from harness import call, encoded, json_lines, members_of, refusal, write_tar
from packing import Packed, numbered, table
from PIL import Image

COLOURS = ["blue", "green", "red"]
BCE = ["objective.name=bce", "schedule={name: none, lr: 0.05}"]


def picture(names, draw):
    """Noise, which is brighter in the channels that are named, though not always by much."""
    tint = [draw.uniform(0, 120) * (name in names) for name in reversed(COLOURS)]
    noise = np.random.default_rng(draw.randrange(2**32)).uniform(0, 120, (8, 8, 3))
    return encoded(Image.fromarray((noise + tint).astype(np.uint8)))


@pytest.fixture(scope="module")
def tagged(tmp_path_factory):
    draw = random.Random(0)
    tags = {f"{n:03}.png": [c for c in COLOURS if draw.random() < 0.4] for n in range(200)}
    files = {name: picture(names, draw) for name, names in tags.items()}
    files["tags.csv"] = table(
        [["image", "tags"], *([n, " ".join(t)] for n, t in tags.items())]
    ).encode()
    options = ["--multi-label", " ", "--val-share", 0.25]
    return Packed(tmp_path_factory.mktemp("tagged"), files, options=options).folder, tags


def lists_in(packed):
    return [[packed.classes[n] for n in json.loads(s["labels.json"])] for s in packed.train]


@pytest.mark.parametrize(
    ("cells", "separator"),
    [
        (["sea lion;cat", "", "cat; cat ;"], ";"),
        (["['sea lion', 'cat']", "[]", "['cat']"], ","),
        (['["sea lion", "cat"]', "NaN", "cat"], ","),
    ],
)
def test_cells_as_people_write_them(tmp_path, cells, separator):
    rows = [["file", "label"], *zip(numbered(3), cells, strict=True)]
    files = numbered(3) | {"list.csv": table(rows).encode()}
    packed = Packed(tmp_path, files, options=["--multi-label", separator, "--val-share", 0])
    assert lists_in(packed) == [["cat", "sea lion"], [], ["cat"]]
    assert "0 'cat' (2), 1 'sea lion' (1)" in packed.said
    assert "cls" not in packed.train[0]
    assert "--multi-label" in Packed(tmp_path / "plain", files).warning("is one class")


def test_numbers_stay_labels_and_a_file_names_them(tmp_path):
    rows = [
        {"file_name": n, "label": v} for n, v in zip(numbered(2), [[10, 2.0], [0]], strict=True)
    ]
    files = numbered(2) | {"metadata.jsonl": "\n".join(map(json.dumps, rows)).encode()}
    options = ["--multi-label", ",", "--val-share", 0]
    assert lists_in(Packed(tmp_path / "a", files, options=options)) == [["2", "10"], ["0"]]
    (tmp_path / "names.txt").write_text("\n".join("abcdefghijk"))
    named = Packed(tmp_path / "b", files, options=[*options, "--classes", tmp_path / "names.txt"])
    assert lists_in(named) == [["c", "k"], ["a"]]
    call("shardtool", "reshard", named.folder, tmp_path / "again")
    assert json.loads((tmp_path / "again/_info.json").read_text())["label_lists"] == "labels.json"


def average_precision(scores, truths):
    hits = [score for score, truth in zip(scores, truths, strict=True) if truth]
    return np.mean([sum(h >= hit for h in hits) / sum(s >= hit for s in scores) for hit in hits])


def test_it_learns_and_the_precision_is_exact_on_any_ranks(train, tagged, tmp_path):
    shards, tags = tagged
    train(f"data.train={shards}", *BCE, "length=8ep", "every.eval=4ep", "augment.mix=[mixup]")
    last = train.run.events("eval")[-1]
    assert 0.8 < last["map"] < 1

    val = [train.run.folder, *shards.glob("*-val-*.tar")]
    rows = json_lines(call("tarmill", "predict", *val, "--json").stdout)
    chances = [{guess["class"]: guess["probability"] for guess in row["top"]} for row in rows]
    expected = [
        average_precision([c[name] for c in chances], [name in tags[row["path"]] for row in rows])
        for name in COLOURS
    ]
    assert last["map"] == pytest.approx(np.mean(expected), abs=1e-12)
    assert last["top1"] == np.mean([row["top"][0]["class"] in tags[row["path"]] for row in rows])

    flags = ["--per-class", "--mistakes", tmp_path / "wrong.csv", "--json", "--ranks", 3]
    scores = json.loads(call("tarmill", "eval", train.run.folder, *flags, "--threads", 1).stdout)
    assert scores["map"] == last["map"]
    assert [one["ap"] for one in scores["per_class"]] == pytest.approx(expected, abs=1e-12)
    guesses = {
        row["path"]: [name for name in COLOURS if own[name] > 0.5]
        for row, own in zip(rows, chances, strict=True)
    }
    with (tmp_path / "wrong.csv").open() as file:
        wrong = {row["path"]: row["guess"] for row in csv.DictReader(file)}
    assert wrong == {path: "; ".join(own) for path, own in guesses.items() if own != tags[path]}


def test_lists_in_other_peoples_json_resume_on_other_ranks(train, tagged, tmp_path):
    members = members_of(next(tagged[0].glob("*-train-*.tar")))
    for name in [name for name in members if name.endswith(".labels.json")]:
        members[name.replace("labels.", "")] = b'{"tags": %s}' % members.pop(name)
    shard = write_tar(tmp_path / "theirs.tar", dict(sorted(members.items())))
    recipe = [f"data.train={shard}", *BCE, "reproducible=true"]
    assert "set data.fields.labels" in refusal(*train.words(*recipe))
    recipe += ["data.fields.labels=json:tags"]
    assert "Give the number of classes" in refusal(*train.words(*recipe), status=2)
    train(*recipe, "model.classes=3", "length=96")
    train.assert_ends_as_if_left_alone(*recipe, "model.classes=3", ranks=2)


@pytest.mark.parametrize(
    ("labels", "words"), [(b"[3]", "has 3 classes"), (b"[0, 1, 0]", "a flag for each class")]
)
def test_a_list_that_is_not_of_labels_is_named(train, tmp_path, labels, words):
    members = {"odd.json": labels, "odd.png": picture([], random.Random(0))}
    recipe = [f"data.train={write_tar(tmp_path / 'a.tar', members)}", "data.fields.labels=json"]
    message = refusal(*train.words(*recipe, *BCE, "model.classes=3"), status=2)
    assert "the sample 'odd'" in message
    assert words in message


def test_the_objective_and_the_score_must_suit_the_labels(train, tagged):
    assert "objective.name=bce" in refusal(*train.words(f"data.train={tagged[0]}"), status=2)
    assert "map is for lists" in refusal(*train.words("checkpoints.best=map"), status=2)


@pytest.mark.parametrize(
    ("cells", "doubt"),
    [
        (["1\u00a02", "2 3", "l 3"], "but 'l' is none"),
        (["cat", "\uff43at", "dog"], "are two classes"),
    ],
)
def test_a_slip_in_a_label_is_pointed_out(tmp_path, cells, doubt):
    files = numbered(3) | {
        "list.csv": table([["file", "label"], *zip(numbered(3), cells, strict=True)]).encode()
    }
    assert Packed(tmp_path, files, options=["--multi-label", " ", "--val-share", 0]).warning(doubt)
