"""Plain DistributedDataParallel, fed by tarmill.Loader.

    torchrun --nproc-per-node 8 examples/ddp.py SHARDS

Stop it at any time. The same command resumes, on any number of processes.
"""

import argparse
import os
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
import torchvision
from torch.nn.functional import cross_entropy

import tarmill

STEPS_BETWEEN_CHECKPOINTS = 500


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shards", help="a folder that shardtool pack wrote")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--batch-size", type=int, default=128, help="the batch size per process")
    parser.add_argument("--size", type=int, default=224, help="the image size, in pixels")
    parser.add_argument("--checkpoint", type=Path, default="checkpoint.pt")
    return parser.parse_args()


def join_group() -> torch.device:
    if not torch.cuda.is_available():
        dist.init_process_group("gloo")
        return torch.device("cpu")
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
    torch.cuda.set_device(device)
    dist.init_process_group("nccl")
    return device


def evaluate(model: torch.nn.Module, val: tarmill.Loader, device: torch.device) -> tuple[int, int]:
    """Returns the number of correct predictions and the number of samples, over all ranks."""
    model.eval()
    counts = torch.zeros(2, dtype=torch.int64, device=device)
    for images, labels in val:
        counts[0] += (model(images).argmax(1) == labels).sum()
        counts[1] += len(labels)
    dist.all_reduce(counts)
    hits, samples = counts.tolist()
    return hits, samples


def fit(args: argparse.Namespace, device: torch.device) -> None:
    crop: list[Any] = [{"random_resized_crop": {"size": args.size}}, "flip"]
    centre = [{"resize": {"size": args.size * 8 // 7}}, {"center_crop": {"size": args.size}}]
    shared: dict[str, Any] = {"batch_size": args.batch_size, "device": device, "padding": False}
    train = tarmill.Loader(args.shards, split="train", augment=crop, **shared)
    val = tarmill.Loader(args.shards, split="val", augment=centre, **shared)

    model = torchvision.models.resnet18(num_classes=train.classes).to(device)
    model = torch.nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.02, momentum=0.9, weight_decay=1e-4)
    parts = {"model": model.module, "optimizer": optimizer, "loader": train}
    if args.checkpoint.exists():
        for name, state in torch.load(args.checkpoint, map_location=device).items():
            parts[name].load_state_dict(state)

    def save() -> None:
        if dist.get_rank() == 0:
            partial = args.checkpoint.with_suffix(".partial")
            torch.save({name: part.state_dict() for name, part in parts.items()}, partial)
            partial.replace(args.checkpoint)

    while train.epoch < args.epochs:
        model.train()
        for step, (images, labels) in enumerate(train, 1):
            optimizer.zero_grad()
            cross_entropy(model(images), labels).backward()
            optimizer.step()
            if step % STEPS_BETWEEN_CHECKPOINTS == 0:
                save()
        save()
        with torch.no_grad():
            hits, samples = evaluate(model, val, device)
        if dist.get_rank() == 0:
            print(f"epoch {train.epoch}: top-1 {hits / samples:.2%} of {samples} samples")


if __name__ == "__main__":
    fit(read_arguments(), join_group())
    # The DDP model went with fit(). One that outlives its process group can hang the exit.
    dist.destroy_process_group()
