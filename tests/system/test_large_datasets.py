"""Datasets whose shards are opened as the order reaches them, by counts or by a catalogue."""

import itertools
import json
import os
import random
import shutil
import threading
from pathlib import Path

import pytest
from faulty_server import ShardServer
from harness import FIXTURES, call, dump, encoded, refusal, write_tar
from PIL import Image

import tarmill
from tools.jobs import children_of, command, wait_for

pytest.importorskip("tarmill._native", reason="needs a build with TARMILL_PYTHON")

SHARDS, GROUP = 24, 3
ALL = f"{{00000..{SHARDS - 1:05}}}.tar"
COUNTS = {f"{shard:05}.tar": 8 + shard % 5 for shard in range(SHARDS)}
TOTAL = sum(COUNTS.values())
TEXT = {"caption": {"text": "txt"}, "key": "key"}
BY_GROUPS = f"data.shuffle.shards={GROUP}"


def write_shard(path, count, without_text=()):
    members = {}
    for number in range(count):
        key, label = f"{path.stem}_{number:02}", (int(path.stem) + number) % 4
        members[f"{key}.png"] = encoded(Image.new("RGB", (8, 8), (60 * label, number, 0)))
        members[f"{key}.cls"] = str(label).encode()
        if number not in without_text:
            members[f"{key}.txt"] = key.upper().encode()
    write_tar(path, members)


def publish(folder, counts, form="sizes"):
    if form == "sizes":
        (folder / "sizes.json").write_text(json.dumps(counts))
    elif form == "info":
        split = {"filenames": list(counts), "shard_lengths": list(counts.values())}
        (folder / "_info.json").write_text(json.dumps({"splits": {"train": split}}))
    else:
        for name, count in counts.items():
            stats = {"count": count + 2, "successes": count}
            (folder / name.replace(".tar", "_stats.json")).write_text(json.dumps(stats))


@pytest.fixture(autouse=True)
def _cold_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def site(tmp_path):
    (folder := tmp_path / "site").mkdir()
    for name, count in COUNTS.items():
        write_shard(folder / name, count)
    return folder


@pytest.fixture
def server(site):
    with ShardServer(site) as running:
        yield running


def loader_of(shards, batch_size=5, split="train", outputs=TEXT, group=GROUP, data=None, **more):
    data = {"shuffle": {"shards": group}} | (data or {})
    return tarmill.Loader(shards, batch_size, split, outputs=outputs, data=data, threads=1, **more)


def keys_of(batches, count=None):
    return [key for batch in itertools.islice(batches, count) for key in batch["key"]]


def tars_touched(server):
    return {name for name in server.requested if name.endswith(".tar")}


def shards_in(keys):
    return {f"{key[:5]}.tar" for key in keys}


@pytest.mark.parametrize("form", ["info", "sizes", "stats"])
def test_published_counts_give_the_order_of_full_indexing(site, server, form, capfd):
    publish(site, COUNTS, form)
    with loader_of(site / ALL) as local, loader_of(f"{server.url}/{ALL}") as remote:
        assert remote.samples == TOTAL
        for _ in range(2):
            assert keys_of(remote) == keys_of(local)
        assert remote.state_dict()["counts"]
        assert "counts" not in local.state_dict()
    assert capfd.readouterr().err == ""
    later = [transfer.name for transfer in server.transfers if transfer.name.endswith(".tar")]
    assert sorted(name for name in later if name != "00000.tar") == sorted(COUNTS)[1:]


def test_the_first_batch_waits_for_one_group_and_the_next_follows_unasked(site, server):
    publish(site, COUNTS)
    with loader_of(site / ALL, batch_size=1) as local:
        expected = keys_of(local)
    in_order = list(dict.fromkeys(f"{key[:5]}.tar" for key in expected))
    first, second = set(in_order[:GROUP]), set(in_order[GROUP : 2 * GROUP])
    gate = threading.Event()

    def hold_back_later_groups(transfer):
        if transfer.name in COUNTS.keys() - first - {"00000.tar"}:
            gate.wait()

    server.fault_for = hold_back_later_groups
    try:
        with loader_of(f"{server.url}/{ALL}", batch_size=1) as remote:
            batches = iter(remote)
            assert keys_of(batches, 2) == expected[:2]
            wait_for(lambda: second <= tars_touched(server), "requests for the next group")
            assert tars_touched(server) == first | second | {"00000.tar"}
            gate.set()
            assert keys_of(batches) == expected[2:]
    finally:
        gate.set()


