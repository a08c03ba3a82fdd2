import os
import shutil
import subprocess
import sys

import pytest
import yaml
from harness import refusal
from twins import make_model_file

needs_gpu = pytest.mark.usefixtures("gpu")


@pytest.fixture
def gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", os.environ["TARMILL_GPUS"])
    probe = [sys.executable, "-c", "import torch; exit(not torch.cuda.is_available())"]
    if not shutil.which("nvidia-smi") or subprocess.run(probe).returncode != 0:
        pytest.skip("needs a GPU")


def test_with_no_gpu_cuda_is_refused(train):
    assert "no GPU is to be had" in refusal(*train.words("--device", "cuda"), status=2)


@needs_gpu
def test_nccl_on_one_rank_follows_the_cpu_and_resumes_exactly(train):
    recipe = ["reproducible=true", "every.report=48", "precision=fp32"]
    on_cpu = train.other("cpu")
    on_cpu(*recipe, "length=240", "--device=cpu")
    train(*recipe, "length=240", "--device", "cuda")
    losses = [[event["loss"] for event in run.events("report")] for run in (train.run, on_cpu.run)]
    assert losses[0] == pytest.approx(losses[1], rel=0.02)
    train.assert_ends_as_if_left_alone(*recipe, "--device=cuda")


@needs_gpu
def test_a_killed_rank_is_replaced_on_a_shared_gpu(train):
    recipe = ["reproducible=true", "--device=cuda", "--comms=gloo"]
    train.lose_the_leader(*recipe)
    train.assert_ends_as_if_left_alone(*recipe)


def losses_of(train, name, *recipe):
    other = train.other(name)
    other(*recipe, "length=480", "every.report=48")
    return [event["loss"] for event in other.run.events("report")]


@needs_gpu
def test_the_gpu_and_bf16_are_the_defaults_and_follow_fp32(train):
    exact = losses_of(train, "fp32", "precision=fp32")
    assert losses_of(train, "tf32", "precision=tf32") == pytest.approx(exact, rel=0.02)
    assert losses_of(train, "auto") == pytest.approx(exact, rel=0.05)
    saved = yaml.safe_load((train.other("auto").run.folder / "recipe.yaml").read_text())
    assert saved["precision"] == "bf16"


@needs_gpu
@pytest.mark.parametrize(
    "recipe",
    [
        ["optimizer.name=adamw", "schedule={name: none, lr: 1e-3}", "model.ema=0.9"],
        ["optimizer.name=lamb", "augment.mix=[mixup, cutmix]", "model.batch_norm=global"],
        ["quantize={name: po2+}"],
    ],
    ids=["adamw", "lamb", "quantized"],
)
def test_methods_follow_the_cpu(train, recipe):
    on_cpu = losses_of(train, "cpu", *recipe, "--device=cpu")
    assert losses_of(train, "gpu", *recipe, "precision=fp32") == pytest.approx(on_cpu, rel=0.05)


@needs_gpu
def test_a_compiled_step_follows_the_native_model(train, teacher, tmp_path):
    flags = ["--classes", 5, "--size", 24, "--micro", 8]
    package = make_model_file("tools/tiny_net.py:TinyNet", tmp_path / "tiny.pt2", *flags)
    native = losses_of(train, "native", f"model.weights={teacher}")
    compiled = losses_of(train, "compiled", f"model.weights={teacher}", f"model.name={package}")
    assert compiled == pytest.approx(native, rel=0.1)
