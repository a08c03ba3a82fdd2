"""`--metrics`, read with Prometheus's own parser."""

import json
import os
import re
import signal
import socket
import urllib.request

import pytest
from harness import TINY, call, members_of, refusal, write_tar
from prometheus_client.parser import text_string_to_metric_families

from tools.jobs import ROOT, command, free_port, is_listening, wait_for


def scrape(address):
    """The values by name, with any labels' values after it, as in `restarts_total/rank`."""
    with urllib.request.urlopen(f"http://{address}/metrics", timeout=30) as response:
        families = list(text_string_to_metric_families(response.read().decode()))
    values = {}
    for family in (family for family in families if family.name.startswith("tarmill_")):
        assert family.documentation
        for sample in family.samples:
            assert sample.name.endswith("_total") == (family.type == "counter")
            name = "/".join([sample.name.removeprefix("tarmill_"), *sample.labels.values()])
            assert name not in values
            values[name] = sample.value
    return values


def scrape_until(address, test):
    return wait_for(lambda: test(found := scrape(address)) and found, "such metrics", pause=0.1)


def address_of(job):
    job.wait_to_say("/metrics")
    return re.search(r"http://(\S+)/metrics", job.output())[1]


@pytest.fixture
def spoilt_tar(shards, tmp_path):
    """100 samples, of which one has a bad image."""
    members = members_of(shards / "shapes-train-000000.tar")
    name = next(name for name in members if name.endswith(".jpg"))
    return write_tar(tmp_path / "spoilt.tar", members | {name: members[name][:-50]})


@pytest.fixture
def taken_port():
    with socket.create_server(("127.0.0.1", free_port())) as holder:
        yield holder.getsockname()[1]


def test_a_trainer_shows_what_the_events_say_and_the_manual_lists_it(train, shards, spoilt_tar):
    recipe = [f"data.train={spoilt_tar}", f"data.val={shards}", "length=9999ep", "--ranks", 2]
    every = "every={report: 100ms, eval: 480, checkpoint: 480}"
    address = address_of(train.start(*recipe, every, "--metrics", "127.0.0.1:0"))
    wanted = {"val_loss", "last_checkpoint_samples", "train_loss"}
    shown = scrape_until(address, lambda found: found.keys() >= wanted)

    def event_at(kind, gauge):
        return next(e for e in train.run.events(kind) if abs(e["time"] - shown[gauge]) < 1e-4)

    report = event_at("report", "last_report_timestamp_seconds")
    for gauge, field in {
        "samples_per_second": "samples_per_second",
        "data_wait_ratio": "data_wait",
        "compute_ratio": "compute",
        "reduction_ratio": "reduction",
        "train_loss": "loss",
        "learning_rate": "lr",
        "remaining_seconds": "seconds_left",
    }.items():
        assert shown[gauge] == pytest.approx(report[field], rel=1e-12)
    checkpoint = event_at("checkpoint", "last_checkpoint_timestamp_seconds")
    assert shown["last_checkpoint_samples"] == checkpoint["samples"]
    scores = [(event["top1"], event["loss"]) for event in train.run.events("eval")]
    assert pytest.approx((shown["val_top1_ratio"], shown["val_loss"]), rel=1e-12) in scores
    assert (shown["members"], shown["generation"], shown["bad_samples"]) == (2, 1, 1)
    assert shown[f"run_info/{train.run.folder}"] == shown["loader_up"] == 1
    assert shown["loader_samples_total"] >= shown["samples_seen"] > 0

    listed = re.findall(r"^\| `tarmill_(\w+)", (ROOT / "docs/metrics.md").read_text(), re.MULTILINE)
    assert set(listed) - {"val_map_ratio"} == {name.partition("/")[0] for name in shown}


def test_lists_of_labels_add_their_mean_average_precision(train, shards, tmp_path):
    members = {}
    for name, data in members_of(shards / "shapes-train-000000.tar").items():
        is_label = name.endswith(".cls")
        members[name.replace(".cls", ".json")] = b"[%s]" % data if is_label else data
    tar = write_tar(tmp_path / "lists.tar", members)
    recipe = [f"data.train={tar}", f"data.val={tar}", "data.fields.labels=json", "model.classes=5"]
    recipe += ["objective.name=bce", "length=9999ep", "every.eval=1ep"]
    address = address_of(train.start(*recipe, "--metrics", "127.0.0.1:0"))
    shown = scrape_until(address, lambda found: "val_map_ratio" in found)
    scores = [event["map"] for event in train.run.events("eval")]
    assert pytest.approx(shown["val_map_ratio"], rel=1e-12) in scores


