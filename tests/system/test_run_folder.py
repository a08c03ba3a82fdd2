"""The run folder on a file system that fails for a while, lacks something, or loses a file."""

import errno
import json
import os
import signal

import pytest
import torch
from harness import FaultyMount, refusal

from tools.jobs import wait_for

RECIPE = ["reproducible=true", "every={report: 48, eval: 96, checkpoint: 48}"]


@pytest.fixture
def mount(train):
    return FaultyMount(train.run.folder)


@pytest.mark.parametrize("code", [errno.ESTALE, errno.EIO], ids=errno.errorcode.get)
def test_errors_that_come_and_go_lose_and_double_nothing(train, mount, code):
    mount.fail(code, percentage=2)
    for length in (192, 384, 480):
        train(*RECIPE, f"length={length}", "elastic.timeout=1s", env=os.environ | mount.env)
    calm = train.other("calm")
    calm(*RECIPE, "length=480")
    assert train.run.weights_hash() == calm.run.weights_hash()
    assert [event["samples"] for event in train.run.events("start")] == [0, 192, 384]
    for kind in ("report", "eval", "checkpoint"):
        logged, wanted = ([e["samples"] for e in one.run.events(kind)] for one in (train, calm))
        assert logged == wanted


def test_a_stop_during_an_outage_still_gets_its_checkpoint(train, mount):
    job = train.start("--ranks", 2, env=mount.env)
    reported = train.run.wait_for("report")["samples"]
    mount.fail(errno.ESTALE)
    job.wait_to_say("waiting for storage")
    job.process.terminate()
    job.wait_to_say("stopping, after a checkpoint")
    mount.mend()
    assert job.wait() == 143
    assert train.run.checkpoints()[-1] > reported
    train.assert_ends_as_if_left_alone(ranks=2, calm_ranks=2)


def test_checkpoints_that_cannot_be_seen_are_not_taken_for_none(train, mount):
    train("length=96")
    mount.fail(errno.ESTALE, "stat")
    job = train.start("length=192", env=mount.env)
    job.wait_to_say("waiting for storage")
    mount.mend()
    assert job.wait() == 0
    assert [event["samples"] for event in train.run.events("start")] == [0, 96]


def test_an_outage_beyond_the_patience_ends_the_run_with_its_cause(train, mount):
    job = train.start("data.patience=300ms", env=mount.env)
    train.run.wait_for("report")
    mount.fail(errno.EIO)
    assert job.wait() == 1
    assert "Input/output error" in job.output().splitlines()[-1]


@pytest.mark.parametrize(
    ("call", "code", "missing"),
    [("rename", errno.ENOSYS, "rename a file"), ("unlink", errno.EPERM, "delete a file")],
)
def test_a_folder_that_lacks_something_is_refused_before_any_step(
    train, mount, call, code, missing
):
    mount.fail(code, call)
    message = refusal(*train.words(), env=os.environ | mount.env)
    assert f"{train.run.folder}: its file system cannot {missing}" in message
    assert "run=FOLDER" in message
    assert train.run.events() == []


def test_one_that_only_cannot_set_times_is_warned_of(train, mount):
    mount.fail(errno.ENOTSUP, "utimensat")
    assert "cannot set a file's time" in train("length=48", env=os.environ | mount.env).stderr


def test_a_deleted_log_is_put_back_or_missed(train):
    log = train.run.folder / "events.jsonl"
    job = train.start()
    train.run.wait_for("report")
    before = log.read_bytes()
    log.unlink()
    job.wait_to_say("events.jsonl was deleted, and has been put back")
    train.run.wait_for_progress()
    job.process.terminate()
    assert job.wait() == 143
    assert log.read_bytes().startswith(before)
    assert json.loads(log.read_text().splitlines()[-1])["event"] == "checkpoint"

    log.unlink()
    assert "events.jsonl is missing" in train("length=48").stderr


def test_a_new_leader_writes_the_weights_that_the_old_one_did_not_finish(train, tmp_path):
    folder = tmp_path / "weights"
    folder.mkdir()
    (folder / ".net-000000-unrelated.partial").touch()
    mount = FaultyMount(folder)
    mount.fail(errno.EIO, "rename unlink")
    words = ["length=96", "--save-prefix", folder / "net", "--ranks", 2]
    job = train.start(*words, env=mount.env)
    leader = train.run.wait_for_ranks(2)[0]
    wait_for(lambda: list(folder.glob(".net*.pth.*.partial")), "unfinished file")
    os.kill(leader, signal.SIGKILL)
    train.run.wait_for("members", lambda event: event["lost"])
    mount.mend()
    assert job.wait() == 0
    (weights,) = folder.glob("net-*.pth")
    assert torch.load(weights)
    assert [path.name for path in folder.glob(".*")] == [".net-000000-unrelated.partial"]
    assert len(train.run.events("eval")) == 1
