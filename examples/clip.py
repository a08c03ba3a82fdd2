"""A small CLIP, with open_clip's model, tokenizer and loss, on shards as img2dataset writes them.

    torchrun --nproc-per-node 8 examples/clip.py SHARDS

The captions are tokenized in the background, by the loader's `transform`.
"""

import argparse
import math
import os
from pathlib import Path
from typing import Any

import open_clip
import torch
import torch.distributed as dist

import tarmill

CONTEXT_LENGTH = 32


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shards", help="shards with an image and a .txt caption in each sample")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--batch-size", type=int, default=128, help="the batch size per process")
    parser.add_argument("--size", type=int, default=224, help="the image size, in pixels")
    parser.add_argument("--out", type=Path, default="clip.pt", help="where the weights go")
    return parser.parse_args()


def join_group() -> torch.device:
    if not torch.cuda.is_available():
        dist.init_process_group("gloo")
        return torch.device("cpu")
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
    torch.cuda.set_device(device)
    dist.init_process_group("nccl")
    return device


def make_loader(args: argparse.Namespace, device: torch.device) -> tarmill.Loader:
    tokenizer = open_clip.SimpleTokenizer(context_length=CONTEXT_LENGTH)

    # The loader runs this on its `workers` threads, ahead of the training loop.
    def tokenize(batch: dict[str, Any], _: torch.Generator) -> tuple[torch.Tensor, torch.Tensor]:
        return batch["image"], tokenizer(batch["caption"])

    crop = {"size": args.size, "scale": [0.9, 1], "interpolation": "bicubic"}
    image = {
        "image": "jpg;png;webp",
        "augment": [{"random_resized_crop": crop}],
        "normalize": {"mean": open_clip.OPENAI_DATASET_MEAN, "std": open_clip.OPENAI_DATASET_STD},
    }
    return tarmill.Loader(
        args.shards,
        args.batch_size,
        outputs={"image": image, "caption": {"text": "txt"}},
        padding=False,
        transform=tokenize,
        workers=1,
        device=device,
    )


def fit(args: argparse.Namespace, device: torch.device) -> None:
    loader = make_loader(args, device)
    clip = open_clip.CLIP(
        embed_dim=64,
        vision_cfg={"image_size": args.size, "patch_size": 16, "width": 64, "layers": 2},
        text_cfg={"context_length": CONTEXT_LENGTH, "width": 64, "heads": 1, "layers": 2},
    )
    model = torch.nn.parallel.DistributedDataParallel(clip.to(device))
    criterion = open_clip.ClipLoss(rank=dist.get_rank(), world_size=dist.get_world_size())
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-4, betas=(0.9, 0.98), fused=True)

    while loader.epoch < args.epochs:
        total = torch.zeros((), device=device)
        for images, tokens in loader:
            loss = criterion(*model(images, tokens.to(device)))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            clip.logit_scale.detach().clamp_(0, math.log(100))
            total += loss.detach()
        if dist.get_rank() == 0:
            print(f"epoch {loader.epoch}: loss {total / len(loader):.3f}")
    if dist.get_rank() == 0:
        torch.save(clip.state_dict(), args.out)


if __name__ == "__main__":
    fit(read_arguments(), join_group())
    # The DDP model went with fit(). One that outlives its process group can hang the exit.
    dist.destroy_process_group()
