"""Mixes of weighted and balanced sources, and what a run remembers of them."""

import itertools
import json
import shutil

import pytest
from faulty_server import ShardServer
from harness import TINY, VAL_SAMPLES, call, dump, json_lines, listing, refusal
from pools import KEYS, as_yaml, draw_samples, loader_of, stream_of, write_pool

from tools.jobs import command

pytest.importorskip("tarmill._native", reason="needs a build with TARMILL_PYTHON")

POOLS = {
    "a": draw_samples("a", 90, 1),
    "b": draw_samples("b", 23, 2),
    "c": draw_samples("c", 60, 3),
}
LABELLED = KEYS | {"label": {"label": "auto"}}


@pytest.fixture
def pools(tmp_path):
    return {name: write_pool(tmp_path / name, samples, shards=6) for name, samples in POOLS.items()}


def mix_of(pools):
    return [
        {"shards": pools["a"], "weight": 3, "where": {"json:score": {"min": 0.5}}},
        {"shards": pools["b"], "weight": 1},
        {"shards": pools["c"], "weight": 1, "balance": 1},
    ]


def assert_whole_passes(drawn, keys):
    passes = [sorted(one) for one in itertools.batched(drawn, len(keys))][:-1]
    assert len(passes) > 1
    assert passes == [sorted(keys)] * len(passes)


@pytest.mark.parametrize("shuffle", [{}, {"shards": 2}, {"shards": 1, "run": 3}])
def test_shares_hold_in_every_batch_and_each_source_makes_whole_passes(pools, shuffle):
    high = [sample["key"] for sample in POOLS["a"] if sample["json"]["score"] >= 0.5]
    with loader_of(
        mix_of(pools), batch_size=20, outputs=LABELLED, data={"shuffle": shuffle}
    ) as loader:
        assert loader.samples == len(high) + 23 + 60
        assert [(s.samples, s.share) for s in loader.sources] == [
            (len(high), 0.6),
            (23, 0.2),
            (60, 0.2),
        ]
        batches = [batch for _ in range(20) for batch in loader]
    for batch in batches:
        assert batch["source"].bincount().tolist() == [12, 4, 4]
        assert ["abc"[source] for source in batch["source"]] == [key[0] for key in batch["key"]]
    keys = [key for batch in batches for key in batch["key"]]
    assert_whole_passes([key for key in keys if key[0] == "a"], high)
    assert_whole_passes([key for key in keys if key[0] == "b"], [s["key"] for s in POOLS["b"]])
    for label in range(4):
        members = [sample["key"] for sample in POOLS["c"] if sample["label"] == label]
        drawn = [key for key in keys if key in members]
        assert len(drawn) == pytest.approx(len(keys) / 20, abs=2)
        assert_whole_passes(drawn, members)


def test_without_weights_an_epoch_has_every_sample_once(pools):
    sources = [{"shards": pools["a"]}, pools["b"], {"shards": [pools["c"]]}]
    everything = [sample["key"] for samples in POOLS.values() for sample in samples]
    with (
        loader_of(sources) as train,
        loader_of(sources, "val", data={"shuffle": {"shards": 1}}) as val,
    ):
        assert [sorted(stream_of(train, 173)) for _ in range(2)] == [everything] * 2
        assert stream_of(val, 173) == everything


def test_a_source_of_weight_0_is_never_drawn(pools):
    sources = [{"shards": pools["a"], "weight": 0}, {"shards": pools["b"]}]
    with loader_of(sources, data={"shuffle": {"shards": 1}}) as loader:
        assert set(stream_of(loader, 300, "source")) == {1}


def test_the_stream_is_the_same_for_any_ranks_storage_and_start(pools, tmp_path):
    data = {"shuffle": {"shards": 2, "run": 2, "width": 12}}
    with loader_of(mix_of(pools), batch_size=12, data=data) as loader:
        far = loader.state_dict() | {"position": 10**12}
        loader.load_state_dict(far)
        expected = stream_of(loader, 120)
    for pool in pools.values():
        call("shardtool", "index", pool)
    with ShardServer(tmp_path) as server:
        remote = mix_of({name: f"{server.url}/{name}/" for name in pools})
        by_rank = []
        for rank in range(3):
            with loader_of(remote, batch_size=4, data=data, rank=rank, world_size=3) as loader:
                loader.load_state_dict(far)
                by_rank.append(itertools.batched(stream_of(loader, 40), 4))
    assert [
        key for step in zip(*by_rank, strict=True) for batch in step for key in batch
    ] == expected


