"""Runs loaders in turns, and measures the CPU time of each."""

import contextlib
import json
import os
import resource
import statistics
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from bench.common_parts import output_of
from tools.jobs import BIN, ROOT, children_of, command

BATCH = 128
OWN_PYTHON = Path(sys.executable)
PEERS_PYTHON = ROOT / ".deps/peers/bin/python"

type Rate = Callable[[], float]


def cpu_seconds_of(pid: int) -> float:
    """The CPU time so far of a process, with all its threads and its running children."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    own = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return own + sum(cpu_seconds_of(child) for child in children_of(pid))


@dataclass(frozen=True)
class Script:
    """A loader that runs in a Python process of its own."""

    module: str  # In bench/peers/.
    python: Path = OWN_PYTHON


@dataclass(frozen=True)
class Task:
    """What a script reads, and what it must deliver."""

    tars: Sequence[Path]
    shapes: Mapping[str, Sequence[int]]  # Of each output of one sample, with () for a text.
    settings: Mapping[str, object] = field(default_factory=dict)  # For the module's `batches`.
    batch_size: int = BATCH

    @classmethod
    def of_crops(cls, packed: Path, side: int, batch_size: int = BATCH) -> Self:
        tars = sorted(packed.glob("*-train-*.tar"))
        return cls(tars, {"image": (3, side, side)}, {"side": side}, batch_size)


PEERS = {
    "classic": Script("classic"),
    "torchvision v2": Script("torchvision_v2"),
    "DALI on CPU": Script("dali_cpu", PEERS_PYTHON),
    "SPDL": Script("spdl_ffmpeg", PEERS_PYTHON),
    "FFCV": Script("ffcv_beton", PEERS_PYTHON),
    "TurboLoader": Script("turbo_loader", PEERS_PYTHON),
}
DALI = "DALI on CPU"


def start(
    name: str, script: Script, task: Task, batches: int, stack: contextlib.ExitStack
) -> Rate | None:
    """Starts a script and warms it up. Each call of the result has it make `batches` more.

    A call counts all the CPU time since the last. So start-up is not held against a script, and
    what it prefetches while idle is counted once.
    """
    if not script.python.exists():
        print(f"{name} could not be run: it is not installed.")
        return None
    log = task.tars[0].parent.with_suffix(f".{script.module}.log")
    told = json.dumps(asdict(task), default=str)
    paths = {
        "PYTHONPATH": str(BIN.parent / "python"),
        "LD_LIBRARY_PATH": str(script.python.parent.parent / "lib"),  # For FFmpeg.
    }
    process = subprocess.Popen(
        [script.python, "-m", "bench.peers.serve", script.module, told],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stack.enter_context(log.open("w")),
        cwd=ROOT,
        env=os.environ | paths,
        text=True,
    )
    stack.callback(process.wait)
    stack.callback(process.kill)
    spent = 0.0

    def rate() -> float:
        nonlocal spent
        print(batches, file=process.stdin, flush=True)
        if not any(line == "done\n" for line in process.stdout or []):
            raise OSError(f"{name} failed")
        before, spent = spent, cpu_seconds_of(process.pid)
        return batches * task.batch_size / (spent - before)

    try:
        rate()
    except OSError:
        print(f"{name} could not be run: {log.read_text().strip().splitlines()[-1]}")
        return None
    return rate


def bench_words(shards: Path, batches: int, threads: int, *recipe: object) -> list[str]:
    options = ["--samples", batches * BATCH, "--threads", threads, "--json"]
    return command(
        "tarmill-loader",
        "bench",
        *recipe,
        f"data.train={shards}",
        f"batch={{micro: {BATCH}}}",
        *options,
    )


def own_rate(shards: Path, batches: int, *recipe: object) -> Rate:
    """Images per CPU-second of loader and receiver, start-up included, as the kernel counts."""

    def cpu_seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    def rate() -> float:
        before = cpu_seconds()
        output_of(bench_words(shards, batches, 1, *recipe))
        return batches * BATCH / (cpu_seconds() - before)

    return rate


class Contest:
    """Runs each entrant once in every round. Ratios are taken within rounds."""

    def __init__(self, entrants: dict[str, Rate | None], rounds: int):
        running = {name: rate for name, rate in entrants.items() if rate}
        self.rounds = [{name: rate() for name, rate in running.items()} for _ in range(rounds)]
        self.median = {name: statistics.median(r[name] for r in self.rounds) for name in running}

    def ratio(self, name: str, other: str) -> float:
        return statistics.median(rates[name] / rates[other] for rates in self.rounds)
