"""DDP under torchrun, restarting from its last checkpoint: the peer in `./run bench elastic`.

Its batches are already in memory. It writes tarmill's events, so that one reader serves both.
"""

import json
import os
import sys
import time
from pathlib import Path

import torch
from torch import distributed

from tools.cifar_resnet import CifarResNet


def join_group() -> None:
    # torchrun's store outlives a restart, and the addresses of dead ranks with it.
    store = distributed.TCPStore(os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
    distributed.init_process_group(
        "gloo",
        store=distributed.PrefixStore(os.environ["TORCHELASTIC_RESTART_COUNT"], store),
        rank=int(os.environ["RANK"]),
        world_size=int(os.environ["WORLD_SIZE"]),
    )


def main(folder: Path, micro: int, checkpoint_seconds: float) -> None:
    torch.set_num_threads(1)
    join_group()
    leads, size = distributed.get_rank() == 0, distributed.get_world_size()
    model = torch.nn.parallel.DistributedDataParallel(CifarResNet(20, 5))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    samples, checkpoint = 0, folder / "checkpoint.pt"
    if checkpoint.exists():
        samples, weights, momentum = torch.load(checkpoint)
        model.load_state_dict(weights)
        optimizer.load_state_dict(momentum)

    def record(kind: str, **fields: object) -> None:
        event = {"event": kind, "time": time.time(), "samples": samples, **fields}
        with (folder / "events.jsonl").open("a") as log:
            print(json.dumps(event), file=log)

    ranks: list[object] = [None] * size
    distributed.all_gather_object(ranks, {"pid": os.getpid()})
    if leads:
        record("members", ranks=ranks)
    images, labels = torch.randn(micro, 3, 32, 32), torch.randint(5, (micro,))
    saved_at = time.monotonic()
    while True:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()
        samples += micro * size
        if leads:
            record("report")
        if leads and time.monotonic() - saved_at >= checkpoint_seconds:
            torch.save((samples, model.state_dict(), optimizer.state_dict()), folder / "partial")
            (folder / "partial").rename(checkpoint)
            saved_at = time.monotonic()


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]))