def test_a_state_resumes_wherever_the_shards_are_now(site, server):
    publish(site, COUNTS)
    places = [f"{server.url}/{ALL}", site / ALL]
    for before, after in itertools.permutations(places):
        with loader_of(before) as loader:
            batches = iter(loader)
            keys_of(batches, 20)
            state = loader.state_dict()
            rest = keys_of(batches)
        with loader_of(after, data={"cache": "none"}) as resumed:
            resumed.load_state_dict(state)
            assert keys_of(resumed) == rest
            assert resumed.state_dict().get("counts") == state.get("counts")


def test_wrong_counts_are_reported_and_keep_the_stream_a_pure_function(site, server, capfd):
    write_shard(site / "00004.tar", COUNTS["00004.tar"], without_text=[0, 5])
    write_shard(site / "00007.tar", COUNTS["00007.tar"] + 2)
    publish(site, COUNTS)
    url = f"{server.url}/{ALL}"
    with loader_of(site / ALL, split="val") as local, loader_of(url, split="val") as remote:
        assert set(keys_of(local)) - set(seen := keys_of(remote)) == {"00007_10", "00007_11"}
    assert len(seen) == len(set(seen)) == TOTAL - 2
    said = capfd.readouterr().err
    assert "00004.tar: has 10 usable samples, and its published count is 12, so the missing" in said
    assert "00007.tar: has 12 usable samples, and its published count is 10, so the rest" in said

    with loader_of(url, 2) as small, loader_of(url, 14, data={"cache": "none"}) as large:
        stream = keys_of(small)
        assert keys_of(large)[:TOTAL] == stream[:TOTAL]
    assert set(stream) == set(seen)


@pytest.mark.parametrize("seed", range(4))
def test_any_counts_groups_and_batches_agree_with_an_open_dataset(tmp_path, start, seed):
    draw = random.Random(seed)
    counts = {f"{shard:05}.tar": draw.choice([0, 1, 2, 7]) for shard in range(SHARDS)}
    for name, count in counts.items():
        write_shard(tmp_path / name, count + 1, without_text=[count])
    publish(tmp_path, counts)
    group, batch = draw.randint(1, 4), draw.choice([1, 3, 40])
    recipe = [f"data.train={tmp_path / ALL}", f"data.outputs={json.dumps(TEXT)}"]
    settings = {"batch_size": batch, "group": group, "seed": seed}
    start(command("tarmill-loader", "serve", *recipe, "--bind", f"ipc://{tmp_path}/open"))
    with loader_of(None, loaders=f"ipc://{tmp_path}/open", **settings) as eager:
        expected = [keys_of(eager) for _ in range(3)]
    for counted in (True, False):
        with loader_of(tmp_path / ALL, data={"counts": counted}, **settings) as lazy:
            assert [keys_of(lazy) for _ in range(3)] == expected


def test_a_first_pass_names_the_setting_that_avoids_it(site, server, tmp_path):
    def said(*more):
        words = [f"data.train={server.url}/{ALL}", "data.cache=none", "--count", 1, *more]
        return call("tarmill-loader", "dump", *words, "--out", tmp_path / "seen").stderr

    assert "To avoid it, run shardtool index" in said()
    assert "To avoid it, run shardtool index" in said(BY_GROUPS)
    publish(site, COUNTS, "stats")
    assert "To avoid it, set data.shuffle.shards=6" in said()
    assert "To avoid it, set model.classes" in said(BY_GROUPS, "model.name=tiny")
    assert "first pass" not in said(BY_GROUPS)


def test_the_number_of_classes_is_never_guessed_from_counts(site, server):
    write_tar(site / "00009.tar", {"x.png": encoded(Image.new("L", (8, 8))), "x.cls": b"11"})
    publish(site, COUNTS | {"00009.tar": 1})
    with loader_of(f"{server.url}/{ALL}", outputs=None) as loader:
        assert tars_touched(server) == {"00000.tar"}
        assert loader.classes == 12