def test_restarts_and_a_frozen_loader_show(train):
    job = train.start("--ranks", 2, "--metrics", "127.0.0.1:0")
    address = address_of(job)
    before = scrape_until(address, lambda found: "train_loss" in found)
    assert before["restarts_total/rank"] == before["restarts_total/loader"] == 0
    os.kill(train.run.ranks()[0], signal.SIGKILL)
    after = scrape_until(address, lambda found: found["generation"] > 1 and found["members"] == 2)
    assert after["restarts_total/rank"] == 1

    (loader,) = job.children("serve")
    os.kill(loader, signal.SIGSTOP)
    frozen = scrape_until(address, lambda found: found["loader_up"] == 0)
    assert "loader_samples_total" not in frozen
    os.kill(loader, signal.SIGKILL)
    after = scrape_until(
        address, lambda found: found["samples_seen"] > frozen["samples_seen"] + 999
    )
    assert (after["restarts_total/loader"], after["loader_up"]) == (1, 1)


def test_a_resume_keeps_what_stands_and_drops_the_rest(train, spoilt_tar):
    recipe = [f"data.train={spoilt_tar}", "every={report: 48, eval: never, checkpoint: 480}"]
    train(*recipe, "length=960")
    train.run.checkpoint(960).unlink()
    job = train.start(*recipe[:1], "every.report=never", "--metrics", "127.0.0.1:0")
    shown = scrape_until(address_of(job), lambda found: found.keys() >= {"members", "samples_seen"})
    assert shown["samples_seen"] > shown["last_checkpoint_samples"] == 480
    assert shown["bad_samples"] == 1
    assert "samples_per_second" not in shown


def start_task(train, rank, store, *extra):
    rank_env = {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": 2}
    return train.start(*extra, env=rank_env | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": store})


def test_a_launchers_tasks_take_a_port_each_and_one_that_is_taken_stops_nothing(train, taken_port):
    store = free_port()
    leader, other = (
        start_task(train, rank, store, "--metrics", f"127.0.0.1:{taken_port}") for rank in (0, 1)
    )
    assert address_of(other) == f"127.0.0.1:{taken_port + 1}"
    shown = scrape_until(address_of(other), lambda found: "samples_per_second" in found)
    assert shown["members"] == 2
    assert train.run.ranks()[0] in leader.children("rank")
    assert f"warning: --metrics: cannot listen at 127.0.0.1:{taken_port}" in leader.output()


def test_a_run_folders_name_stays_a_label(train):
    odd = train.other('a"b\\c\udcff')
    shown = scrape(address_of(odd.start("--metrics", "localhost:0")))
    assert f'run_info/{odd.run.folder.parent}/a"b\\c\ufffd' in shown


def test_a_loader_counts_what_it_serves(start, spoilt_tar):
    endpoint = f"tcp://127.0.0.1:{free_port()}"
    serve = ["serve", f"data.train={spoilt_tar}", "--bind", endpoint, "--metrics", "127.0.0.1:0"]
    loader = start(command("tarmill-loader", *serve))
    address = address_of(loader)
    before = scrape(address)
    assert before["loader_samples_total"] == before["loader_errors_total"] == 0

    bench = ["tarmill-loader", "bench", *TINY[1:3], "--loaders", endpoint, "--json"]
    assert json.loads(call(*bench, "--samples", 200).stdout)["samples"] == 200
    after = scrape(address)
    assert (after["loader_samples_total"], after["loader_bad_samples_total"]) == (200, 2)
    assert after["loader_cpu_seconds_total"] > before["loader_cpu_seconds_total"]
    refusal(*bench, "augment.train=[{random_crop: {size: 99}}]", status=2)
    assert scrape(address)["loader_errors_total"] > 0

    loader.process.terminate()
    assert loader.wait() == 0
    assert not is_listening(int(address.partition(":")[2]))


def test_an_address_that_cannot_be_served_is_refused(train, shards, taken_port):
    serve = ["tarmill-loader", "serve", f"data.train={shards}", "--bind", "tcp://127.0.0.1:*"]
    for words in (train.words(), serve):
        assert "expected ADDRESS:PORT" in refusal(*words, "--metrics", "9464", status=2)
        message = refusal(*words, "--metrics", f"127.0.0.1:{taken_port}")
        assert f"cannot listen at 127.0.0.1:{taken_port}: the port is taken" in message
    assert not train.run.events()
