"""`eval` by class and by sample, and `predict` on shards."""

import csv
import json
import os
import shutil
import signal
from collections import Counter

import pytest
import torch
from harness import TRAIN_SAMPLES, VAL_SAMPLES, call, json_lines, members_of, refusal, write_tar
from safetensors.torch import load_file
from twins import dumped_tensors, twin_of

from tools.jobs import Run, command, wait_for


def predictions(*words, **options):
    return json_lines(call("tarmill", "predict", *words, "--json", **options).stdout)


def test_classes_confusions_and_mistakes_follow_from_the_predictions(teacher, shards, tmp_path):
    photos = shutil.copytree(shards.parent / "shapes/val", tmp_path / "photos")
    first, second, *_, last = sorted(photos.iterdir())
    shutil.rmtree(last)
    # Names that a spreadsheet would run, split or garble, on images that are in the wrong folder.
    for image, name in zip(
        sorted(first.iterdir()), ["=1+1.jpg", 'a,"b".jpg', "é.jpg"], strict=False
    ):
        image.rename(second / name)
    listed = [[str(path.relative_to(photos)), path.parent.name] for path in photos.glob("*/*")]
    (photos / "=2+2.jpg").symlink_to(second / "é.jpg")
    with (photos / "list.csv").open("w") as file:
        csv.writer(file).writerows([["file", "label"], *listed, ["=2+2.jpg", second.name]])
    truths = dict([*listed, ["=2+2.jpg", second.name]])
    call("shardtool", "pack", photos / "list.csv", "new", "--classes", shards, "--val-share", 0)
    guesses = {row["path"]: row["top"][0] for row in predictions(teacher, "new")}
    pairs = Counter((truths[path], guess["class"]) for path, guess in guesses.items())

    assert "new/*.tar" in refusal("tarmill", "eval", teacher, "data.val=new")
    words = ["eval", teacher, "data.val=new/*.tar", "--per-class", "--mistakes"]
    scores = json.loads(call("tarmill", *words, "a/3.csv", "--ranks", 3, "--json").stdout)
    counts = Counter(truths.values())
    assert [(one["class"], one["samples"], one["top1"]) for one in scores["per_class"]] == [
        *((name, counts[name], pairs[name, name] / counts[name]) for name in sorted(counts)),
        (last.name, 0, None),
    ]
    assert scores["mean_per_class"] == pytest.approx(
        sum(pairs[n, n] / counts[n] for n in counts) / 4
    )
    confusions = [((one["truth"], one["guess"]), one["samples"]) for one in scores["confusions"]]
    assert dict(confusions).items() <= pairs.items()
    assert confusions[0][1] == max(count for (a, b), count in pairs.items() if a != b)

    with open("a/3.csv", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    wrong = {path: one for path, one in guesses.items() if one["class"] != truths[path]}
    assert {row["path"].removeprefix("'") for row in rows} == wrong.keys()
    assert "'=2+2.jpg" in [row["path"] for row in rows]
    for row in rows:
        path = row["path"].removeprefix("'")
        assert (row["truth"], row["guess"]) == (truths[path], wrong[path]["class"])
        assert float(row["confidence"]) == pytest.approx(wrong[path]["probability"], abs=1e-4)
    assert rows == sorted(rows, key=lambda row: -float(row["confidence"]))
    assert f"{second.name} taken for {first.name}" in call("tarmill", *words, "1.csv").stdout
    with open("1.csv", encoding="utf-8-sig") as file:
        assert list(csv.DictReader(file)) == rows
    assert "ends in .csv" in refusal("tarmill", *words, "new/_info.json", status=2)


def test_features_are_the_input_of_the_head_for_shards_and_for_files(teacher, shards, tmp_path):
    rows = predictions(
        teacher, shards, "--features", "all.safetensors", "--ranks", 2, "--threads", 1
    )
    assert len(rows) == TRAIN_SAMPLES + VAL_SAMPLES
    by_key = load_file("all.safetensors")
    assert by_key.keys() == {row["key"] for row in rows}

    run = Run(teacher)
    model, seen = twin_of(run.checkpoint(run.checkpoints()[-1])).eval(), []
    model.fc.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    model(dumped_tensors(tmp_path / "val", run, "--split", "val")[0])
    val = rows[TRAIN_SAMPLES:]
    torch.testing.assert_close(torch.stack([by_key[row["key"]] for row in val]), seen[0])

    photo = shards.parent / "shapes" / val[0]["path"]
    predictions(teacher, photo, photo, "--features", "one.safetensors", "--threads", 1)
    expected = dict.fromkeys([str(photo), f"{photo}#2"], seen[0][0])
    torch.testing.assert_close(load_file("one.safetensors"), expected)


def test_shards_need_no_labels_and_a_bad_image_is_named(teacher, shards, tmp_path):
    val = next(shards.glob("*-val-*.tar"))
    images = {name: data for name, data in members_of(val).items() if name.endswith(".jpg")}
    bare = write_tar(tmp_path / "bare.tar", {"cut.jpg": b"\xff\xd8\xff"} | images)
    result = call("tarmill", "predict", teacher, bare, "--top", 1, "--ranks", 2, status=1)
    assert "the sample 'cut' is bad" in result.stderr
    assert [line.split("\t")[:2] for line in result.stdout.splitlines()] == [
        [row["key"], row["top"][0]["class"]] for row in predictions(teacher, val)
    ]
    assert "either images or shards" in refusal(
        "tarmill", "predict", teacher, bare, "a.jpg", status=2
    )


def test_a_killed_rank_changes_no_prediction(teacher, shards, start):
    words = [
        teacher,
        *list(shards.glob("*.tar")) * 8,
        "batch={micro: 1}",
        "--threads",
        1,
        "--ranks",
        2,
    ]
    job = start(command("tarmill", "predict", *words))

    def has_written(rank):
        files = [f"/proc/{rank}/fd/{fd}" for fd in os.listdir(f"/proc/{rank}/fd")]
        return any("deleted" in os.path.realpath(f) and os.path.getsize(f) > 5000 for f in files)

    os.kill(
        wait_for(lambda: next(filter(has_written, job.children("rank")), 0), "a busy rank"),
        signal.SIGKILL,
    )
    assert job.wait() == 0
    assert "is lost" in job.output()
    lines = [line for line in job.output().splitlines() if "\t" in line]
    assert lines == lines[: TRAIN_SAMPLES + VAL_SAMPLES] * 8
