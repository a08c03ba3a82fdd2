"""The scripts of examples/, run as their headers say."""

import re
import sys
from pathlib import Path

import pytest
import torch
from harness import VAL_SAMPLES

import tarmill
from tools.jobs import ROOT, free_port

pytest.importorskip("tarmill._native", reason="needs a build with TARMILL_PYTHON")

ENVIRONMENT = {"PYTHONPATH": Path(tarmill.__file__).parent.parent, "GLOO_SOCKET_IFNAME": "lo"}


def torchrun(processes):
    flags = ["--master-addr", "127.0.0.1", "--master-port", free_port()]
    return ["-m", "torch.distributed.run", *flags, "--nproc-per-node", processes]


@pytest.mark.parametrize(
    ("file", "launch"),
    [
        ("ddp.py", lambda script, ranks: [*torchrun(ranks), script]),
        ("with_lightning.py", lambda script, ranks: [script, "--devices", ranks]),
    ],
)
def test_an_example_trains_on_two_ranks_and_resumes_on_one(shards, start, tmp_path, file, launch):
    checkpoint = tmp_path / "saved/model.ckpt"
    checkpoint.parent.mkdir()
    for ranks, epochs in ((2, 1), (1, 2)):
        words = [*launch(ROOT / "examples" / file, ranks), shards, "--epochs", epochs]
        words += ["--size", 16, "--batch-size", 50, "--checkpoint", checkpoint]
        job = start([sys.executable, *map(str, words)], ENVIRONMENT | {"CUDA_VISIBLE_DEVICES": ""})
        assert job.wait() == 0
        evaluations = re.findall(r"epoch (\d+): top-1 \S+ of (\d+) samples", job.output())
        assert evaluations == [(str(epochs), str(VAL_SAMPLES))]
    saved = torch.load(checkpoint)
    state = saved.get("loader") or saved["callbacks"]["KeepPlace"]
    assert (state["epoch"], state["position"]) == (2, 400)
