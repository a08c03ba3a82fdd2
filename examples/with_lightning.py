"""Lightning, fed by tarmill.Loader.

    python examples/with_lightning.py SHARDS --devices 8

The same command resumes, on any number of devices.
"""

import argparse
from pathlib import Path
from typing import Any

import lightning
import torch
import torchvision
from lightning.pytorch.callbacks import ModelCheckpoint
from torch.nn.functional import cross_entropy

import tarmill

type Batch = tuple[torch.Tensor, torch.Tensor]


class Classifier(lightning.LightningModule):
    def __init__(self, classes: int):
        super().__init__()
        self.net = torchvision.models.resnet18(num_classes=classes)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.SGD(self.parameters(), lr=0.02, momentum=0.9, weight_decay=1e-4)

    def training_step(self, batch: Batch) -> torch.Tensor:
        images, labels = batch
        return cross_entropy(self.net(images), labels)

    def on_validation_epoch_start(self) -> None:
        self.counts = torch.zeros(2, dtype=torch.int64, device=self.device)

    def validation_step(self, batch: Batch) -> None:
        images, labels = batch
        self.counts[0] += (self.net(images).argmax(1) == labels).sum()
        self.counts[1] += len(labels)

    def on_validation_epoch_end(self) -> None:
        hits, samples = self.trainer.strategy.reduce(self.counts, reduce_op="sum").tolist()
        self.print(
            f"epoch {self.current_epoch + 1}: top-1 {hits / samples:.2%} of {samples} samples"
        )


class KeepPlace(lightning.Callback):
    """Saves and restores the loader's position with every checkpoint.

    Lightning itself restores a loader only from a checkpoint in the middle of an epoch.
    """

    def __init__(self, loader: tarmill.Loader):
        self.loader = loader

    def state_dict(self) -> dict[str, Any]:
        return self.loader.state_dict()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.loader.load_state_dict(state)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shards", help="a folder that shardtool pack wrote")
    parser.add_argument("--devices", type=int, default=1)
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--batch-size", type=int, default=128, help="the batch size per device")
    parser.add_argument("--size", type=int, default=224, help="the image size, in pixels")
    parser.add_argument("--checkpoint", type=Path, default="checkpoint.ckpt")
    args = parser.parse_args()

    # A loader reads its rank when a loop starts, so it can be made before the process group exists.
    crop = f"[{{random_resized_crop: {{size: {args.size}}}}}, flip]"
    centre = f"[{{resize: {{size: {args.size * 8 // 7}}}}}, {{center_crop: {{size: {args.size}}}}}]"
    train = tarmill.Loader(args.shards, args.batch_size, augment=crop, padding=False)
    val = tarmill.Loader(args.shards, args.batch_size, "val", augment=centre, padding=False)

    checkpoint = args.checkpoint.with_suffix(".ckpt")
    saver = ModelCheckpoint(checkpoint.parent, checkpoint.stem, enable_version_counter=False)
    trainer = lightning.Trainer(
        devices=args.devices,
        max_epochs=args.epochs,
        callbacks=[saver, KeepPlace(train)],
        logger=False,
        num_sanity_val_steps=0,
    )
    resume = checkpoint if checkpoint.exists() else None
    trainer.fit(Classifier(train.classes), train, val, ckpt_path=resume)


if __name__ == "__main__":
    main()
    # Lightning leaves a Gloo group running, and its threads can abort Python's exit.
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
