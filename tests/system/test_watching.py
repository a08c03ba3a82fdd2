"""metrics.csv, TensorBoard's files, tarmill report and tarmill status."""

import csv
import json
import re
import shutil
import signal
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import numpy
from extras import reader
from harness import FIXTURES, call, refusal

from tools.jobs import is_running, wait_for, without_voided


def kill_beyond_its_checkpoint(train):
    """Leaves evaluations above 96 samples, which the next start voids."""
    train("length=96", "every.eval=48")
    job = train.start("every.eval=48", "length=forever")
    train.run.wait_for("eval", lambda event: event["samples"] >= 480)
    ranks = train.run.ranks()
    job.kill()
    wait_for(lambda: not any(map(is_running, ranks)), "end of the ranks")


def standing(run, kind):
    return [event for event in without_voided(run.events()) if event["event"] == kind]


def test_the_table_has_a_row_for_each_evaluation_that_stands(train):
    kill_beyond_its_checkpoint(train)
    train("length=240", "every.eval=48")
    with (train.run.folder / "metrics.csv").open() as table:
        rows = list(csv.DictReader(table))
    assert [int(row["samples"]) for row in rows] == [48, 96, 144, 192, 240]
    for row, event in zip(rows, standing(train.run, "eval"), strict=True):
        for field in ("loss", "top1", "top5"):
            assert float(row[f"val_{field}"]) == event[field]


def test_tensorboard_forgets_voided_events_whether_or_not_it_was_watching(train):
    words = [reader("python"), Path(__file__).with_name("tensorboard_reader.py"), train.run.folder]
    kill_beyond_its_checkpoint(train)
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as board:
        print(file=board.stdin, flush=True)
        assert json.loads(board.stdout.readline())["val/loss"][-1][0] >= 432
        train("length=240", "every={eval: 48, report: 48}")
        watched = json.loads(board.communicate("\n")[0])
    assert watched == json.loads(subprocess.check_output(words, input="\n", text=True))

    for tag, kind, field in [
        ("val/top1", "eval", "top1"),
        ("train/loss", "report", "loss"),
        ("train/lr", "report", "lr"),
        ("speed/data_wait", "report", "data_wait"),
    ]:
        events = standing(train.run, kind)
        assert events
        assert watched[tag] == [[e["samples"], e["time"], numpy.float32(e[field])] for e in events]


def status_of(run):
    return json.loads(call("tarmill", "status", run.folder, "--json").stdout)


def test_status_follows_a_run_through_its_life(train):
    job = train.start("--ranks", 2, "elastic.timeout=60s")
    ranks = train.run.wait_for_ranks(2)
    train.run.wait_for_progress()
    text = call("tarmill", "status", train.run.folder).stdout
    assert re.search(r"state +running", text)
    assert re.findall(r"process (\d+)", text) == [str(pid) for pid in ranks]

    job.signal_all(signal.SIGSTOP)
    wait_for(lambda: status_of(train.run)["state"] == "silent", "silence")
    job.kill()
    wait_for(lambda: not is_running(ranks[0]), "end of the leader")
    assert status_of(train.run)["state"] == "dead"

    job = train.start()
    train.run.wait_for_ranks(1)
    job.signal_all(signal.SIGTERM)
    assert job.wait() == 143
    status = status_of(train.run)
    assert (status["state"], status["samples"]) == ("stopped", train.run.checkpoints()[-1])

    train(f"length={status['samples'] + 48}")
    status = status_of(train.run)
    assert (status["state"], status["eval"]) == ("finished", train.run.events("eval")[-1])


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements, self.texts, self.curves = [], [], {}
        self.feed(path.read_text())

    def handle_starttag(self, tag, pairs):
        attributes = dict(pairs)
        self.elements.append((tag, attributes))
        if tag == "g":
            self._curve = (attributes["class"].split()[0], attributes["data-measure"])
        if tag == "polyline":
            points = [point.split(",") for point in attributes["points"].split()]
            self.curves[self._curve] = numpy.array(points, float)

    def handle_data(self, data):
        self.texts.append(data)