@pytest.mark.parametrize(
    ("text", "said", "status"),
    [
        ("{cut", "sizes.json: is not a JSON object", 1),
        ('{"00000.tar": 8}', "not every shard of data.train has a count", 2),
        (json.dumps(COUNTS | {"00003.tar": -1}), "not every shard of data.train has a count", 2),
    ],
    ids=["cut", "incomplete", "negative"],
)
def test_counts_that_are_asked_for_must_be_sound(site, text, said, status):
    (site / "sizes.json").write_text(text)
    words = ["tarmill-loader", "dump", f"data.train={site / ALL}", "data.counts=true"]
    assert said in refusal(*words, "--out", site / "seen", status=status)


def test_a_run_on_counts_resumes_from_a_local_copy(site, server, train):
    publish(site, COUNTS)
    recipe = [BY_GROUPS, "model.classes=4"]
    train(*recipe, f"data.train={server.url}/{ALL}", "length=96")
    assert "counts: true" in (train.run.folder / "recipe.yaml").read_text()
    train.assert_ends_as_if_left_alone(*recipe, f"data.train={site / ALL}")


def test_a_run_from_before_counts_keeps_its_first_pass(site, server, train):
    recipe = [BY_GROUPS, "model.classes=4", f"data.train={server.url}/{ALL}"]
    train(*recipe, "length=96")
    saved = train.run.folder / "recipe.yaml"
    saved.write_text(saved.read_text().replace("  counts: false\n", ""))
    assert "counts:" not in saved.read_text()
    publish(site, COUNTS)
    train.assert_ends_as_if_left_alone(*recipe)


def test_a_remote_loader_must_number_the_samples_as_the_run_does(site, train, start, tmp_path):
    publish(site, COUNTS)
    recipe, endpoint = [f"data.train={site / ALL}", BY_GROUPS], f"ipc://{tmp_path}/counted"
    train(*recipe, "length=48")
    start(command("tarmill-loader", "serve", *recipe, "data.counts=true", "--bind", endpoint))
    words = train.words(*recipe, "length=96", "--loaders", endpoint)
    assert "Start the loader with data.counts=false" in refusal(*words, status=2)


def test_a_label_beyond_the_model_stops_a_run_on_counts(site, server, train):
    write_tar(site / "00009.tar", {"x.png": encoded(Image.new("L", (8, 8))), "x.cls": b"11"})
    publish(site, COUNTS | {"00009.tar": 1})
    words = train.words(
        BY_GROUPS, "model.classes=4", f"data.train={server.url}/{ALL}", "length=1ep"
    )
    assert "has the label 11, and the model has 4 classes" in refusal(*words, status=2)


@pytest.mark.parametrize("outputs", [TEXT, {"key": "key", "label": {"label": "auto"}}, None])
def test_a_prepared_catalogue_opens_only_the_shards_in_use(site, server, outputs):
    call("shardtool", "index", site)
    with loader_of(site / ALL, outputs=outputs, group="all") as eager:
        order = eager.state_dict()["order"]
    with loader_of(f"{server.url}/{ALL}", 1, outputs=outputs) as lazy:
        assert tars_touched(server) == {"00000.tar"}
        assert lazy.state_dict()["order"]["fingerprint"] == order["fingerprint"]
        assert (lazy.samples, lazy.classes) == (TOTAL, 4)
        next(iter(lazy))
        assert len(tars_touched(server)) <= 1 + 2 * GROUP


def test_a_catalogue_is_not_used_for_outputs_that_some_samples_lack(site, server):
    write_shard(site / "00004.tar", COUNTS["00004.tar"], without_text=[3])
    call("shardtool", "index", site)
    for touched in (SHARDS, 1):  # The first start leaves a catalogue in the cache.
        server.requested.clear()
        with loader_of(f"{server.url}/{ALL}") as loader:
            assert loader.samples == TOTAL - 1
            assert len(tars_touched(server)) == touched


