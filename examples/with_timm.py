"""The loop of timm's train.py, with tarmill.Loader in place of create_dataset and create_loader.

    python examples/with_timm.py SHARDS --model resnet50

The stages are those of train.py with `--aa rand-m9-mstd0.5-inc1 --reprob 0.25`.
"""

import argparse
from pathlib import Path
from typing import Any

import timm
import torch
from timm.data import Mixup
from timm.loss import SoftTargetCrossEntropy
from timm.optim import create_optimizer_v2
from timm.scheduler import create_scheduler_v2
from timm.utils import AverageMeter, accuracy

import tarmill


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shards", help="a folder that shardtool pack wrote")
    parser.add_argument("--model", default="resnet18")
    parser.add_argument("--epochs", type=int, default=100)
    parser.add_argument("--batch-size", type=int, default=128)
    parser.add_argument("--size", type=int, default=224, help="the image size, in pixels")
    parser.add_argument("--lr", type=float, default=1e-3)
    parser.add_argument("--out", type=Path, default="model.pt", help="where the weights go")
    return parser.parse_args()


def make_loaders(args: argparse.Namespace, device: str) -> tuple[tarmill.Loader, tarmill.Loader]:
    crop: list[Any] = [
        {"random_resized_crop": {"size": args.size, "interpolation": "random"}},
        "flip",
        {"timm_rand_augment": {"config": "rand-m9-mstd0.5-inc1", "interpolation": "random"}},
        {"random_erasing": {"p": 0.25, "value": "random"}},
    ]
    resize = {"size": int(args.size / 0.875), "interpolation": "bicubic"}
    centre = [{"resize": resize}, {"center_crop": {"size": args.size}}]
    # Mixup and accuracy() take every label for a class, so no batch may hold filler.
    shared: dict[str, Any] = {"batch_size": args.batch_size, "device": device, "padding": False}
    return (
        tarmill.Loader(args.shards, split="train", augment=crop, **shared),
        tarmill.Loader(args.shards, split="val", augment=centre, **shared),
    )


def validate(model: torch.nn.Module, loader: tarmill.Loader) -> AverageMeter:
    model.eval()
    top1 = AverageMeter()
    for images, labels in loader:
        top1.update(accuracy(model(images), labels)[0].item(), len(labels))
    return top1


def main() -> None:
    args = read_arguments()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    train, val = make_loaders(args, device)
    model = timm.create_model(args.model, num_classes=train.classes).to(device)
    optimizer = create_optimizer_v2(model, "adamw", args.lr, weight_decay=0.05)
    scheduler, epochs = create_scheduler_v2(
        optimizer,
        "cosine",
        args.epochs,
        warmup_epochs=args.epochs // 20,
        step_on_epochs=False,
        updates_per_epoch=len(train),
    )
    mixup = Mixup(mixup_alpha=0.2, cutmix_alpha=1, label_smoothing=0.1, num_classes=train.classes)
    criterion = SoftTargetCrossEntropy()

    for epoch in range(epochs):
        model.train()
        losses = AverageMeter()
        for update, (images, labels) in enumerate(train, epoch * len(train) + 1):
            images, targets = mixup(images, labels)
            loss = criterion(model(images), targets)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.update(loss.item(), len(images))
            scheduler.step_update(update, metric=losses.avg)
        with torch.no_grad():
            top1 = validate(model, val)
        scheduler.step(epoch + 1, top1.avg)
        print(
            f"epoch {epoch + 1}: loss {losses.avg:.3f} on {losses.count} samples,",
            f"top-1 {top1.avg:.2f}% of {top1.count} samples",
        )
    torch.save(model.state_dict(), args.out)


if __name__ == "__main__":
    main()
