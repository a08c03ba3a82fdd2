"""Optimizers, EMA, mixing and batch norm in whole runs."""

import csv
import json
import os
import signal

import pytest
import torch
from harness import call, refusal
from torch import nn
from twins import assert_took_the_same_step, dumped_tensors, twin_of, weights_in

OPTIMIZERS = ["sgd", "adam", "adamw", "adagrad", "rmsprop", "lars", "tvlars", "lamb", "muon"]
PLAIN_STEP = ["optimizer={momentum: 0, clip_norm: null}", "schedule={name: none, lr: 1}"]


def first_step(train, *recipe, samples=48):
    """Takes one step. Returns the model as it was before the step, and the step's report."""
    train(*PLAIN_STEP, *recipe, "length=0")
    model = twin_of(train.run.checkpoint(0))
    train(*PLAIN_STEP, *recipe, f"length={samples}")
    return model, train.run.events("report")[-1]


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_all_state_survives_a_resume_on_other_ranks_bit_for_bit(train, name):
    recipe = [f"optimizer={{name: {name}, weight_decay: 0.01}}", "model.ema=0.9"]
    recipe += ["schedule={name: cosine, lr: 0.01, warmup: 100, horizon: 400}", "reproducible=true"]
    recipe += ["augment.mix=[mixup, cutmix]"]
    train(*recipe, "length=96")
    train.assert_ends_as_if_left_alone(*recipe, ranks=2)
    ours, calm = (weights_in(one.run.checkpoint(240), "") for one in (train, train.other("calm")))
    assert any(name.startswith("ema.") for name in ours)
    torch.testing.assert_close(ours, calm, rtol=0, atol=0)


def test_a_rank_that_joins_gets_the_optimizer_and_the_ema(train):
    recipe = ["optimizer.name=adamw", "schedule={name: none, lr: 0.001}", "model.ema=0.9"]
    recipe += ["reproducible=true", "model.name=mobilenet_v3_small", "batch.global=16"]
    job = train.start(*recipe, "--ranks", 2)
    leader = train.run.wait_for_ranks(2)[0]
    train.run.wait_for_progress()
    os.kill(leader, signal.SIGKILL)
    survivor = train.run.wait_for_ranks(2, without=[leader])[0]
    os.kill(survivor, signal.SIGKILL)
    train.run.wait_for(
        "members", lambda e: e["generation"] > 2 and e["ranks"][0]["pid"] != survivor
    )
    job.process.terminate()
    job.wait()
    train.assert_ends_as_if_left_alone(*recipe)
    last = train.run.checkpoints()[-1]
    ours, calm = (weights_in(one.run.checkpoint(last), "") for one in (train, train.other("calm")))
    torch.testing.assert_close(ours, calm, rtol=0, atol=0)


def test_nesterov_with_no_decay_on_vectors_and_the_ema_follow_python(train, tmp_path):
    recipe = ["optimizer={nesterov: true, weight_decay: 0.1, no_decay_1d: true, clip_norm: null}"]
    recipe += ["batch.global=8", "model.ema=0.75", "objective.label_smoothing=0.2"]
    train(*recipe, "length=0")
    model = twin_of(train.run.checkpoint(0))
    train(*recipe, "length=32")
    ema = {name: tensor.clone() for name, tensor in model.state_dict().items()}
    groups = [
        {
            "params": [p for p in model.parameters() if (p.dim() > 1) == decays],
            "weight_decay": decay,
        }
        for decays, decay in [(True, 0.1), (False, 0)]
    ]
    optimizer = torch.optim.SGD(groups, lr=0.05, momentum=0.9, nesterov=True)
    images, labels = dumped_tensors(tmp_path / "seen", train.run, "--count", 32)
    for x, y in zip(images.split(8), labels.split(8), strict=True):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y, label_smoothing=0.2).backward()
        optimizer.step()
        for name, tensor in model.state_dict().items():
            ema[name] = ema[name].lerp(tensor, 0.25) if tensor.dim() else tensor.clone()
    for prefix, expected in [("model.", dict(model.state_dict())), ("ema.", ema)]:
        ours = weights_in(train.run.checkpoint(32), prefix)
        torch.testing.assert_close(ours, expected, rtol=1e-3, atol=1e-5)

    beside = train.run.events("eval")[-1]
    alone = json.loads(call("tarmill", "eval", train.run.folder, "--which", "ema", "--json").stdout)
    assert beside["ema_loss"] == pytest.approx(alone["loss"], rel=1e-5)
    assert beside["ema_loss"] != pytest.approx(beside["loss"], rel=1e-5)