def test_a_mix_may_go_by_published_counts_when_asked(pools):
    for pool in pools.values():
        tars = sorted(pool.glob("*.tar"))
        (pool / "sizes.json").write_text(json.dumps({tar.name: len(listing(tar)) for tar in tars}))
    streams = []
    for counts in (True, "auto"):
        with loader_of(mix_of(pools), data={"counts": counts, "shuffle": {"shards": 2}}) as loader:
            streams.append(stream_of(loader, 200))
            assert loader.state_dict().get("counts", "auto") == counts
    assert streams[0] == streams[1]


def test_balance_needs_labels(tmp_path):
    pool = write_pool(tmp_path / "pool", [{"key": "x", "label": 0}, {"key": "y"}], shards=1)
    with pytest.raises(ValueError, match="'y' has no label, which balance needs"):
        loader_of({"shards": pool, "balance": 1})
    with loader_of({"shards": pool, "balance": 1, "where": {"label": {"min": 0}}}) as loader:
        assert stream_of(loader, 3) == ["x"] * 3


CLASSES = {"a": ["ant", "bee", "cat", "dog"], "b": ["dog", "eel", "ant", "fox"]}


@pytest.fixture
def named(tmp_path):
    return [
        {"shards": write_pool(tmp_path / "named" / name, POOLS[name], classes=classes)}
        for name, classes in CLASSES.items()
    ]


def test_class_names_that_disagree_are_refused_or_joined(named, pools):
    with pytest.raises(
        ValueError, match=r"label 0 means 'dog' here, and 'ant'.*data\.classes=join"
    ):
        loader_of(named)
    truth = {s["key"]: CLASSES[name][s["label"]] for name in CLASSES for s in POOLS[name]}
    with loader_of(named, outputs=LABELLED, data={"classes": "join"}) as train:
        names = train.class_names
        assert names == ["ant", "bee", "cat", "dog", "eel", "fox"]
        assert {batch["key"][0]: names[batch["label"]] for batch in train} == truth
    with loader_of(named[1], "val", outputs=LABELLED, data={"classes": names}) as val:
        assert all(names[batch["label"]] == truth[batch["key"][0]] for batch in val)
    rows = listing(as_yaml(named), "--join-classes")
    assert {row["key"]: names[row["label"]] for row in rows} == truth

    with pytest.raises(ValueError, match="no class names to join them by"):
        loader_of([named[0], pools["c"]], data={"classes": "join"})
    stored = loader_of(named, outputs={"label": {"label": "cls"}}, data={"classes": "join"})
    with stored, pytest.raises(ValueError, match="renumbers only the label auto"):
        list(stored)


def test_a_run_on_joined_classes_validates_and_evaluates_by_name(named, train, tmp_path):
    data = [f"data.train={as_yaml(named)}", f"data.val={named[1]['shards']}", "data.classes=join"]
    train(*data, "length=96")
    in_run = train.run.events("eval")[-1]
    result = json_lines(call("tarmill", "eval", train.run.folder, "--json").stdout)[-1]
    assert result["loss"] == pytest.approx(in_run["loss"], rel=1e-5)
    rows = dump(tmp_path / "seen", *TINY[1:4], *data, "--split", "val")
    assert [row["label"] for row in rows] == [[3, 4, 0, 5][s["label"]] for s in POOLS["b"]]


@pytest.fixture
def rules(shards, tmp_path):
    """Two sources of the shapes, for the trainer."""
    keys = [row["key"] for row in listing(shards)]
    (tmp_path / "drop.txt").write_text("\n".join(keys[:50]))
    return [
        {"shards": shards, "weight": 3, "drop": tmp_path / "drop.txt"},
        {"shards": shards, "weight": 1, "balance": 0.5, "where": {"label": {"max": 3}}},
    ]


def test_the_start_says_how_many_passes_each_source_makes(train, rules, shards):
    said = train(f"data.train={as_yaml(rules)}", "length=612").stderr
    assert f"source 0, {shards}: 153 samples, 75% of the stream, 3 passes in the run\n" in said
    assert "25% of the stream" in said
    assert "over its smallest class" in said
    assert train.run.events("eval")[-1]["count"] == VAL_SAMPLES


def test_a_source_whose_rules_change_nothing_is_its_shards(train, shards):
    train("length=48")
    source = {"shards": shards, "weight": None, "balance": 0, "where": {}}
    assert "warning" not in train(f"data.train={as_yaml(source)}", "length=96").stderr
    assert train.run.events("eval")[-1]["count"] == VAL_SAMPLES


