"""`where`, `keep` and `drop`, held to plain Python."""

import gzip
import json
import math
import os
import random
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from faulty_server import ShardServer
from harness import FIXTURES, call, listing, members_of, refusal
from pools import LANGUAGES, as_yaml, draw_samples, loader_of, stream_of, write_pool

import tarmill
from tools.jobs import ROOT, command

pytest.importorskip("tarmill._native", reason="needs a build with TARMILL_PYTHON")

SAMPLES = draw_samples("p", 600)
CLASSES = ["ant", "bee", "cat", "dog"]
HIGH = {"json:score": {"min": 0.7}}
HIGH_KEYS = [sample["key"] for sample in SAMPLES if sample["json"]["score"] >= 0.7]


@pytest.fixture(autouse=True)
def _cold_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def pool(tmp_path):
    return write_pool(tmp_path / "pool", SAMPLES, classes=CLASSES)


def selected(source, *options):
    return [row["key"] for row in listing(as_yaml(source), *options)]


def notes_on(source):
    return call("shardtool", "ls", as_yaml(source)).stderr


def refusal_of(source):
    return refusal("shardtool", "ls", as_yaml(source), status=2)


def draw_rules(draw, folder):
    """Some keys of a source, and the tests that they stand for."""
    low, high = sorted(draw.sample(range(100), 2))
    languages, labels = draw.sample(LANGUAGES, 3), draw.sample(range(4), 3)
    conditions = {
        "json:score": (
            {"min": low / 200, "max": 0.5 + high / 200},
            lambda s: low / 200 <= s["json"]["score"] <= 0.5 + high / 200,
        ),
        "json:lang": ({"in": languages}, lambda s: s["json"]["lang"] in languages),
        "json:size.width": ({"not_in": [64.0]}, lambda s: s["json"]["size"]["width"] != 64),
        "txt": ({"not_empty": True}, lambda s: s["txt"].strip()),
        "label": ({"in": labels}, lambda s: s["label"] in labels),
        "class_name": ({"not_in": ["bee"]}, lambda s: s["label"] != 1),
    }
    names = draw.sample(sorted(conditions), draw.randrange(4))
    rules = {"where": {name: conditions[name][0] for name in names}}
    tests = [conditions[name][1] for name in names]
    for kind, size in draw.sample([("keep", 400), ("drop", 200)], draw.randrange(not names, 3)):
        by, listed = draw.choice(["key", "uid", "id"]), draw.sample(SAMPLES, size)
        (file := folder / kind).write_text("".join(f"{(s | s['json'])[by]}\n" for s in listed))
        rules[kind] = file if by == "key" else {"file": file, "by": f"json:{by}"}
        tests.append(lambda s, listed=listed, kind=kind: (s in listed) == (kind == "keep"))
    return rules, tests


@pytest.mark.parametrize("stored", [False, True])
def test_random_rules_select_what_python_would(pool, tmp_path, stored):
    if stored:
        call("shardtool", "index", pool, "--values", "json:score,json:lang,txt", "--values=json:id")
    for seed in range(30):
        rules, tests = draw_rules(random.Random(seed), tmp_path)
        expected = [s["key"] for s in SAMPLES if all(test(s) for test in tests)]
        assert selected({"shards": pool} | rules) == expected, rules
        assert selected({"shards": pool} | rules) == expected, "from the cache"


@pytest.mark.parametrize("group", ["all", 2])
def test_each_selected_sample_comes_once_an_epoch_and_in_stored_order_for_validation(pool, group):
    source, data = {"shards": pool, "where": HIGH}, {"shuffle": {"shards": group}}
    with loader_of(source, data=data) as train, loader_of(source, "val", 7, data=data) as val:
        assert train.samples == len(HIGH_KEYS)
        first, second = (stream_of(train, train.samples) for _ in range(2))
        assert first != second
        assert sorted(first) == sorted(second) == HIGH_KEYS == stream_of(val, val.samples)


def test_a_selection_is_the_dataset_that_shards_of_its_samples_would_be(pool, tmp_path):
    only = write_pool(tmp_path / "only", [s for s in SAMPLES if s["key"] in HIGH_KEYS], shards=1)
    with loader_of({"shards": pool, "where": HIGH}) as ours, loader_of(only) as theirs:
        assert stream_of(ours, 400) == stream_of(theirs, 400)
        assert ours.state_dict()["order"] == theirs.state_dict()["order"]