@pytest.mark.parametrize("tool", ["pack", "reshard"])
def test_pack_and_reshard_write_a_catalogue(tool, shards, image_folder, tmp_path):
    source = image_folder if tool == "pack" else shards
    call("shardtool", tool, source, tmp_path / "out", "--shard-samples", 10)
    for split in ("train", "val"):
        info = call("shardtool", "info", tmp_path / "out", "--split", split, "--json").stdout
        with (
            ShardServer(tmp_path / "out") as server,
            loader_of(f"{server.url}/", split=split, outputs=None, group=1) as loader,
        ):
            assert len(tars_touched(server)) == 1
            assert loader.state_dict()["order"]["fingerprint"] == json.loads(info)["fingerprint"]


def test_a_changed_local_shard_outdates_the_catalogues(site):
    call("shardtool", "index", site)
    for more in (1, 2):
        write_shard(site / "00020.tar", COUNTS["00020.tar"] + more)
        with loader_of(site / ALL, batch_size=1) as loader:
            assert len(set(keys_of(loader))) == TOTAL + more


@pytest.mark.parametrize(
    ("is_prepared", "cure"), [(True, "Run shardtool index"), (False, "Run the same command again")]
)
def test_a_changed_remote_shard_is_named_when_it_is_reached(site, server, is_prepared, cure):
    url = f"{server.url}/{ALL}"
    if is_prepared:
        call("shardtool", "index", site)
    loader_of(url).close()
    shutil.copy(site / "00015.tar", site / "00020.tar")  # It has as many samples.
    with loader_of(url) as loader, pytest.raises(OSError, match=f"00020.tar: has changed.*{cure}"):
        keys_of(loader)
    if is_prepared:
        call("shardtool", "index", site)
    with loader_of(url) as loader:
        assert "00020.tar" not in shards_in(keys_of(loader))


def test_a_damaged_catalogue_is_passed_over(site, capfd):
    call("shardtool", "index", site)
    catalogue = site / "_catalogue.bin"
    catalogue.write_bytes(catalogue.read_bytes()[:-9])
    with loader_of(site / "*") as loader:
        assert loader.samples == TOTAL
    assert "_catalogue.bin: not used, because it is damaged" in capfd.readouterr().err


def test_a_catalogue_of_version_1_still_opens(tmp_path):
    with ShardServer(FIXTURES / "catalogue-1") as server:
        with loader_of(f"{server.url}/{{0..2}}.tar", split="val", group=1) as loader:
            assert tars_touched(server) == {"0.tar"}
            assert keys_of(loader) == ["a", "b", "c", "d"]
        recipe = [f"data.val={server.url}/{{0..2}}.tar", "data.shuffle.shards=1"]
        rows = dump(tmp_path / "seen", *recipe, "--split", "val")
    assert [(row["key"], row["label"]) for row in rows] == [("a", 0), ("c", 2), ("d", 1)]


def test_shards_are_closed_as_the_order_leaves_them(site):
    call("shardtool", "index", site)
    before = set(children_of(os.getpid()))
    with loader_of(site / ALL, group=1) as loader:
        (process,) = set(children_of(os.getpid())) - before
        for _ in range(2):
            keys_of(loader)
        files = [os.path.realpath(link) for link in Path(f"/proc/{process}/fd").iterdir()]
        assert 0 < sum(name.endswith(".tar") for name in files) <= SHARDS // 2


def test_indexes_beyond_the_budget_are_mapped_from_files_that_loaders_share(tmp_path):
    samples, shards = 2000, 40
    write_tar(tmp_path / "0.tar", {f"{number:090}.txt": b"x" for number in range(samples)})
    for shard in range(1, shards):
        (tmp_path / f"{shard}.tar").hardlink_to(tmp_path / "0.tar")

    def mapped_by(memory, deletes_cache=False):
        before = set(children_of(os.getpid()))
        with loader_of(tmp_path / "*.tar", group="all", memory=memory) as loader:
            (process,) = set(children_of(os.getpid())) - before
            lines = Path(f"/proc/{process}/maps").read_text().splitlines()
            if deletes_cache:
                shutil.rmtree(tmp_path / "cache")
            return keys_of(loader, 50), {line.split()[4] for line in lines if ".idx" in line}

    keys, none = mapped_by("2GiB")
    first_keys, first = mapped_by("64MiB")
    second_keys, second = mapped_by("64MiB", deletes_cache=True)
    assert keys == first_keys == second_keys
    assert not none
    assert len(first & second) >= shards // 4
