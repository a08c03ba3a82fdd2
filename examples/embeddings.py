"""The embedding of every image in a dataset, by key, from a pretrained timm model.

    torchrun --nproc-per-node 8 examples/embeddings.py 'shards/*.tar' OUT

Each process writes a file of `keys` and `embeddings` into OUT, and each key is in exactly one file.
A damaged image is left out, and named on standard error.
"""

import argparse
import os
from pathlib import Path

import timm
import torch

import tarmill


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shards", help="shards with an image in each sample")
    parser.add_argument("out", type=Path)
    parser.add_argument("--model", default="resnet18.a1_in1k", help="a name, or local-dir:FOLDER")
    parser.add_argument("--batch-size", type=int, default=128, help="the batch size per process")
    args = parser.parse_args()

    # The processes exchange nothing, so they need no process group.
    rank, world_size = int(os.getenv("RANK", "0")), int(os.getenv("WORLD_SIZE", "1"))
    device = f"cuda:{os.getenv('LOCAL_RANK', '0')}" if torch.cuda.is_available() else "cpu"
    model = timm.create_model(args.model, pretrained=True, num_classes=0).to(device).eval()

    config = timm.data.resolve_model_data_config(model)
    size = config["input_size"][-1]
    resize = {"size": int(size / config["crop_pct"]), "interpolation": config["interpolation"]}
    image = {
        "image": "jpg;png;webp",
        "augment": [{"resize": resize}, {"center_crop": {"size": size}}],
        "normalize": {"mean": config["mean"], "std": config["std"]},
    }
    loader = tarmill.Loader(
        args.shards,
        args.batch_size,
        split="val",  # Each sample once, in stored order.
        outputs={"image": image, "key": "key"},
        padding=False,
        rank=rank,
        world_size=world_size,
        device=device,
    )

    keys, embeddings = [], []
    with torch.inference_mode():
        for batch in loader:
            keys += batch["key"]
            embeddings.append(model(batch["image"]).cpu())
    args.out.mkdir(parents=True, exist_ok=True)
    part = {"keys": keys, "embeddings": torch.cat(embeddings)}
    torch.save(part, args.out / f"{rank}-of-{world_size}.pt")


if __name__ == "__main__":
    main()