def test_values_that_are_missing_or_of_another_type(tmp_path):
    values = {
        "number": 0.5,
        "text": "0.5",
        "word": "high",
        "empty": "",
        "yes": True,
        "null": None,
        "nan": math.nan,
        "list": [0],
        "no_list": [],
        "long": "x" * 5000,
        "huge": 2**60 + 1,
    }
    samples = [{"key": key, "json": {"v": value, "w": 1}} for key, value in values.items()]
    samples += [
        {"key": "absent", "json": {}},
        {"key": "broken", "json": b'{"v": 1'},
        {"key": "none"},
    ]
    missing = ["null", "nan", "absent", "broken", "none"]
    pool = write_pool(tmp_path / "pool", samples, shards=1)
    cases = [
        ({"min": 0.5, "max": 1}, ["number", "text", "yes"]),
        ({"min": 2**60 + 1}, ["huge"]),
        ({"in": [2**60, "high", ""]}, ["word", "empty", "no_list"]),
        ({"in": ["0.50", True]}, ["number", "yes"]),
        ({"not_in": [0.5, "", True, "high"]}, [*missing[:2], "huge", *missing[2:]]),
        ({"not_empty": True}, ["number", "text", "word", "yes", "list", "long", "huge"]),
    ]
    for index in ([], ["--values", "json:v"]):
        call("shardtool", "index", pool, *index)
        shutil.rmtree(tmp_path / "cache", ignore_errors=True)
        for condition, expected in cases:
            assert selected({"shards": pool, "where": {"json:v": condition}}) == expected, condition
    notes = notes_on({"shards": pool, "where": {"json:v": {"min": 0}}})
    assert "json:v is missing in 5 samples" in notes
    assert "leaves out 5 samples whose json:v is of another type" in notes
    assert "no sample has 'hihg' as json:v" in notes_on(
        {"shards": pool, "where": {"json:v": {"not_in": ["hihg", "high"]}}}
    )


LISTED = ["p0003", "p0010", "p0599"]
AS_SAVED = {
    "CRLF": "\r\n".join(LISTED) + "\r\n",
    "CR": "\r".join(LISTED),
    "byte-order mark": "\ufeff" + "\n".join(LISTED),
    "joined files": "".join(f"\ufeff{key}\r\n" for key in LISTED),
    "blank lines": "\n \n" + "\n\n".join(LISTED) + "\n\n",
    "spaces": "".join(f" {key}\t\n" for key in LISTED),
    "header": "\ufeffkey\r\n" + "\r\n".join(LISTED),
    "quotes": '"__key__"\n' + "".join(f'"{key}"\n' for key in LISTED),
    "repeats": "\n".join(LISTED * 2),
}


@pytest.mark.parametrize("form", [*AS_SAVED, "gzip"])
def test_lists_as_people_save_them(pool, tmp_path, form):
    file = tmp_path / "keys.txt"
    text = AS_SAVED.get(form, AS_SAVED["CRLF"]).encode()
    file.write_bytes(gzip.compress(text) if form == "gzip" else text)
    assert selected({"shards": pool, "keep": file}) == LISTED
    assert len(selected({"shards": pool, "drop": file})) == len(SAMPLES) - 3
    assert "keep keys.txt: 0 of 3 keys matched nothing" in notes_on({"shards": pool, "keep": file})


def test_keys_that_match_nothing_are_counted_and_shown_at_every_start(pool, tmp_path):
    (file := tmp_path / "keys.txt").write_text("uid\np0001\nq1\np0002\nq2\nq1\n")
    for _ in range(2):
        notes = notes_on({"shards": pool, "keep": file, "where": {"json:id": {"min": 2}}})
        assert "2 of 4 keys matched nothing, such as 'q1', 'q2'; its first line, 'uid'," in notes
        assert "1 of 600 samples are selected" in notes
    file.write_text("p0001.png\n")
    assert "'p0001.png', where the samples' key has 'p0000'" in notes_on(
        {"shards": pool, "drop": file}
    )


@pytest.mark.parametrize(
    ("content", "why"),
    [
        ("p0001\r\n".encode("utf-16"), "is not UTF-8 text"),
        (b"p0001," * 20_000, "Put one key on each line"),
        (b"", "the selection leaves nothing"),
    ],
    ids=["UTF-16", "one line", "empty"],
)
def test_a_file_that_is_no_list_is_refused_by_name(pool, tmp_path, content, why):
    (tmp_path / "keys.txt").write_bytes(content)
    message = refusal_of({"shards": pool, "keep": tmp_path / "keys.txt"})
    assert why in message
    assert "keys.txt" in message


