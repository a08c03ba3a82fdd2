"""The scripts of examples/, run as their headers say."""

import io
import math
import random
import re
import runpy
import sys
from pathlib import Path

import pytest
import torch
import webdataset
from harness import TRAIN_SAMPLES, VAL_SAMPLES, members_of, write_tar
from PIL import Image, ImageOps

import tarmill
from tools import captioned_shards, shapes
from tools.jobs import ROOT, free_port

pytest.importorskip("tarmill._native", reason="needs a build with TARMILL_PYTHON")

EXAMPLES = ROOT / "examples"
ENVIRONMENT = {
    "PYTHONPATH": f"{Path(tarmill.__file__).parent.parent}:{ROOT}",
    "GLOO_SOCKET_IFNAME": "lo",
    "OMP_NUM_THREADS": 1,
}
COLOURS = ("red", "green", "blue", "yellow", "cyan", "magenta")
CAPTIONED_SAMPLES = 240


def python(file):
    return [Path(__file__).with_name("example_rank.py"), EXAMPLES / file]


def torchrun(file, ranks):
    flags = ["--master-addr", "127.0.0.1", "--master-port", free_port(), "--nproc-per-node", ranks]
    return ["-m", "torch.distributed.run", *flags, *python(file)]


@pytest.fixture
def run(start):
    """Runs Python with the given arguments, and returns its output."""

    def run(*words):
        job = start([sys.executable, *map(str, words)], ENVIRONMENT)
        assert job.wait() == 0
        return job.output()

    return run


def losses_in(output):
    return [float(loss) for loss in re.findall(r"epoch \d+: loss (\S+)", output)]


@pytest.fixture(scope="module")
def captioned(tmp_path_factory):
    """img2dataset's output for coloured shapes, and for one URL that leads nowhere."""
    if not captioned_shards.is_installed():
        pytest.skip("needs what `tools/extra.sh img2dataset` installs")
    images, rng = tmp_path_factory.mktemp("served"), random.Random(0)
    captions = {"gone.jpg": "a dead link"}
    for number in range(CAPTIONED_SAMPLES):
        colour, shape = rng.choice(COLOURS), rng.choice(shapes.CLASSES)
        grey = shapes.draw(shape, 64, rng).convert("L")
        ImageOps.colorize(grey, "black", colour).save(images / f"{number}.jpg")
        captions[f"{number}.jpg"] = f"a {colour} {shape}, naïvely drawn"
    out = tmp_path_factory.mktemp("captioned")
    return captioned_shards.download(
        images, captions.items(), out, image_size=48, number_sample_per_shard=100
    )


