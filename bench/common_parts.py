"""What the benchmarks share."""

import argparse
import contextlib
import json
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from tools.jobs import ROOT, Job, command, unpack_data


def rounds_asked_for(description: str | None, default: int) -> int:
    """Reads the command line of a benchmark whose only option is `--rounds`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--rounds", type=int, default=default)
    return int(parser.parse_args().rounds)


def output_of(words: list[str]) -> str:
    result = subprocess.run(words, capture_output=True, text=True, cwd=ROOT)
    if result.returncode != 0:
        raise RuntimeError(f"{words[0]} failed: {result.stderr[-2000:]}")
    return result.stdout


@contextlib.contextmanager
def serving(
    work: Path, loaders: int, *data: str, before: Sequence[str] = ()
) -> Iterator[dict[str, Job]]:
    """That many loaders of one thread, by endpoint, once they have opened the dataset."""
    jobs: dict[str, Job] = {}
    with contextlib.ExitStack() as stack:
        for number in range(loaders):
            endpoint = f"ipc://{work}/loader-{number}"
            (log := work / f"{number}.log").unlink(missing_ok=True)
            serve = command("tarmill-loader", "serve", *data, "--bind", endpoint, "--threads", 1)
            jobs[endpoint] = stack.enter_context(Job([*before, *serve], log))
            jobs[endpoint].wait_to_say("serving at")
        yield jobs


def client_report(endpoints: Iterable[str], *words: object) -> Any:
    """What `tarmill-loader bench` measures as the one client of those loaders."""
    bench = command("tarmill-loader", "bench", *words, "--loaders", ",".join(endpoints), "--json")
    return json.loads(output_of(bench))


def rate_from(endpoints: Iterable[str], *words: object) -> float:
    """The images a second that one client gets."""
    return float(client_report(endpoints, *words)["samples_per_second"])


def peak_megabytes(pid: int) -> float:
    return float(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024e-6


def imagenet_copies(work: Path, copies: int) -> Path:
    """Class folders with each image of the ImageNet sample that many times."""
    unpack_data("imagenet-sample.tar", work)
    folder = work / "imagenet-sample" / "images"
    for image in sorted(folder.glob("*/*")):
        for number in range(1, copies):
            shutil.copy(image, image.with_stem(f"{image.stem}_{number}"))
    return folder


def packed_imagenet(work: Path) -> Path:
    """The ImageNet sample as `shardtool pack` writes it, with seek tables."""
    output_of(command("shardtool", "pack", imagenet_copies(work, 1), work / "packed"))
    return work / "packed"


def only_tars(shards: Path, folder: Path) -> Path:
    """Makes `folder`, with hard links to the tars of `shards` but not to their indexes."""
    folder.mkdir()
    for tar in shards.glob("*.tar"):
        (folder / tar.name).hardlink_to(tar)
    return folder


class Verdicts:
    """Prints figures beside their targets, and remembers whether all were met."""

    def __init__(self) -> None:
        self._all_met = True

    def tell(self, what: str, figure: float, verdict: str = "") -> None:
        shown = f"{figure:,.0f}" if figure >= 100 else f"{figure:.2f}"
        print(f"{what:62}{shown:>9}   {verdict}".rstrip(), flush=True)

    def at_least(self, what: str, figure: float, target: float) -> None:
        self.judge(what, figure, f"at least {target}", figure >= target)

    def at_most(self, what: str, figure: float, target: float) -> None:
        self.judge(what, figure, f"at most {target}", figure <= target)

    def judge(self, what: str, figure: float, target: str, met: bool) -> None:
        self._all_met &= met
        self.tell(what, figure, f"{target}: {'met' if met else 'MISSED'}")

    def status(self) -> int:
        return 0 if self._all_met else 1