@pytest.mark.parametrize(
    ("rules", "parts"),
    [
        (
            {"where": {"json:socre": {"min": 0}}},
            ["no sample has json:socre", "json:score (0", "json:lang ('de', 'en', 'ja', 'no')"],
        ),
        ({"where": {"score": {"not_in": [1]}}}, ["The fields are cls, json, png, txt"]),
        (
            {"where": {"json:score": {"min": 30}, "json:lang": {"in": ["EN"]}}},
            [
                "leaves nothing",
                "0 pass json:score: {min: 30}",
                "0 to 0.99",
                "'de', 'en', 'ja', 'no'",
            ],
        ),
        ({"where": {"json:score": 0.3}}, ["where.json:score: expected a condition"]),
        ({"where": {"json:score": {"minimum": 0}}}, ["unknown key. Did you mean 'min'?"]),
        ({"where": {"json:score": {"min": "high"}}}, ["min: expected a number"]),
        ({"where": {"json:score": {"min": None}}}, ["min: expected a value"]),
        ({"where": "score > 0.3"}, ["where: expected up to 64 conditions"]),
        ({"keep": ["p0001"]}, ["keep: expected a file"]),
        ({"shards": None}, ["a source needs shards"]),
        ({"weight": -1}, ["weight: expected a number, 0 or more, but found -1"]),
        ({"weight": math.inf}, ["weight: expected a number, 0 or more"]),
        ({"weight": math.nan}, ["weight: expected a number, 0 or more"]),
        ({"weight": 0}, ["every weight is 0"]),
        ({"balance": 2}, ["balance: expected a number from 0 to 1"]),
    ],
)
def test_mistakes_are_refused_with_what_is_there(pool, rules, parts):
    message = refusal_of({"shards": pool} | rules)
    assert [part for part in parts if part not in message] == [], message


def test_python_and_the_trainer_refuse_alike(pool, train):
    source = {"shards": pool, "where": {"json:score": {"min": 30}}}
    with pytest.raises(ValueError, match=r"leaves nothing.*0 to 0\.99"):
        loader_of(source)
    assert "0 to 0.99" in train(f"data.train={as_yaml(source)}", status=2).stderr
    with pytest.raises(ValueError, match="only for training"):
        loader_of({"shards": pool, "weight": 2}, "val")


def tar_bytes(server):
    done, server.transfers = server.transfers, []
    return sum(transfer.sent for transfer in done if transfer.name.endswith(".tar"))


def test_processes_that_start_together_work_a_selection_out_once(pool):
    call("shardtool", "index", pool)
    with ShardServer(pool, delay=0.02) as server:
        words = command("shardtool", "ls", as_yaml({"shards": f"{server.url}/", "where": HIGH}))
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        outputs = [
            job.communicate() for job in [subprocess.Popen(words, **pipes) for _ in range(4)]
        ]
    assert [len(out.splitlines()) for out, _ in outputs] == [len(HIGH_KEYS)] * 4
    assert sum("shardtool index --values json:score" in err for _, err in outputs) == 1


@pytest.mark.parametrize("apart", [False, True])
def test_with_stored_values_a_new_threshold_fetches_no_shard(pool, tmp_path, apart):
    index = ["--index", tmp_path / "index"] if apart else []
    out = call("shardtool", "index", pool, "--values", "json:score", *["--out", *index[1:]] * apart)
    assert "stored json:score of 600 samples: 0 to 0.99" in out.stdout
    with ShardServer(pool) as server:
        listing(f"{server.url}/", *index)
        assert tar_bytes(server) > 0  # The signatures.
        assert selected({"shards": f"{server.url}/", "where": HIGH}, *index) == HIGH_KEYS
        assert tar_bytes(server) == 0
    assert len(listing(pool / "0*")) == len(SAMPLES)


def test_only_the_selected_samples_are_fetched(tmp_path):
    image = random.Random(0).randbytes(100_000)
    pool = write_pool(tmp_path / "pool", SAMPLES[:200], image=image)
    call("shardtool", "index", pool, "--values", "json:score")
    with ShardServer(pool) as server:
        source = {"shards": f"{server.url}/", "where": {"json:score": {"min": 0.9}}}
        with loader_of(source, "val", 4, outputs={"data": {"bytes": "png"}}) as loader:
            tar_bytes(server)
            assert [data for batch in loader for data in batch["data"]] == [image] * loader.samples
        assert tar_bytes(server) < 1.1 * len(image) * loader.samples


def with_scores_reversed(pool):
    """Rewrites the pool with the same keys, sizes and ends. Returns the keys that are now high."""
    samples = [sample | {"json": dict(sample["json"])} for sample in SAMPLES]
    for sample in samples[200:250]:
        sample["json"]["score"] = 0.11 if sample["json"]["score"] >= 0.7 else 0.99
    write_pool(pool, samples, classes=CLASSES)
    return [sample["key"] for sample in samples if sample["json"]["score"] >= 0.7]


