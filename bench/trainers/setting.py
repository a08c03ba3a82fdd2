"""What the Python trainers share: their arguments, their group, and tarmill's `report` events."""

import argparse
import json
import os
import time
from collections.abc import Callable
from pathlib import Path

import torch
import torchvision
from torch import distributed, nn

from tools.airbench_net import AirbenchNet
from tools.cifar_resnet import resnet20
from tools.tiny_net import TinyNet

REPORT_SECONDS = 0.3
TWINS: dict[str, Callable[[int], nn.Module]] = {
    "airbench": AirbenchNet,
    "resnet20": resnet20,
    "tiny": TinyNet,
}


class Setting:
    def __init__(self) -> None:
        parser = argparse.ArgumentParser()
        parser.add_argument("run", type=Path)
        parser.add_argument("shards", type=Path)
        parser.add_argument("model")
        for number in ("classes", "side", "micro"):
            parser.add_argument(number, type=int)
        parser.add_argument("device")
        parser.add_argument("--compile", action="store_true")
        parser.add_argument("--bf16", action="store_true", help="also on a CPU")
        self.given = parser.parse_args()
        self.shards = [str(tar) for tar in sorted(self.given.shards.glob("*-train-*.tar"))] * 1000
        self.rank, self.ranks = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
        on_gpu = self.given.device == "cuda"
        self.device = torch.device("cuda", self.rank) if on_gpu else torch.device("cpu")
        self.cores = max(1, len(os.sched_getaffinity(0)) // self.ranks)
        torch.set_num_threads(1 if on_gpu else self.cores)
        if self.ranks > 1:
            distributed.init_process_group("nccl" if on_gpu else "gloo")
        self._samples, self._reported = 0, time.monotonic()

    def model(self) -> nn.Module:
        name, classes = self.given.model, self.given.classes
        if name in TWINS:
            return TWINS[name](classes)
        return torchvision.models.get_model(name, num_classes=classes)

    def count_step(self, loss: torch.Tensor) -> None:
        self._samples += self.given.micro * self.ranks
        if self.rank == 0 and time.monotonic() - self._reported >= REPORT_SECONDS:
            event = {"event": "report", "loss": loss.item(), "samples": self._samples}
            with (self.given.run / "events.jsonl").open("a") as log:
                print(json.dumps(event | {"time": time.time()}), file=log)
            self._reported = time.monotonic()