def write_run(folder, events):
    folder.mkdir(parents=True)
    lines = (json.dumps({"event": e, "time": 1.8e9, "samples": n, **rest}) for e, n, rest in events)
    (folder / "events.jsonl").write_text("\n".join(lines) + "\n")
    return folder


def test_only_a_quantized_run_has_a_curve_of_its_error(tmp_path):
    for name, error in (("plain", 0), ("quantized", 0.5)):
        write_run(tmp_path / "runs" / name, [("eval", 100, {"quantization_error": error})])
    call("tarmill", "report", tmp_path / "runs")
    assert list(Page(tmp_path / "runs/report.html").curves) == [("run1", "val/quantization_error")]


def test_the_page_overlays_what_stands_of_each_run(tmp_path):
    ranks = [{"host": "a", "pid": 1}, {"host": "b", "pid": 2}]
    reason = "</title><script>alert(1)</script>"
    write_run(
        tmp_path / 'sweep/a "<b>&amp;',
        [
            ("members", 0, {"reason": "start", "ranks": ranks[:1]}),
            ("report", 100, {"loss": 4}),
            ("checkpoint", 100, {}),
            ("report", 150, {"loss": 9}),
            ("start", 100, {}),
            ("members", 100, {"reason": reason, "ranks": ranks}),
            ("report", 200, {"loss": 2}),
            ("report", 300, {"loss": None}),
        ],
    )
    write_run(tmp_path / "sweep/b", [("report", 100, {"loss": 3}), ("report", 400, {"loss": 1})])
    assert call("tarmill", "report", "sweep/", cwd=tmp_path).stdout == "sweep/report.html\n"

    page = Page(tmp_path / "sweep/report.html")
    drawn = numpy.vstack([page.curves["run0", "train/loss"], page.curves["run1", "train/loss"]])
    spread = (drawn - drawn[0]) / (drawn[3] - drawn[0])
    numpy.testing.assert_allclose(spread * 3, [[0, 0], [1, 2], [0, 1], [3, 3]], atol=0.01)
    assert ' sweep/a "<b>&amp;' in page.texts
    assert {"checkpoint at 100 samples", f"2 ranks ({reason}) at 100 samples"} <= set(page.texts)
    for tag, attributes in page.elements:
        assert tag not in ("script", "link", "b")
        assert not {"src", "href"} & set(attributes)


def test_a_week_of_events_makes_a_small_page(tmp_path):
    def events():
        for tick in range(1, 7 * 8640):
            yield "report", tick * 20_000, {"loss": 7 / tick**0.2, "lr": 0.1, "data_wait": 0.01}
            if tick % 60 == 0:
                yield "eval", tick * 20_000, {"loss": 2, "top1": 0.5}
                yield "checkpoint", tick * 20_000, {}

    call("tarmill", "report", write_run(tmp_path / "week", events()))
    assert (tmp_path / "week/report.html").stat().st_size < 200_000
    assert len(Page(tmp_path / "week/report.html").curves["run0", "train/loss"]) > 200


def test_an_old_run_is_shown_and_a_slip_replaces_nothing(tmp_path):
    run = shutil.copytree(FIXTURES / "format-1/run", tmp_path / "old")
    assert "top-1 20.00%" in call("tarmill", "status", run / "events.jsonl").stdout
    call("tarmill", "report", run, "--out", tmp_path / "new/page.html")
    assert "20.00%" in Page(tmp_path / "new/page.html").texts

    out = ["--out", run / "events.jsonl"]
    assert "ends in .html" in refusal("tarmill", "report", run, *out, status=2)
    assert "no such run folder" in refusal("tarmill", "report", tmp_path / "typo", status=2)
    assert "no events.jsonl" in refusal("tarmill", "status", run / "checkpoints", status=2)