def test_changed_shards_are_selected_anew_and_stale_values_are_not_used(pool):
    call("shardtool", "index", pool, "--values", "json:score")
    with ShardServer(pool) as server:
        sources = [{"shards": place, "where": HIGH} for place in (pool, f"{server.url}/")]
        assert [selected(source) for source in sources] == [HIGH_KEYS] * 2
        expected = with_scores_reversed(pool)
        call("shardtool", "index", pool)
        assert "01.tar.values: not used, because it does not match" in notes_on(sources[0])
        assert [selected(source) for source in sources] == [expected] * 2


def test_a_lazy_selection_names_a_remote_shard_that_has_changed(pool):
    data = {"shuffle": {"shards": 1}}
    with ShardServer(pool) as server:
        source = {"shards": f"{server.url}/", "where": HIGH}
        loader_of(source, data=data).close()
        times = (pool / "00.tar").stat()
        expected = with_scores_reversed(pool)
        os.utime(pool / "00.tar", ns=(times.st_atime_ns, times.st_mtime_ns))
        stale = pytest.raises(OSError, match="has changed since the selection was made")
        with stale, loader_of(source, "val", data=data) as loader:
            list(loader)
        with loader_of(source, "val", data=data) as loader:
            assert stream_of(loader, loader.samples) == expected


def test_a_damaged_cache_or_none_changes_nothing(pool, tmp_path):
    source = {"shards": pool, "where": HIGH}
    selected(source)
    (entry,) = (p for p in (tmp_path / "cache").rglob("*.idx") if b"TMILLSEL" in p.read_bytes())
    sound = entry.read_bytes()
    for at in (0, 7, 30, len(sound) // 2, len(sound) - 9):
        entry.write_bytes(sound[:at] + bytes([sound[at] ^ 0x41]) + sound[at + 1 :])
        assert selected(source) == HIGH_KEYS
        assert entry.read_bytes() == sound
    with loader_of(source, "val", data={"cache": "none", "shuffle": {"shards": 1}}) as loader:
        assert stream_of(loader, loader.samples) == HIGH_KEYS


def test_values_of_version_1_are_still_used():
    with ShardServer(FIXTURES / "values-1") as server:
        where = {"json:score": {"min": 0.5}, "txt": {"not_empty": True}}
        result = call("shardtool", "ls", as_yaml({"shards": f"{server.url}/0.tar", "where": where}))
    assert [line.split()[0] for line in result.stdout.splitlines()] == ["b"]
    assert "--values" not in result.stderr


def test_the_manuals_example():
    samples = [
        s | {"json": {"uid": s["json"]["uid"], "clip_l14_similarity_score": s["json"]["score"]}}
        for s in SAMPLES
    ]
    write_pool(Path("pool"), samples, image_field="jpg")
    Path("uids.txt").write_text("\n".join(s["json"]["uid"] for s in SAMPLES[:300]))
    expected = sum(s["json"]["score"] >= 0.25 for s in SAMPLES[:300])
    page = (ROOT / "docs/sources.md").read_text()
    commands, script = (
        re.search(f"```{kind}\n(.*?)```", page, re.DOTALL)[1] for kind in ("sh", "python")
    )
    outputs = [call(*shlex.split(line)).stdout for line in commands.splitlines()]
    assert f"samples      {expected}\n" in outputs[-1]
    exec(script, names := {"tarmill": tarmill})
    with names["loader"] as loader:
        assert loader.samples == expected
        assert len(next(iter(loader))["caption"]) == 128


def test_info_counts_a_selection_and_reshard_writes_it_out(pool, tmp_path):
    source = as_yaml({"shards": pool, "where": HIGH})
    info = json.loads(call("shardtool", "info", source, "--json").stdout)
    assert info["samples"] == info["fields"]["txt"]["count"] == len(HIGH_KEYS)
    assert sum(row["samples"] for row in info["class_counts"]) == len(HIGH_KEYS)

    call("shardtool", "reshard", source, tmp_path / "out")
    before = {k: v for tar in pool.glob("*.tar") for k, v in members_of(tar).items()}
    (written,) = (tmp_path / "out").glob("*.tar")
    assert members_of(written) == {k: v for k, v in before.items() if k[:5] in HIGH_KEYS}
    assert json.loads((tmp_path / "out/_info.json").read_text())["classes"] == CLASSES
    weighted = f"{{shards: {pool}, weight: 2}}"
    assert "each sample once" in refusal("shardtool", "reshard", weighted, "other", status=2)