@pytest.mark.parametrize("mixer", ["mixup", "cutmix"])
def test_mixing_blends_images_and_labels_by_the_same_share(train, tmp_path, mixer):
    """Two images, so that every outcome can be tried against the step that was taken."""
    for seed in range(8):
        one = train.other(f"seed{seed}")
        recipe = [f"augment.mix=[{mixer}]", "batch={micro: 2}", f"seed={seed}"]
        model, _ = first_step(one, *recipe, "augment.train=[{resize: {size: [6, 6]}}]", samples=2)
        images, labels = dumped_tensors(tmp_path / f"seen{seed}", one.run, "--count", 2)
        after = weights_in(one.run.checkpoint(2))
        stepped = model.conv1.weight.detach() - after["conv1.weight"]

        def error(mixed, share, model=model, labels=labels, stepped=stepped):
            targets = nn.functional.one_hot(labels, 5).float()
            loss = nn.functional.cross_entropy(
                model(mixed), targets.lerp(targets.flip(0), 1 - share)
            )
            (gradient,) = torch.autograd.grad(loss, model.conv1.weight)
            return float((gradient - stepped).norm() / stepped.norm())

        if labels[0] == labels[1] or error(images, 1) < 1e-2:
            continue  # Each was its own partner, or the labels cannot tell.
        if mixer == "mixup":
            # The first batch norm's statistics give the share away.
            def variance_gap(share, model=model, images=images, after=after):
                made = model.conv1(images.lerp(images.flip(0), 1 - share)).var((0, 2, 3))
                return float((0.9 + 0.1 * made - after["bn1.running_var"]).detach().norm())

            near = min(torch.linspace(0.5, 1, 2000).tolist(), key=variance_gap)
            errors = [error(images.lerp(images.flip(0), 1 - s), s) for s in (near, 1 - near)]
        else:
            errors = []
            spans = [(a, b) for a in range(6) for b in range(a + 1, 7)]
            for (top, bottom), (left, right) in ((r, c) for r in spans for c in spans):
                mixed = images.clone()
                mixed[..., top:bottom, left:right] = images.flip(0)[..., top:bottom, left:right]
                errors.append(error(mixed, 1 - (bottom - top) * (right - left) / 36))
        assert min(errors) < 0.05
        return
    pytest.fail("no seed mixed two different images")


@pytest.mark.parametrize("ranks", [1, 2, 4])
def test_global_batch_norm_is_one_pass_over_the_step_on_any_ranks(train, tmp_path, ranks):
    recipe = ["model.batch_norm=global", "batch.global=24", "--ranks", ranks]
    train(*PLAIN_STEP, *recipe[:2], "length=0")
    model = twin_of(train.run.checkpoint(0))
    train(*PLAIN_STEP, "length=24", *recipe)
    images, labels = dumped_tensors(tmp_path / "seen", train.run, "--count", 24)
    nn.functional.cross_entropy(model(images), labels).backward()
    assert_took_the_same_step(train.run, 24, model, lr=1)
    after = weights_in(train.run.checkpoint(24))
    for name, buffer in model.named_buffers():
        torch.testing.assert_close(after[name], buffer, rtol=1e-4, atol=1e-6)


