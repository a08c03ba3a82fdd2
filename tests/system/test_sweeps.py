import csv
import os
import shlex
import shutil
import signal

import pytest
import yaml
from harness import FIXTURES, TINY, call, refusal
from safetensors.numpy import load_file

from tools.jobs import ROOT, Run, command, is_running, wait_for


class Sweep:
    def __init__(self, folder, shards, start):
        self.file = folder / "study.yaml"
        self.folder = folder / "my runs"
        self.common = [*TINY, f"data.train={shards}", f"run={self.folder}", "--threads", 1]
        self._start = start

    def write(self, text):
        self.file.write_text(text)

    def __call__(self, *extra, **options):
        return call("tarmill", "sweep", self.file, *extra, *self.common, **options)

    def start(self, *extra):
        return self._start(command("tarmill", "sweep", self.file, *extra, *self.common))

    def table(self):
        with (self.folder / "results.csv").open(newline="") as file:
            return list(csv.DictReader(file))

    def statuses(self):
        return [row["status"] for row in self.table()]

    def run(self, name):
        return Run(self.folder / name)


@pytest.fixture
def sweep(tmp_path, shards, start):
    return Sweep(tmp_path, shards, start)


def test_each_cell_is_the_run_that_train_makes_and_is_made_once(sweep, train):
    sweep.write("set: {length: 96}\nvary: {seed: [1, 2]}")
    printed = sweep().stdout
    train("seed=2", "length=96")
    assert sweep.run("seed=2").weights_hash() == train.run.weights_hash()
    assert sweep.run("seed=1").weights_hash() != train.run.weights_hash()
    last, row = train.run.events("eval")[-1], sweep.table()[1]
    assert (row["seed"], row["status"], row["samples"]) == ("2", "finished", "96")
    assert all(float(row[score]) == last[score] for score in ("top1", "top5", "loss"))
    assert printed.split()[:6] == ["seed", "status", "samples", "top1", "top5", "loss"]

    log = (sweep.folder / "seed=1" / "sweep.log").read_text()
    assert sweep().stdout == printed
    assert (sweep.folder / "seed=1" / "sweep.log").read_text() == log

    # A cell that is told something new is not taken for finished.
    sweep.write("set: {length: 144}\nvary: {seed: [1]}")
    sweep()
    assert [row["samples"] for row in sweep.table()] == ["144"]
    sweep("optimizer.momentum=0.5", status=1)
    assert "--allow-change optimizer.momentum" in sweep.table()[0]["reason"]


def test_a_cell_starts_from_anothers_weights_unless_that_one_failed(sweep):
    sweep.write("""
        vary: {model.name: [tiny, "=HYPERLINK(\\"x\\"), y"]}
        grids:
          - {name: first, set: {length: 96}}
          - {name: second, from: first, set: {length: 48}, vary: {schedule.points: [[[0, 0]]]}}
    """)
    sweep.common = [word for word in sweep.common if not str(word).startswith(("model", "sched"))]
    sweep(status=1)
    first, second, wrong, orphan = sweep.table()
    assert sweep.statuses() == ["finished", "finished", "failed", "skipped"]
    assert "model.name" in wrong["reason"]
    assert wrong["model.name"] == '\'=HYPERLINK("x"), y'
    assert wrong["run"] in orphan["reason"]
    call("tarmill", "report", sweep.folder)
    page = (sweep.folder / "report.html").read_text()
    assert "first/model.name=tiny" in page
    assert "second/model.name=tiny" in page

    base = load_file(sweep.run(first["run"]).checkpoint(96))
    after = load_file(sweep.run(second["run"]).checkpoint(48))
    assert (base["model.fc.weight"] == after["model.fc.weight"]).all()  # Its learning rate is 0.

    sweep.write(sweep.file.read_text().replace("length: 96", "length: 144"))
    sweep(status=1)
    assert sweep.statuses()[:2] == ["finished", "failed"]
    assert "remove its folder" in sweep.table()[1]["reason"]


def test_a_diverged_cell_is_recorded_and_not_tried_again(sweep):
    sweep.write("set: {length: 480}\nvary: {optimizer.weight_decay: [1e30, 0]}")
    sweep(status=3)
    assert sweep.statuses() == ["diverged", "finished"]
    assert "finite" in sweep.table()[0]["reason"]
    assert "has already diverged" in sweep(status=3).stderr
    assert len(sweep.run("optimizer.weight_decay=1e30").events("start")) == 1


@pytest.mark.parametrize(
    ("number", "status", "whom"),
    [(signal.SIGTERM, 143, "sweep"), (signal.SIGINT, 130, "all"), (signal.SIGUSR1, 75, "sweep")],
)
def test_a_signal_stops_it_after_a_checkpoint_and_it_resumes(sweep, number, status, whom):
    sweep.write("vary: {seed: [1, 2]}")
    job = sweep.start()
    run = sweep.run("seed=1")
    run.wait_for("report")
    job.signal_all(number) if whom == "all" else job.process.send_signal(number)
    assert job.wait() == status
    assert sweep.statuses() == ["stopped", "waiting"]
    [stopped_at] = run.checkpoints()
    if number == signal.SIGTERM:
        sweep.write("vary: {seed: [1]}")
        sweep(f"length={stopped_at + 48}")
        assert [e["samples"] for e in run.events("start")] == [0, stopped_at]
        assert sweep.statuses() == ["finished"]


