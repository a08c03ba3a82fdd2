"""Published weights on real images. They are fetched from the Hugging Face hub, if asked for."""

import json
import os
import shutil

import pytest
import torch
from harness import call, json_lines, write_tar
from PIL import Image
from safetensors.torch import load_file
from torchvision import transforms

from tools.jobs import ROOT, unpack_data

pytestmark = pytest.mark.skipif(
    not {"TARMILL_HUB", "TARMILL_DATA"} <= os.environ.keys(),
    reason="needs real images in TARMILL_DATA, and TARMILL_HUB=1 to download weights",
)
# Read on import, before conftest.py points HF_ENDPOINT at loopback.
HUB = os.environ.get("HF_ENDPOINT", "https://huggingface.co")


def published(name):
    from huggingface_hub import constants, hf_hub_download

    constants.HF_HUB_OFFLINE = False
    return hf_hub_download(f"timm/{name}.a1_in1k", "model.safetensors", endpoint=HUB)


@pytest.mark.parametrize("name", ["resnet18", "resnet50"])
def test_timms_weights_get_pythons_top1_count(name, tmp_path, capsys):
    import timm

    unpack_data("imagenet-sample.tar", tmp_path)
    classes = (tmp_path / "imagenet-sample/wnids.txt").read_text().split()
    labelled = {path: classes.index(path.stem) for path in sorted(tmp_path.glob("*/images/*/*"))}
    members = {}
    for path, label in labelled.items():
        members |= {f"{path.stem}.jpg": path.read_bytes(), f"{path.stem}.cls": b"%d" % label}
    words = [f"hf://timm/{name}.a1_in1k", f"data.val={write_tar(tmp_path / 'val.tar', members)}"]
    env = os.environ | {"HF_ENDPOINT": HUB}
    ours = json.loads(call("tarmill", "eval", *words, "--json", env=env).stdout)

    model = timm.create_model(name).eval()
    model.load_state_dict(load_file(published(name)))
    prepare = transforms.Compose(
        [
            transforms.Resize(235, transforms.InterpolationMode.BICUBIC),
            transforms.CenterCrop(224),
            transforms.ToTensor(),
            transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
        ]
    )
    with torch.no_grad():
        hits = sum(
            model(prepare(Image.open(path).convert("RGB"))[None]).argmax().item() == label
            for path, label in labelled.items()
        )
    with capsys.disabled():
        print(f"\n{name}: {ours['top1'] * ours['samples']:.0f} of {ours['samples']}, Python {hits}")
    assert ours["top1"] * ours["samples"] == pytest.approx(hits, abs=1.001)
    assert hits > 150


def test_three_commands_fine_tune_on_a_few_hundred_images(tmp_path, capsys):
    unpack_data("cifar10-jpeg.tar.xz", tmp_path)
    for folder, split, count in [("photos", "train", 60), ("new", "test", 40)]:
        for name in ("airplane", "automobile", "bird", "frog", "horse"):
            (tmp_path / folder / name).mkdir(parents=True)
            for path in sorted((tmp_path / "cifar10" / split / name).iterdir())[:count]:
                shutil.copy(path, tmp_path / folder / name)
    recipe = [
        ROOT / "recipes/finetune.yaml",
        "data.train=shards",
        "model.weights=hf://timm/resnet18.a1_in1k",
    ]
    call("shardtool", "pack", "photos", "shards", "--val-share", 0.1, cwd=tmp_path)
    call("tarmill", "train", *recipe, cwd=tmp_path, env=os.environ | {"HF_ENDPOINT": HUB})
    rows = json_lines(
        call("tarmill", "predict", "runs/finetune", "new", "--json", cwd=tmp_path).stdout
    )
    hits = sum(row["top"][0]["class"] == row["path"].split("/")[-2] for row in rows)
    with capsys.disabled():
        print(f"\n{hits} of {len(rows)} held-out images")
    assert hits > 0.75 * len(rows)
