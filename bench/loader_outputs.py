"""The loader benchmark's cases with named outputs, which run through tarmill.Loader."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from bench.common_parts import Verdicts, imagenet_copies, only_tars, output_of, packed_imagenet
from bench.loader_contest import PEERS_PYTHON, Contest, Script, Task, start
from tools import captioned_shards
from tools.jobs import command

OWN_SCRIPT = Script("tarmill_loader")


class Peer(NamedTuple):
    script: Script
    batches: int  # In a round.
    target: float  # How many times as fast tarmill should be.


@dataclass(frozen=True)
class Case:
    title: str
    make_shards: Callable[[Path], Path]  # From an empty folder to a folder with no indexes.
    outputs: Mapping[str, Any]  # For tarmill.Loader.
    shapes: Mapping[str, Sequence[int]]  # As in `Task`.
    batches: int  # tarmill's, in a round.
    peers: Mapping[str, Peer]

    def run(self, work: Path, rounds: int, verdicts: Verdicts) -> None:
        unprepared = self.make_shards(work)
        indexed = only_tars(unprepared, work / "indexed")
        output_of(command("shardtool", "index", indexed))
        ours = {"unprepared": unprepared, "indexed": indexed}

        def task(folder: Path, **settings: object) -> Task:
            return Task(sorted(folder.glob("*.tar")), self.shapes, settings)

        with contextlib.ExitStack() as stack:
            entrants = {
                name: start(name, peer.script, task(unprepared), peer.batches, stack)
                for name, peer in self.peers.items()
            }
            for name, folder in ours.items():
                own_task = task(folder, outputs=self.outputs)
                entrants[name] = start(name, OWN_SCRIPT, own_task, self.batches, stack)
                if entrants[name] is None:
                    raise SystemExit(1)
            contest = Contest(entrants, rounds)
        for name, rate in contest.median.items():
            verdicts.tell(f"{self.title}, {name}: samples per CPU-second", rate)
        for name in ours:
            for other, peer in self.peers.items():
                if other in contest.median:
                    ratio = contest.ratio(name, other)
                    verdicts.at_least(f"{self.title}, {name}, against {other}", ratio, peer.target)


def captioned_imagenet(work: Path) -> Path:
    """The ImageNet sample four times over, as img2dataset stores it by default."""
    folder = imagenet_copies(work, 4)
    names = sorted(image.relative_to(folder) for image in folder.glob("*/*"))
    captions = [(str(name), f"A photo of {name.parent}, which is kept as {name}") for name in names]
    return captioned_shards.download(folder, captions, work / "captioned")


def bare_imagenet(work: Path) -> Path:
    return only_tars(packed_imagenet(work), work / "bare")


def crop(side: int, scale: list[float], *stages: object, **options: object) -> dict[str, Any]:
    """An output of 8-bit images that begins with a bicubic crop."""
    first = {"random_resized_crop": {"size": side, "scale": scale, "interpolation": "bicubic"}}
    return {"image": "jpg", "augment": [first, *stages], "normalize": None, **options}


def blur(p: float) -> object:
    return {"gaussian_blur": {"p": p}}


DINO_STAGES = (
    "flip",
    {"color_jitter": {"brightness": 0.4, "contrast": 0.4, "saturation": 0.2, "hue": 0.1, "p": 0.8}},
    {"grayscale": {"p": 0.2}},
)

OUTPUT_CASES = {
    "captions": Case(
        "Captions",
        captioned_imagenet,
        outputs={"image": crop(224, [0.9, 1]), "caption": {"text": "txt"}},
        shapes={"image": (3, 224, 224), "caption": ()},
        batches=64,
        peers={
            "webdataset and Pillow": Peer(Script("pillow_captions"), batches=8, target=8),
            "DALI on CPU": Peer(Script("dali_captions", PEERS_PYTHON), batches=16, target=7.5),
        },
    ),
    "dino": Case(
        "DINO",
        bare_imagenet,
        outputs={
            "first": crop(224, [0.4, 1], *DINO_STAGES, blur(1)),
            "second": crop(224, [0.4, 1], *DINO_STAGES, blur(0.1), {"solarize": {"p": 0.2}}),
            "small": crop(96, [0.05, 0.4], *DINO_STAGES, blur(0.5), views=8),
        },
        shapes={"first": (3, 224, 224), "second": (3, 224, 224), "small": (8, 3, 96, 96)},
        batches=12,
        peers={"torchvision on Pillow": Peer(Script("pillow_dino"), batches=2, target=6)},
    ),
}
