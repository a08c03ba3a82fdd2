import os
import signal

import pytest
import torch
from harness import refusal

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def test_with_no_gpu_cuda_is_refused(train):
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    assert "no GPU is to be had" in refusal(*train.words("--device", "cuda"), status=2, env=hidden)


@needs_gpu
def test_nccl_on_one_rank_follows_the_cpu_and_resumes_exactly(train):
    recipe = ["reproducible=true", "every.report=48"]
    on_cpu = train.other("cpu")
    on_cpu(*recipe, "length=240")
    train(*recipe, "length=240", "--device", "cuda")
    losses = [[event["loss"] for event in run.events("report")] for run in (train.run, on_cpu.run)]
    assert losses[0] == pytest.approx(losses[1], rel=0.02)
    train.assert_ends_as_if_left_alone(*recipe, "--device=cuda")


@needs_gpu
def test_a_killed_rank_is_replaced_on_a_shared_gpu(train):
    recipe = ["reproducible=true", "--device=cuda", "--comms=gloo"]
    job = train.start(*recipe, "--ranks", 2)
    leader = train.run.wait_for_ranks(2)[0]
    train.run.wait_for_progress()
    os.kill(leader, signal.SIGKILL)
    train.run.wait_for_ranks(2, without=[leader])
    job.process.terminate()
    assert job.wait() == 143
    train.assert_ends_as_if_left_alone(*recipe)