def test_the_time_limit_is_the_whole_sweeps(sweep):
    sweep.write("vary: {seed: [1, 2]}")
    sweep("--time-limit", "1s", status=75)
    assert sweep.statuses() == ["stopped", "waiting"]


def test_a_killed_cell_has_failed_and_a_killed_sweep_leaves_nothing_running(sweep):
    sweep.write("vary: {seed: [1, 2]}")
    job = sweep.start()
    sweep.run("seed=1").wait_for("report")
    [cell] = job.children("train")
    os.kill(cell, signal.SIGKILL)
    [rank] = sweep.run("seed=2").wait_for_ranks(1)
    assert sweep.table()[0]["reason"] == "killed by signal 9"
    job.process.kill()
    wait_for(lambda: not is_running(rank), "end of the rank")


def test_a_sweep_that_version_1_left_is_understood(tmp_path):
    shutil.copytree(FIXTURES / "sweep-1", tmp_path, dirs_exist_ok=True)
    result = call("tarmill", "sweep", "sweep.yaml", cwd=tmp_path, status=3)
    assert "has already diverged" in result.stderr
    assert "finite" in result.stdout


def commands_of(file, *extra, cwd=None):
    lines = call("tarmill", "sweep", file, *extra, "--dry-run", cwd=cwd).stdout.splitlines()
    return [shlex.split(line) for line in lines]


def test_a_dry_run_prints_commands_for_a_shell(tmp_path):
    odd = ["it's $HOME", "../up", "a" * 300, "a" * 301, "http://me:hush@127.0.0.1/a.tar"]
    (tmp_path / "odd.yaml").write_text(yaml.safe_dump({"vary": {"data.val": odd}}))
    extra = ["--ranks", 2, "data={train: x}", "--loaders", "a,b", "seed=3"]
    commands = commands_of("odd.yaml", *extra, cwd=tmp_path)
    for value, words in zip(odd, commands, strict=True):
        assert words[:4] == ["tarmill", "train", "data={train: x}", "seed=3"]
        assert yaml.safe_load(words[4].removeprefix("data.val=")) == value
        assert words[6:] == ["--ranks", "2", "--loaders", "a,b"]
    folders = {words[5].removeprefix("run=runs/odd/") for words in commands}
    assert len(folders) == len(odd)
    assert not any("/" in name or "hush" in name or len(name) > 255 for name in folders)
    assert [path.name for path in tmp_path.iterdir()] == ["odd.yaml"]


@pytest.mark.parametrize(
    ("text", "extra", "words"),
    [
        ("model: {name: tiny}", [], "is not a sweep"),
        ("vary: {seed: [1]}\ngrid: []", [], "s.yaml:2: grid: unknown key. Did you mean 'grids'?"),
        ("vary:\n  sead: [1]", [], "s.yaml:2: sead: unknown key. Did you mean 'seed'?"),
        ("vary: {seed: 1}", [], "a list of values"),
        ("vary: {seed: [1, 1]}", [], "1 is given twice"),
        ("vary: {run: [a]}", [], "its run folder"),
        ("vary: {seed: [1]}", ["seed=2"], "also given elsewhere"),
        ("vary: {seed: [1]}", ["other.yaml"], "not KEY=VALUE"),
        ("recipe: absent.yaml\nvary: {seed: [1]}", [], "there is no"),
        ("grids: [{name: ../a}]", [], "a name for a folder"),
        ("grids: [{name: a}, {name: a}]", [], "an earlier grid has this name"),
        ("grids: [{name: a, from: b}, {name: b}]", [], "the name of an earlier grid"),
        ("grids: [{name: a, vary: {seed: [1, 2]}}, {name: b, from: a}]", [], "from 2 cells"),
        (f"vary: {{seed: &n {list(range(999))}, length: *n, batch.micro: *n}}", [], "10,000 cells"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_wrong_sweep_is_refused_before_anything_runs(tmp_path, text, extra, words):
    (tmp_path / "s.yaml").write_text(text)
    assert words in refusal("tarmill", "sweep", "s.yaml", *extra, status=2, cwd=tmp_path)
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize(("name", "cells"), [("quantization", 27), ("large-batch", 18)])
def test_the_last_cell_of_a_shipped_sweep_trains(name, cells, shards, tmp_path):
    small = ["model.name=tiny", "batch={micro: 8, global: 16}", "length=32", "--threads", 1]
    commands = commands_of(ROOT / "sweeps" / f"{name}.yaml", f"data.train={shards}", *small)
    assert len(commands) == cells
    *earlier, last = commands
    bases = {word.replace("model.weights=", "run=") for word in last if "model.weights" in word}
    for words in [*(words for words in earlier if bases & set(words)), last]:
        call(*words, cwd=tmp_path)