@pytest.fixture
def damaged(shards, tmp_path):
    """The shards, with the first JPEG of each split cut in half. Returns those two keys too."""
    folder, keys = tmp_path / "damaged", {}
    folder.mkdir()
    for tar in sorted(shards.glob("*.tar")):
        members, split = members_of(tar), "train" if "train" in tar.name else "val"
        if split not in keys:
            name = next(name for name in members if name.endswith(".jpg"))
            members[name] = members[name][: len(members[name]) // 2]
            keys[split] = name.removesuffix(".jpg")
        write_tar(folder / tar.name, members)
    return folder, list(keys.values())


@pytest.mark.parametrize(
    "launch",
    [
        lambda ranks: torchrun("ddp.py", ranks),
        lambda ranks: [*python("with_lightning.py"), "--devices", ranks],
    ],
    ids=["ddp", "lightning"],
)
def test_an_example_trains_on_two_ranks_and_resumes_on_one(shards, run, tmp_path, launch):
    checkpoint = tmp_path / "saved/model.ckpt"
    checkpoint.parent.mkdir()
    for ranks, epochs in ((2, 1), (1, 2)):
        flags = ["--epochs", epochs, "--size", 16, "--batch-size", 50, "--checkpoint", checkpoint]
        output = run(*launch(ranks), shards, *flags)
        evaluations = re.findall(r"epoch (\d+): top-1 \S+ of (\d+) samples", output)
        assert evaluations == [(str(epochs), str(VAL_SAMPLES))]
    saved = torch.load(checkpoint)
    state = saved.get("loader") or saved["callbacks"]["KeepPlace"]
    assert (state["epoch"], state["position"]) == (2, 400)


def test_img2datasets_shards_read_as_with_python_webdataset(captioned):
    fields, tars = ("jpg", "txt", "json"), sorted(map(str, captioned.glob("*.tar")))
    expected = list(webdataset.WebDataset(tars, shardshuffle=False).to_tuple("__key__", *fields))
    assert len(expected) == CAPTIONED_SAMPLES
    outputs = {"key": "key"} | {field: {"bytes": field} for field in fields}
    with tarmill.Loader(tars, 64, "val", outputs=outputs, threads=1) as loader:
        rows = [row for batch in loader for row in zip(*map(batch.get, outputs), strict=True)]
    assert rows == expected


def test_clip_learns_to_match_captions_on_two_ranks(captioned, run):
    flags = ["--epochs", 5, "--size", 32, "--batch-size", 15]
    losses = losses_in(run(*torchrun("clip.py", 2), captioned, *flags))
    assert len(losses) == 5
    # With captions that belong to other images, the loss would stay at that of a guess.
    assert losses[-1] < math.log(2 * 15) - 1


def test_dino_learns_from_ten_different_crops(captioned, run):
    example = runpy.run_path(str(EXAMPLES / "dino.py"))
    with tarmill.Loader(captioned, 4, outputs=example["crops"](32, 16), threads=1) as loader:
        batch = next(iter(loader))
    assert batch["first"].shape == batch["second"].shape == (4, 3, 32, 32)
    assert batch["small"].shape == (8, 4, 3, 16, 16)
    assert not batch["first"].equal(batch["second"])
    assert len(batch["small"].unique(dim=0)) == 8

    flags = ["--epochs", 8, "--sizes", 32, 16, "--batch-size", 24]
    losses = losses_in(run(*python("dino.py"), captioned, *flags))
    assert len(losses) == 8
    # With small crops of other images, the loss would stay above that of a guess.
    assert losses[-1] < math.log(example["PROTOTYPES"]) - 0.75


def test_embeddings_has_every_sound_image_once_as_timm_computes_it(damaged, run, tmp_path):
    timm = pytest.importorskip("timm")
    folder, bad_keys = damaged
    torch.manual_seed(0)
    small = {"input_size": (3, 24, 24), "crop_pct": 0.875}
    model = timm.create_model("test_resnet", num_classes=0, pretrained_cfg_overlay=small).eval()
    timm.models.save_for_hf(model, tmp_path / "model", safe_serialization=True)

    flags = ["--model", f"local-dir:{tmp_path}/model", "--batch-size", 16]
    output = run(*torchrun("embeddings.py", 2), folder / "*.tar", "out", *flags)
    assert all(key in output for key in bad_keys)
    parts = [torch.load(f"out/{rank}-of-2.pt") for rank in range(2)]
    keys = [key for part in parts for key in part["keys"]]
    embeddings = torch.cat([part["embeddings"] for part in parts])

    jpegs = {
        name.removesuffix(".jpg"): data
        for tar in folder.glob("*.tar")
        for name, data in members_of(tar).items()
        if name.endswith(".jpg")
    }
    assert len(jpegs) == TRAIN_SAMPLES + VAL_SAMPLES
    assert sorted(keys) == sorted(jpegs.keys() - bad_keys)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    with torch.no_grad():
        direct = model(torch.stack([transform(Image.open(io.BytesIO(jpegs[k]))) for k in keys]))
    assert torch.cdist(embeddings, direct).argmin(1).tolist() == list(range(len(keys)))
    assert ((embeddings - direct).norm(dim=1) < 0.01 * direct.norm(dim=1)).all()


def test_timms_loop_trains_past_a_damaged_jpeg(damaged, run):
    folder, bad_keys = damaged
    flags = ["--model", "test_resnet", "--epochs", 10, "--size", 32, "--batch-size", 20]
    output = run(*python("with_timm.py"), folder, *flags, "--lr", 0.004)
    assert all(key in output for key in bad_keys)
    epochs = re.findall(r"on (\d+) samples, top-1 (\S+)% of (\d+) samples", output)
    assert [(int(train), int(val)) for train, _, val in epochs] == [(200, VAL_SAMPLES - 1)] * 10
    assert float(epochs[-1][1]) > 50  # Guessing among the five classes would score 20%.
