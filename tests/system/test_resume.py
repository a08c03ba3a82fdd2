import os
import shutil
import signal

import pytest
from harness import VAL_SAMPLES, contents, refusal

from tools.jobs import children_of, is_running, wait_for, without_voided


@pytest.mark.parametrize(
    ("number", "to_all", "status"),
    [(signal.SIGTERM, False, 143), (signal.SIGINT, True, 130), (signal.SIGUSR1, True, 75)],
    ids=["sigterm", "ctrl-c", "sigusr1"],
)
def test_a_signal_checkpoints_and_the_resumed_run_ends_the_same(train, number, to_all, status):
    job = train.start("--ranks", 2)
    train.run.wait_for("report")
    children = children_of(job.pid)
    job.signal_all(number) if to_all else job.process.send_signal(number)
    assert job.wait() == status
    assert not any(map(is_running, children))
    assert train.run.events()[-1]["event"] == "checkpoint"

    stopped_at = train.run.checkpoints()[-1]
    train.assert_ends_as_if_left_alone(ranks=2, calm_ranks=2)
    starts = train.run.events("start")
    assert [(e["resumed"], e["samples"]) for e in starts] == [(False, 0), (True, stopped_at)]


def test_kill_9_leaves_nothing_behind_and_the_resumed_run_ends_the_same(train):
    # With this timeout, a start that had to watch the lease would never end.
    recipe = ["every={report: 48, eval: 480, checkpoint: 144}", "elastic.timeout=1h"]
    for _ in range(3):
        seen = len(train.run.events())
        job = train.start(*recipe, "--ranks", 2)
        train.run.wait_for("eval", after=seen)
        children = children_of(job.pid)
        assert len(children) == 3
        job.process.kill()
        wait_for(lambda pids=children: not any(map(is_running, pids)), "end of the children")

    train.assert_ends_as_if_left_alone(*recipe, ranks=2, calm_ranks=2)
    reports = [e["samples"] for e in without_voided(train.run.events()) if e["event"] == "report"]
    assert reports == list(range(48, reports[-1] + 1, 48))
    assert not list(train.run.folder.rglob("*.partial"))


def test_a_reproducible_run_resumes_at_any_rank_count(train):
    recipe = ["reproducible=true", "batch.global=auto"]
    train(*recipe, "length=96", "--ranks", 3)
    output = train(*recipe, "length=192", "--ranks", 4).stderr
    assert "so 1 stand by as hot spares: the efficiency is 75%" in output
    train(*recipe, "length=288", "--ranks", 2)
    train.assert_ends_as_if_left_alone("reproducible=true", "batch.global=24")
    threads = refusal("tarmill", "train", *train.recipe, *recipe, "--threads", 2, status=2)
    assert "threads is 1 in this run" in threads


def test_a_time_limit_stops_with_75_and_a_timed_length_sums_over_starts(train):
    train("--time-limit", "3s", "--ranks", 2, status=75)
    train("length=1s")
    finish = train.run.events("finish")[0]["samples"]
    assert finish > 0
    train("length=900ms")
    assert [event["samples"] for event in train.run.events("finish")] == [finish]


def test_an_evaluation_that_a_signal_cuts_short_is_done_on_resume(train, shards):
    many = f"data.val=[{', '.join([str(shards)] * 300)}]"
    job = train.start(many, "every={report: 48, eval: 48}")
    train.run.wait_for("report")
    job.process.terminate()
    assert job.wait() == 143
    assert (train.run.events("eval"), train.run.checkpoints()) == ([], [48])
    train(many, "length=96")
    assert [(e["samples"], e["count"]) for e in train.run.events("eval")] == [
        (48, 300 * VAL_SAMPLES),
        (96, 300 * VAL_SAMPLES),
    ]


def test_a_finished_run_is_left_as_it_is_and_its_keys_are_frozen(train, shards, tmp_path):
    train("length=96")
    events = train.run.events()
    moved = shutil.copytree(shards, tmp_path / "moved")
    assert "has finished" in train("length=96", f"data.train={moved}").stderr
    assert train.run.events() == events

    message = refusal(*train.words("length=96", "optimizer.momentum=0.5"), "--ranks", 2, status=2)
    assert "optimizer.momentum is 0.9 in this run, and is now given as 0.5" in message
    assert "run=FOLDER" in message
    fewer = f"data.train={shards}/shapes-train-000000.tar"
    assert "data.train is the dataset" in refusal(*train.words(fewer), status=2)
    allowed = train("length=144", "optimizer.momentum=0.5", "--allow-change", "optimizer.momentum")
    assert "optimizer.momentum changes from 0.9 to 0.5, at 96 samples" in allowed.stderr


def test_a_damaged_checkpoint_falls_back_to_the_one_before(train):
    train("length=144", "every.checkpoint=48")
    expected = train.run.weights_hash()
    newest = train.run.checkpoint(144)
    data = bytearray(newest.read_bytes())
    data[-100] ^= 1
    newest.write_bytes(data)
    os.truncate(train.run.checkpoint(96), 1000)

    output = train("length=144").stderr
    assert f"{newest} is damaged" in output
    assert f"falling back to {train.run.checkpoint(48)}" in output
    assert len(train.run.events("finish")) == 2
    assert train.run.weights_hash() == expected
    assert newest.with_suffix(".safetensors.damaged").read_bytes() == data

    for samples in train.run.checkpoints():
        os.truncate(train.run.checkpoint(samples), 0)
    assert "every checkpoint is damaged" in refusal(*train.words())


def test_a_diverged_run_spares_its_checkpoints_and_can_be_rewound(train):
    recipe = ["reproducible=true", "length=960", "every.checkpoint=48", "checkpoints.keep_every=96"]
    wild = train.words(*recipe, "schedule.points=[[0, 0.05], [240, 1e30]]", "--ranks", 2)
    assert "diverged at 288 samples" in refusal(*wild, status=3)
    assert train.run.checkpoints() == [96, 192, 240, 288]

    before = contents(train.run.folder)
    rewind = [*recipe, "--from", train.run.checkpoint(192)]
    rewound, calm = train.other("rewound"), train.other("calm")
    rewound(*rewind)
    assert "has finished" in rewound(*rewind).stderr
    calm(*recipe)
    assert rewound.run.events("start")[0]["samples"] == 192
    assert rewound.run.weights_hash() == calm.run.weights_hash()
    assert contents(train.run.folder) == before
    assert "--from starts a new run" in refusal(*train.words(*rewind), status=2)
