"""Python's side of a comparison with a run."""

import os
import subprocess
import sys

import numpy as np
import torch
import torchvision
from harness import dump
from PIL import Image
from safetensors.torch import load_file

from tools.airbench_net import AirbenchNet
from tools.cifar_resnet import CifarResNet
from tools.jobs import ROOT
from tools.tiny_net import TinyNet

MEAN = torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1)
DEVIATION = torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1)
torch.set_num_threads(1)


def python_model(name):
    if name in ("tiny", "airbench"):
        return TinyNet(5) if name == "tiny" else AirbenchNet(5)
    depth = int(name.removeprefix("resnet"))
    return (
        torchvision.models.get_model(name, num_classes=5)
        if depth in (18, 34, 50)
        else CifarResNet(depth, 5)
    )


def weights_in(checkpoint, prefix="model."):
    tensors = load_file(checkpoint)
    return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}


def dumped_tensors(out, run, *arguments):
    rows = dump(out, run.folder / "recipe.yaml", *arguments)
    pixels = torch.from_numpy(np.stack([Image.open(out / row["file"]) for row in rows]))
    images = ((pixels.permute(0, 3, 1, 2) / 255 - MEAN) / DEVIATION).contiguous()
    return images, torch.tensor([row["label"] for row in rows])


def twin_of(checkpoint, name="tiny"):
    model = python_model(name)
    model.load_state_dict(weights_in(checkpoint))
    return model


def assert_took_the_same_step(run, samples, model, lr):
    """One plain step from the first weights, against the gradients that `model` holds."""
    after = weights_in(run.checkpoint(samples))
    for name, parameter in model.named_parameters():
        ours = (parameter.detach() - after[name]) / lr
        torch.testing.assert_close(ours, parameter.grad, rtol=2e-3, atol=2e-5, msg=name)


def make_model_file(name, path, *flags, status=0, env=None):
    words = [sys.executable, "-m", "tarmill.model_file", name, path, *map(str, flags)]
    variables = (env or os.environ) | {"PYTHONPATH": str(ROOT / "python")}
    result = subprocess.run(words, capture_output=True, text=True, cwd=ROOT, env=variables)
    assert result.returncode == status, result.stderr
    return path if status == 0 else result.stderr
