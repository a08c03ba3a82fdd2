"""Samples a second from tar shards to updated weights, beside the classic and a tuned trainer."""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file

from bench.common_parts import Verdicts, imagenet_copies, output_of
from bench.training_race import Race, Task
from tools.jobs import Run, command
from tools.shapes import pack_shapes

CPU_PARTS = ["resnet20", "resnet18", "airbench", "tiny", "checkpoint", "reinforced"]
GPU_PARTS = ["micro32", "resnet18", "resnet50"]


def draw_textures(folder: Path, height: int, width: int) -> Path:
    """Draws JPEGs that, at 375 by 500, take about 110 kB each, as ImageNet's images do."""
    rng = np.random.default_rng(0)
    for number in range(250):
        coarse = rng.integers(0, 256, (height // 4 + 1, width // 4 + 1, 3), np.uint8)
        (folder / str(number % 10)).mkdir(parents=True, exist_ok=True)
        image = Image.fromarray(coarse).resize((width, height))
        image.save(folder / str(number % 10) / f"{number}.jpg", quality=80, subsampling=0)
    return folder


class Bench:
    def __init__(self, work: Path, options: argparse.Namespace):
        self.work, self.options, self.verdicts = work, options, Verdicts()
        self.small = pack_shapes(work)
        data = os.environ.get("TARMILL_DATA")
        real = data is not None and Path(data, "imagenet-sample.tar").exists()
        if not real:
            print("TARMILL_DATA has no ImageNet sample, so the large images are drawn textures.")
        large = imagenet_copies(work, 1) if real else draw_textures(work / "textures", 375, 500)
        self.large = self.pack(large)

    def pack(self, folder: Path) -> Path:
        shards = self.work / f"{folder.name}-shards"
        output_of(command("shardtool", "pack", folder, shards))
        return shards

    def race(self, model: str, micro: int, ranks: int = 1) -> Race:
        data = (
            (self.small, 10, 32) if model in ("resnet20", "airbench") else (self.large, 1000, 224)
        )
        task = Task(model, *data, self.options.micro or micro, ranks, self.options.device)
        race = Race(self.work, task)
        race.enter_tarmill("tarmill")
        return race

    def hold(self, race: Race, *targets: tuple[str, str, float]) -> str:
        race.hold(self.options.rounds)
        title = f"{race.task.model} at {race.task.micro} on {race.task.ranks}"
        for name in race.entrants:
            self.verdicts.tell(f"{title}, {name}: samples a second", race.rate(name))
        for name, other, target in targets:
            if name in race.entrants:
                ratio = race.ratio(name, other)
                self.verdicts.at_least(f"{title}, {name} against {other}", ratio, target)
        return title

    def enter_tuned(self, race: Race) -> None:
        race.enter_python("tuned", "tuned")
        if not self.options.no_compile:
            race.enter_python("torch.compile", "tuned", "--compile")
            race.enter_compiled("compiled step")

    def resnet_on_cpu(self, model: str) -> None:
        for ranks in (1, 2):
            with self.race(model, 64 if model == "resnet20" else 16, ranks) as race:
                race.enter_python("classic", "classic")
                self.enter_tuned(race)
                title = self.hold(
                    race, ("tarmill", "tuned", 1), ("compiled step", "torch.compile", 1)
                )
                self.verdicts.at_most(
                    f"{title}, data wait in %", 100 * race.data_wait("tarmill"), 2
                )

    def airbench(self) -> None:
        """All take SGD, since PyTorch's Muon takes no convolutions."""
        with self.race("airbench", 125) as race:
            race.enter_python("tuned", "tuned")
            targets = [("tarmill", "tuned", 1.0)]
            if "avx512_bf16" in Path("/proc/cpuinfo").read_text():
                race.enter_tarmill("tarmill in bf16", "precision=fast")
                race.enter_python("tuned in bf16", "tuned", "--bf16")
                targets += [
                    ("tarmill in bf16", "tuned in bf16", 1),
                    ("tarmill in bf16", "tarmill", 1.6),
                ]
            self.hold(race, *targets)

    def against_classic(self, model: str, micro: int, target: float) -> None:
        with self.race(model, micro) as race:
            race.enter_python("classic", "classic")
            race.enter_python("tuned", "tuned")
            self.hold(race, ("tarmill", "classic", target))

    def micro32(self) -> None:
        """The ImageNet recipe's step as each of eight GPUs takes it, and as a single GPU does."""
        with self.race("resnet50", 32) as race:
            race.enter_tarmill("8 to a step", f"batch.global={8 * race.task.micro}")
            self.enter_tuned(race)
            self.hold(race, ("tarmill", "tuned", 1), ("compiled step", "torch.compile", 1))

    def resnet50(self) -> None:
        # Padding a speck to the full size costs a loader next to nothing.
        specks = self.pack(draw_textures(self.work / "specks", 8, 8))
        with self.race("resnet50", 256) as race:
            stages = "augment.train=[{center_crop: {size: 224}}]"
            race.enter_tarmill("synthetic", f"data.train={specks}", stages)
            self.enter_tuned(race)
            self.hold(
                race,
                ("tarmill", "synthetic", 0.95),
                ("tarmill", "tuned", 1),
                ("compiled step", "torch.compile", 1),
            )

    def checkpoint(self) -> None:
        run = Run(self.work / "checkpoints")
        recipe = [f"run={run.folder}", f"data.train={self.small}", "data.val=[]", "length=48"]
        recipe += ["augment.train=[]", "batch.micro=4", "every.checkpoint=4", "schedule.name=none"]
        output_of(command("tarmill", "train", *recipe, "--device", self.options.device))
        held = statistics.median(event["held_seconds"] for event in run.events("checkpoint"))
        state = [tensor.clone() for tensor in load_file(run.checkpoint(48)).values()]

        def copies() -> Iterator[float]:
            for _ in range(12):
                start = time.perf_counter()
                copy = [tensor.clone() for tensor in state]
                yield time.perf_counter() - start
                del copy

        self.verdicts.tell("a checkpoint of ResNet-18 holds the loop, in ms", 1000 * held)
        self.verdicts.at_most(
            "the same, in copies of the state", held / statistics.median(copies()), 1
        )

    def reinforced(self) -> None:
        """All three replay or draw the same stages. The teacher is as tiny as the student."""
        teacher, stored = self.work / "teacher", self.work / "views"
        data = [f"data.train={self.large}", "data.val=[]", "model={name: tiny, classes: 1000}"]
        output_of(command("tarmill", "train", *data, f"run={teacher}", "length=0"))
        taught = f"objective={{name: kd, teachers: {teacher}}}"
        output_of(
            command("tarmill", "reinforce", *data, taught, "reinforce.views=8", "--out", stored)
        )
        stages = (
            "{random_resized_crop: {size: 224}}, flip, rand_augment, {random_erasing: {p: 0.25}}"
        )
        task = Task("tiny", self.large, 1000, 224, 128, 1, self.options.device)
        with Race(self.work, task) as race:
            for name, objective in {
                "ERM": "objective.name=erm",
                "DR": f"objective={{name: dr, sets: {stored}}}",
                "KD": taught,
            }.items():
                race.enter_tarmill(name, f"augment.train=[{stages}]", objective)
            self.hold(race)
            self.verdicts.at_most("a DR step, in ERM steps", race.ratio("ERM", "DR"), 1.05)
            self.verdicts.tell("a KD step, in ERM steps", race.ratio("ERM", "KD"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {CPU_PARTS}; on a GPU, {GPU_PARTS}")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--gpu-parts", action="store_true", help="run the GPU parts even on a CPU")
    parser.add_argument("--no-compile", action="store_true", help="skip compiling, to save minutes")
    parser.add_argument("--micro", type=int)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    as_on_gpu = options.device == "cuda" or options.gpu_parts
    known = GPU_PARTS if as_on_gpu else CPU_PARTS
    if not set(options.parts) <= set(known):
        parser.error(f"the parts are {known}")
    with tempfile.TemporaryDirectory() as name:
        bench = Bench(Path(name), options)
        for part in options.parts or known:
            if part == "tiny":
                bench.against_classic(part, 128, 3)
            elif part == "resnet18" and as_on_gpu:
                bench.against_classic(part, 256, 4)
            elif part in ("resnet18", "resnet20"):
                bench.resnet_on_cpu(part)
            else:
                getattr(bench, part)()
    return bench.verdicts.status()


if __name__ == "__main__":
    sys.exit(main())
