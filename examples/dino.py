"""DINO's two large and eight small crops, all from one decode, with a tiny student and teacher.

    python examples/dino.py SHARDS

The shards need no labels.
"""

import argparse
import copy
from pathlib import Path
from typing import Any

import torch
from torch import nn

import tarmill

PROTOTYPES = 256
STUDENT_TEMPERATURE, TEACHER_TEMPERATURE = 0.1, 0.04
TEACHER_MOMENTUM, CENTRE_MOMENTUM = 0.996, 0.9


def crops(large: int, small: int) -> dict[str, Any]:
    """The loader's outputs. The large crops have different stages, so each is an output."""

    def crop(size: int, scale: list[float], *last: dict[str, Any]) -> dict[str, Any]:
        jitter = {"brightness": 0.4, "contrast": 0.4, "saturation": 0.2, "hue": 0.1, "p": 0.8}
        stages = [
            {"random_resized_crop": {"size": size, "scale": scale, "interpolation": "bicubic"}},
            "flip",
            {"color_jitter": jitter},
            {"grayscale": {"p": 0.2}},
        ]
        return {"image": "jpg;png;webp", "augment": [*stages, *last]}

    return {
        "first": crop(large, [0.4, 1], {"gaussian_blur": {"p": 1}}),
        "second": crop(large, [0.4, 1], {"gaussian_blur": {"p": 0.1}}, {"solarize": {"p": 0.2}}),
        "small": crop(small, [0.05, 0.4], {"gaussian_blur": {"p": 0.5}}) | {"views": 8},
    }


class Net(nn.Module):
    """Scores each crop against the prototypes, by cosine similarity."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = nn.Sequential(
            *(nn.Conv2d(3, 32, 4, stride=4), nn.BatchNorm2d(32), nn.GELU()),
            *(nn.Conv2d(32, 64, 3, stride=2, padding=1), nn.BatchNorm2d(64), nn.GELU()),
            *(nn.AdaptiveAvgPool2d(1), nn.Flatten()),
        )
        self.head = nn.Sequential(nn.Linear(64, 128), nn.GELU(), nn.Linear(128, 32))
        self.prototypes = nn.Parameter(torch.randn(PROTOTYPES, 32))

    def forward(self, views: torch.Tensor) -> torch.Tensor:
        """From [views, batch, 3, height, width] to [views, batch, prototypes]."""
        features = nn.functional.normalize(self.head(self.backbone(views.flatten(0, 1))))
        scores = features @ nn.functional.normalize(self.prototypes).T
        return scores.unflatten(0, views.shape[:2])


def dino_loss(student: torch.Tensor, teacher: torch.Tensor) -> torch.Tensor:
    """The cross-entropy of each of the teacher's views with each other view of the student's."""
    targets = (teacher / TEACHER_TEMPERATURE).softmax(-1)
    terms = [
        nn.functional.cross_entropy(scores / STUDENT_TEMPERATURE, target)
        for seen, target in enumerate(targets)
        for view, scores in enumerate(student)
        if view != seen
    ]
    return torch.stack(terms).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shards", help="shards with an image in each sample")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--sizes", type=int, nargs=2, default=[224, 96], metavar=("LARGE", "SMALL"))
    parser.add_argument("--out", type=Path, default="dino.pt", help="where the weights go")
    args = parser.parse_args()

    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    loader = tarmill.Loader(
        args.shards, args.batch_size, outputs=crops(*args.sizes), padding=False, device=device
    )
    student = Net().to(device)
    teacher = copy.deepcopy(student).requires_grad_(False)
    centre = torch.zeros(PROTOTYPES, device=device)
    optimizer = torch.optim.AdamW(student.parameters(), lr=1e-3, weight_decay=0.04)

    while loader.epoch < args.epochs:
        total = torch.zeros((), device=device)
        for batch in loader:
            large = torch.stack([batch["first"], batch["second"]])
            targets = teacher(large)
            scores = torch.cat([student(large), student(batch["small"])])
            loss = dino_loss(scores, targets - centre)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            centre.lerp_(targets.mean((0, 1)), 1 - CENTRE_MOMENTUM)
            for average, weight in zip(teacher.parameters(), student.parameters(), strict=True):
                average.lerp_(weight.detach(), 1 - TEACHER_MOMENTUM)
            total += loss.detach()
        print(f"epoch {loader.epoch}: loss {total / len(loader):.3f}")
    torch.save(teacher.backbone.state_dict(), args.out)


if __name__ == "__main__":
    main()