def test_a_changed_list_threshold_or_weight_is_named_on_resume(train, rules, tmp_path):
    def resume(*more, **options):
        return train(f"data.train={as_yaml(rules)}", "length=96", *more, **options).stderr

    resume()
    call("tarmill", "train", train.run.folder / "recipe.yaml", "length=144")
    rules[0]["drop"] = shutil.move(tmp_path / "drop.txt", tmp_path / "moved.txt")
    rules[1]["where"]["label"]["max"] = 3.5
    assert "{max: 3.5}" in resume("length=192")  # The samples are the same, so the run goes on.

    for key, value, shown in [
        ("where", {"label": {"max": 2}}, "{label: {max: 2}}"),
        ("balance", 1, "balance: 1,"),
        ("weight", 2, "weight: 2}"),
    ]:
        before, rules[1] = rules[1], rules[1] | {key: value}
        _, now = resume(status=2).split("is now given as")
        assert shown in now
        rules[1] = before
    with (tmp_path / "moved.txt").open("a") as file:
        file.write("\n" + listing(rules[0]["shards"])[-1]["key"])
    before, now = (
        part.split("list to drop ")[1][:16] for part in resume(status=2).split("is now given as")
    )
    assert before != now
    assert "data.train changes from" in resume("length=240", "--allow-change", "data.train")


def test_a_python_state_names_a_changed_threshold(pools):
    def loader_above(score):
        return loader_of({"shards": pools["a"], "where": {"json:score": {"min": score}}})

    with loader_above(0.5) as saved, loader_above(0.8) as other, loader_above(0.499) as same:
        with pytest.raises(ValueError, match=r"min: 0\.5\}.*min: 0\.8\}"):
            other.load_state_dict(saved.state_dict())
        with pytest.warns(UserWarning, match="They give the same samples"):
            same.load_state_dict(saved.state_dict())


def test_a_reproducible_mix_ends_alike_after_faults(train, rules):
    recipe = [
        f"data.train={as_yaml(rules)}",
        "reproducible=true",
        "data.shuffle={shards: 1, run: 2}",
    ]
    train.lose_the_leader(*recipe)
    train.assert_ends_as_if_left_alone(*recipe, ranks=2)


def test_remote_loaders_serve_a_mix_and_clients_hold_them_to_its_rules(
    pools, start, train, tmp_path
):
    endpoints = [f"ipc://{tmp_path}/{number}" for number in range(2)]
    for endpoint in endpoints:
        words = [
            "serve",
            f"data.train={as_yaml(mix_of(pools))}",
            "--bind",
            endpoint,
            "--threads",
            1,
        ]
        job = start(command("tarmill-loader", *words))
        job.wait_to_say("serving at")
    assert "60% of the stream" in job.output()
    with loader_of(mix_of(pools)) as own:
        expected = stream_of(own, 200)
    for shards in (None, mix_of(pools)):
        with loader_of(shards, loaders=endpoints) as remote:
            assert stream_of(remote, 200) == expected
    other = mix_of(pools)[0]
    with pytest.raises(ValueError, match="Start them with the same sources"):
        loader_of(other, loaders=endpoints)
    remotely = ["length=48", "--loaders", ",".join(endpoints)]
    assert "same sources" in train(f"data.train={as_yaml(other)}", *remotely, status=2).stderr
    train(f"data.train={as_yaml(mix_of(pools))}", *remotely)


def test_a_saved_recipe_keeps_no_secret_of_a_source(train, shards, tmp_path):
    site = shutil.copytree(shards, tmp_path / "site")
    (site / "drop.txt").write_text(listing(shards)[0]["key"])
    with ShardServer(site) as server:
        drop = {"file": f"{server.url}/drop.txt?token=sesame"}
        source = {"shards": f"{server.url}/?token=sesame", "drop": drop}
        said = train(f"data.train={as_yaml(source)}", "length=48").stderr
    assert "202 of 203 samples are selected" in said
    written = [path.read_bytes() for path in train.run.folder.rglob("*") if path.is_file()]
    assert not any(b"sesame" in data for data in [said.encode(), *written])


def test_reinforcement_takes_a_selection_but_no_mix(train, teacher, rules, tmp_path):
    views = [
        *TINY[1:4],
        f"objective.teachers={teacher}",
        "reinforce={views: 1, size: 24}",
        "--out",
        tmp_path / "set",
    ]
    mixed = refusal("tarmill", "reinforce", f"data.train={as_yaml(rules)}", *views, status=2)
    assert "takes one source" in mixed
    (tmp_path / "drop.txt").write_text(
        "\n".join(row["key"] for row in listing(rules[0]["shards"])[:120])
    )
    source = f"data.train={as_yaml(rules[0])}"  # Nothing is left of its first shard.
    call("tarmill", "reinforce", source, *views)
    train(source, f"objective={{name: dr, sets: [{tmp_path / 'set'}]}}", "length=96")
    assert train.run.events("eval")[-1]["samples"] == 96
