"""Images per CPU-second, from tar to a batch that is received and read, beside the peers."""

import argparse
import contextlib
import functools
import json
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench.bar_chart import bar_chart
from bench.common_parts import Verdicts, only_tars, output_of, packed_imagenet, rate_from, serving
from bench.loader_ceilings import on_ceilings
from bench.loader_contest import (
    BATCH,
    DALI,
    PEERS,
    Contest,
    Rate,
    Task,
    bench_words,
    own_rate,
    start,
)
from bench.loader_images import IMAGE_CASES
from bench.loader_outputs import OUTPUT_CASES
from tools.jobs import ROOT, command, unpack_data

CHART_NAMES = {
    "classic": "webdataset and Pillow",
    "without seek tables": "tarmill, without seek tables",
    "with seek tables": "tarmill, with seek tables",
}


def draw_chart(rates: dict[str, float], file: Path) -> None:
    bars = {CHART_NAMES.get(name, name): rate for name, rate in rates.items()}
    ours = [name for name in bars if name.startswith("tarmill")]
    title = "Images per CPU-second: ImageNet JPEGs, RandomResizedCrop to 224 and flip"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(bar_chart(title, bars, highlighted=ours))


def on_imagenet(work: Path, rounds: int, verdicts: Verdicts, chart: Path | None = None) -> None:
    packed = packed_imagenet(work)
    bare = only_tars(packed, work / "bare")
    ours = {
        "without seek tables": own_rate(bare, 64, "data.cache=none"),
        "with seek tables": own_rate(packed, 64),
    }
    with contextlib.ExitStack() as stack:
        task = Task.of_crops(bare, 224)
        peers = {name: start(name, script, task, 6, stack) for name, script in PEERS.items()}
        contest = Contest({**peers, **ours}, rounds)
    for name, rate in contest.median.items():
        verdicts.tell(f"{name}: images per CPU-second", rate)
    if chart:
        draw_chart(contest.median, chart)
    others = [name for name in contest.median if name in PEERS and name != "classic"]
    fastest = max(others, key=lambda name: contest.median[name])
    for name, (classic, best, dali) in zip(ours, [(4, 2, 4.5), (6, 3, 6)], strict=True):
        targets = {"classic": classic, fastest: best, DALI: dali}
        for peer in ["classic", *others]:
            if peer in targets:
                verdicts.at_least(
                    f"{name}, against {peer}", contest.ratio(name, peer), targets[peer]
                )
            else:
                verdicts.tell(f"{name}, against {peer}", contest.ratio(name, peer))
    tables, tars = (
        sum(p.stat().st_size for p in packed.glob(f"*.{end}")) for end in ("idx", "tar")
    )
    verdicts.at_most("indexes with seek tables, in % of the shards", 100 * tables / tars, 3.5)


def on_threads(work: Path, rounds: int, verdicts: Verdicts) -> None:
    shards, cores = packed_imagenet(work), sorted(os.sched_getaffinity(0))

    def speed(threads: int, pinned: bool = False) -> Rate:
        words = bench_words(shards, 48 * threads, threads)
        pin = ["taskset", "-c", ",".join(map(str, cores[:threads]))] if pinned else []
        return lambda: float(json.loads(output_of([*pin, *words]))["samples_per_second"])

    counts = sorted({min(2**n, len(cores)) for n in range(len(cores).bit_length() + 1)})
    contest = Contest(
        {"one core": speed(1, pinned=True), **{str(n): speed(n) for n in counts}}, rounds
    )
    for count in counts[1:]:
        title, ratio = f"{count} threads against one", contest.ratio(str(count), "1")
        if count == 2:
            verdicts.at_least(title, ratio, 1.85)
        else:
            verdicts.tell(title, ratio)
        verdicts.tell(
            f"{title} that shares its core with the rest", contest.ratio(str(count), "one core")
        )


def on_loaders(work: Path, rounds: int, verdicts: Verdicts) -> None:
    with serving(work, 2, f"data.train={packed_imagenet(work)}") as endpoints:

        def speed(loaders: int) -> Rate:
            words = [f"batch={{micro: {BATCH}}}", "--samples", 48 * loaders * BATCH]
            return lambda: rate_from(list(endpoints)[:loaders], *words)

        contest = Contest({"one": speed(1), "two": speed(2)}, rounds)
    verdicts.tell("two loaders against one, for a single rank", contest.ratio("two", "one"))


def on_cifar(work: Path, rounds: int, verdicts: Verdicts) -> None:
    unpack_data("cifar10-jpeg.tar.xz", work)
    shards = work / "cifar"
    output_of(command("shardtool", "pack", work / "cifar10", shards))
    with contextlib.ExitStack() as stack:
        classic = start("classic", PEERS["classic"], Task.of_crops(shards, 32), 40, stack)
        ours = own_rate(shards, 800, ROOT / "recipes/cifar10.yaml")
        contest = Contest({"classic": classic, "tarmill": ours}, rounds)
    for name, rate in contest.median.items():
        verdicts.tell(f"CIFAR-10, {name}: images per CPU-second", rate)
    verdicts.at_least("CIFAR-10, against classic", contest.ratio("tarmill", "classic"), 10)


CASES: dict[str, Callable[[Path, int, Verdicts], None]] = {
    "imagenet": on_imagenet,
    **IMAGE_CASES,
    "threads": on_threads,
    "ceilings": on_ceilings,
    "loaders": on_loaders,
    "cifar": on_cifar,
    **{name: case.run for name, case in OUTPUT_CASES.items()},
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", choices=CASES, help="by default, all")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--chart", type=Path, metavar="FILE.svg", help="also draw the ImageNet figures as bars"
    )
    arguments, verdicts = parser.parse_args(), Verdicts()
    cases = CASES | {"imagenet": functools.partial(on_imagenet, chart=arguments.chart)}
    for case in arguments.cases or cases:
        with tempfile.TemporaryDirectory() as work:
            cases[case](Path(work), arguments.rounds, verdicts)
    return verdicts.status()


if __name__ == "__main__":
    sys.exit(main())