def test_global_batch_norm_outlives_a_killed_rank(train):
    train.lose_the_leader("model.batch_norm=global")


@pytest.mark.parametrize(
    "init", ["xavier_uniform", "xavier_normal", "kaiming_uniform", "kaiming_normal"]
)
def test_an_initialisation_redraws_the_matrices_as_pytorch_does(train, init):
    train(f"model.init={init}", "length=0")
    weights = weights_in(train.run.checkpoint(0))
    ours = weights["conv3.weight"]
    theirs = getattr(nn.init, f"{init}_")(torch.empty_like(ours))
    shares = torch.tensor([0.01, 0.25, 0.75, 0.99])
    torch.testing.assert_close(ours.quantile(shares), theirs.quantile(shares), rtol=0.08, atol=0)
    assert weights["bn3.weight"].eq(1).all()


def test_the_layer_log_has_each_step_once_after_a_rewind(train):
    recipe = ["optimizer.name=lars", "every={layers: 1, checkpoint: 96}"]
    train(*recipe, "length=192")
    train.run.checkpoint(192).unlink()
    train(*recipe, "length=240")
    rows = list(csv.DictReader((train.run.folder / "layers.csv").open()))
    names = ["conv1.weight", "conv2.weight", "conv3.weight", "fc.weight"]
    expected = [(str(step), str(48 * step), name) for step in range(5) for name in names]
    assert [(row["step"], row["samples"], row["parameter"]) for row in rows] == expected
    for row in rows:
        ratio = 0.001 * float(row["weight_norm"]) / float(row["update_norm"])
        assert float(row["ratio"]) == pytest.approx(ratio, rel=1e-5)


def test_the_horizon_stays_when_the_length_grows(train):
    recipe = ["schedule={name: linear, lr: 1e-3}", "every.report=48"]
    train(*recipe, "length=96")
    train(*recipe, "length=144")
    assert [report["lr"] for report in train.run.events("report")] == [1e-3, 5e-4, 0]


def test_images_grow_with_the_samples_seen_on_any_ranks(train):
    recipe = [
        "augment.train=[{random_resized_crop: {size: [[0, 16], [100, 24]]}}]",
        "reproducible=true",
    ]
    train(*recipe, "length=96")
    train.assert_ends_as_if_left_alone(*recipe, ranks=3)


def test_bf16_stays_near_fp32_and_is_not_it(train):
    losses = {}
    for precision in ("fp32", "bf16"):
        train.other(precision)(f"precision={precision}", "length=96")
        losses[precision] = train.other(precision).run.events("report")[-1]["loss"]
    assert losses["bf16"] == pytest.approx(losses["fp32"], rel=0.02)
    assert losses["bf16"] != losses["fp32"]


def test_a_report_splits_the_step_and_names_the_rank_with_more_to_do(train):
    job = train.start("model.name=resnet20", "batch.global=24", "every.report=240", "--ranks", 2)
    report = train.run.wait_for("report", lambda event: event["slow_rank"] is not None)
    assert report["data_wait"] + report["compute"] + report["reduction"] == pytest.approx(1)
    slow = report["slow_rank"]
    assert slow["pid"] == train.run.ranks()[slow["rank"]]
    job.wait_to_say(f"of rank {slow['rank']} (process {slow['pid']} on {slow['host']})")


def test_running_out_of_memory_says_what_to_try_and_that_works(train):
    recipe = ["model.name=vgg11", "length=0", "data.val=[]", "--loader-threads=1"]
    recipe += ["augment.train=[{center_crop: {size: 512}}]", "batch={micro: 128}"]
    limited = ["prlimit", f"--data={6 << 30}"]
    message = refusal(*train.words(*recipe, "length=128"), before=limited)
    assert "batch.micro=64 batch.global=128 --allow-change batch.micro" in message

    small = train.other("small")
    small("length=48")
    small("length=96", "batch.micro=4", "batch.global=48", "--allow-change", "batch.micro")
