"""Weights that bring their model, classes and preprocessing: exports, and models on the Hub."""

import json
import re
import shutil
import subprocess
import sys

import pytest
import timm
import torch
import yaml
from extras import packages_of
from harness import FIXTURES, TINY, call, json_lines, refusal
from hub_server import Hub
from manual import run_commands_of
from PIL import Image
from safetensors.torch import load_file, save_file
from twins import python_model

from tools.jobs import ROOT

ODD = ["augment.normalize={mean: [0.1, 0.2, 0.3], std: [0.5, 0.6, 0.7]}"]
ODD += ["augment.val=[{resize: {size: 30, interpolation: bicubic}}, {center_crop: {size: 24}}]"]


def saved_recipe(run):
    return yaml.safe_load((run.folder / "recipe.yaml").read_text())


@pytest.mark.parametrize("name", ["a.pth", "a.safetensors"])
def test_an_export_answers_as_its_run_does(train, shards, name):
    train(*ODD, "length=96")
    call("tarmill", "export", train.run.folder, name)
    for words in (["predict", shards.parent / "shapes/val"], ["eval", f"data.val={shards}"]):
        ours, runs = (
            call("tarmill", words[0], weights, words[1], TINY[1])
            for weights in (name, train.run.folder)
        )
        assert ours.stdout == runs.stdout
        assert "warning" not in ours.stderr

    tuned = train.other("tuned")
    words = [
        "train",
        f"data.train={shards}",
        f"model.weights={name}",
        f"run={tuned.run.folder}",
        *TINY[1:3],
    ]
    call("tarmill", *words, "length=0")
    assert saved_recipe(tuned.run)["augment"] == saved_recipe(train.run)["augment"]
    shutil.move(name, "gone")
    call("tarmill", *words, "length=48")


def test_bare_weights_get_a_warning_until_the_keys_are_given(teacher, shards):
    call("tarmill", "export", teacher, "a.pth")
    torch.save(python_model("tiny").state_dict(), "a.pth")
    photo = next(shards.parent.glob("shapes/val/*/*"))
    said = call("tarmill", "predict", "a.pth", photo, "model.name=tiny").stderr
    assert "a.pth.json: is not used" in said
    assert re.search("defaults are assumed: augment.val=.*256.*; augment.normalize=imagenet", said)

    call("tarmill", "export", "a.pth", "guessed.safetensors", "model.name=tiny")
    assert (
        "are assumed: augment.val"
        in call("tarmill", "predict", "guessed.safetensors", photo).stderr
    )
    call("tarmill", "export", "a.pth", "told.safetensors", "model.name=tiny", *ODD)
    assert "warning" not in call("tarmill", "predict", "told.safetensors", photo).stderr


@pytest.mark.parametrize("name", ["tiny.pth", "tiny.safetensors"])
def test_exports_of_version_1_keep_their_meaning(name):
    folder = FIXTURES / "export-1"
    (ours,) = json_lines(
        call("tarmill", "predict", folder / name, folder / "photo.jpg", "--json").stdout
    )
    expected = json.loads((folder / "prediction.json").read_text())
    assert {one["class"]: one["probability"] for one in ours["top"]} == pytest.approx(
        expected, abs=1e-4
    )


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Puts one of timm's models on a Hub, with random weights, and returns both."""
    hub = Hub(root := tmp_path / "repository")
    root.mkdir()

    def publish(architecture, repository, **preprocessing):
        model = timm.create_model(architecture).eval()
        model.pretrained_cfg |= preprocessing
        timm.models._hub.save_for_hf(model, root, safe_serialization=True)
        hub.repository = repository
        return hub, model

    with hub.running():
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        yield publish


def test_a_model_on_the_hub_comes_once_and_with_timms_preprocessing(publish, shards):
    odd = {"input_size": (3, 40, 40), "crop_pct": 0.9, "mean": (0.5, 0.4, 0.3)}
    hub, model = publish("resnet18", "me/net", interpolation="bicubic", **odd)
    photo = next(shards.parent.glob("shapes/val/*/*"))
    words = ["hf://me/net", photo, "--features", "f.safetensors"]
    assert "warning" not in call("tarmill", "predict", *words).stderr
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    expected = model.forward_head(model.forward_features(prepare(Image.open(photo))[None]), True)
    torch.testing.assert_close(
        load_file("f.safetensors")[str(photo)], expected[0], atol=0.01, rtol=0.02
    )

    recipe = [f"data.train={shards}", "model.weights=hf://me/net", *TINY[1:3], "length=0"]
    assert "the head starts afresh" in call("tarmill", "train", *recipe).stderr
    assert hub.resolves == {"config.json": 1, "model.safetensors": 1}
    hub.repository = "me/moved"
    call("tarmill", "train", *recipe, "length=48")
    assert "the Hub answers 401" in refusal("tarmill", "train", *recipe, "run=new")


def test_another_librarys_model_or_names_point_to_a_model_file(publish, train, shards):
    _, model = publish("test_efficientnet", "me/net")
    words = ["tarmill", "train", f"data.train={shards}", "model.weights=hf://me/net"]
    assert "python -m tarmill.model_file timm:test_efficientnet " in refusal(*words, status=2)
    save_file(model.state_dict(), "theirs.safetensors")
    words = train.words("model.name=efficientnet_b0", "model.weights=theirs.safetensors")
    assert "python -m tarmill.model_file timm:NAME" in refusal(*words, status=2)


def test_the_walk_from_photos_to_onnx(publish, image_folder, tmp_path):
    publish("resnet18", "timm/resnet18.a1_in1k")
    for number, folder in enumerate(sorted(image_folder.iterdir())[:3]):
        images = sorted(folder.iterdir())
        for part, some in [("photos", images[: 5 + number]), ("more-photos", images[-1:])]:
            (tmp_path / part / folder.name).mkdir(parents=True)
            for image in some:
                shutil.copy(image, tmp_path / part / folder.name)
    shutil.copy(images[20], tmp_path / "new.jpg")
    printed = run_commands_of("docs/fine-tuning.md", tmp_path)
    _, name, probability, *_ = printed.splitlines()[-1].split("\t")

    (script,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/fine-tuning.md").read_text(), re.DOTALL
    )
    script = f"import sys, torch; sys.path.append({str(packages_of('onnx'))!r})\n{script}"
    answer = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    their_name, their_probability = answer.splitlines()[-1].split()
    assert (their_name, float(their_probability)) == (
        name,
        pytest.approx(float(probability), abs=0.005),
    )
