"""Ten steps of each of timm's methods, and of PyTorch's Muon, beside the original."""

import pytest
import timm
import torch
from draws import DROPOUT, key_at, mixup_at
from harness import refusal
from timm.data.mixup import one_hot
from timm.loss import BinaryCrossEntropy
from timm.optim import create_optimizer_v2
from torch import nn
from twins import dumped_tensors, python_model, weights_in

MICRO = 16


class TenSteps:
    """Trains with `recipe`, and gives `model` the run's first weights."""

    def __init__(self, train, work, model, *recipe):
        recipe = [f"batch={{micro: {MICRO}}}", f"every.report={MICRO}", "data.val=[]", *recipe]
        train(*recipe, "length=0")
        self.first = weights_in(train.run.checkpoint(0))
        train(*recipe, f"length={10 * MICRO}")
        self.last = weights_in(train.run.checkpoint(10 * MICRO))
        self.reports = train.run.events("report")
        self.images, self.labels = dumped_tensors(work / "seen", train.run, "--count", 10 * MICRO)
        self.model = model
        model.load_state_dict(self.first)

    def batches(self):
        for first in range(0, 10 * MICRO, MICRO):
            self.model.zero_grad()
            yield first, self.images[first : first + MICRO], self.labels[first : first + MICRO]

    def assert_agree(self, losses, tolerance):
        """Errors are relative to how far a tensor moved, so that standing still cannot pass."""
        assert [report["loss"] for report in self.reports] == pytest.approx(
            losses, rel=tolerance / 5
        )
        for name, theirs in self.model.named_parameters():
            moved = (theirs - self.first[name]).norm()
            assert (self.last[name] - theirs).norm() <= tolerance * moved, name


def test_a3s_loss_and_optimizer_on_mixed_targets(train, tmp_path):
    recipe = [
        "model={name: resnet18, zero_init_residual: true}",
        "augment.mix=[{mixup: {alpha: 1}}]",
    ]
    recipe += ["objective={name: bce, target_threshold: 0.2}", "schedule={name: none, lr: 1e-3}"]
    recipe += ["optimizer={name: lamb, variant: timm, weight_decay: 0.02, no_decay_1d: true}"]
    model = timm.create_model("resnet18", num_classes=5)
    zeroed = {name for name, tensor in model.named_parameters() if not tensor.any()}
    run = TenSteps(train, tmp_path, model, *recipe, "optimizer.clip_norm=1")
    assert {name for name, tensor in model.named_parameters() if not tensor.any()} == zeroed

    optimizer = create_optimizer_v2(model, "lamb", lr=1e-3, weight_decay=0.02)
    criterion, losses = BinaryCrossEntropy(target_threshold=0.2), []
    for position, images, labels in run.batches():
        share, partners = mixup_at(position, MICRO, alpha=1)
        targets = one_hot(labels, 5)
        mixed = [own.lerp(own[partners], 1 - share) for own in (images, targets)]
        loss = criterion(model(mixed[0]), mixed[1])
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    run.assert_agree(losses, 0.05)


def test_bce_with_smoothing_and_weighted_positives(train, tmp_path):
    recipe = ["objective={name: bce, label_smoothing: 0.1, pos_weight: 3, sum_classes: true}"]
    recipe += ["optimizer.clip_norm=null", "schedule={name: none, lr: 0.01}"]
    run = TenSteps(train, tmp_path, model := python_model("tiny"), *recipe)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    criterion, losses = BinaryCrossEntropy(0.1, sum_classes=True, pos_weight=3.0), []
    for _, images, labels in run.batches():
        loss = criterion(model(images), labels)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    run.assert_agree(losses, 0.005)
    for report in run.reports:
        assert report["positive_loss"] + report["negative_loss"] == pytest.approx(report["loss"])


def test_stochastic_depth_and_layer_wise_decay(train, tmp_path):
    recipe = ["model={name: resnet18, drop_path: 0.4, zero_init_residual: true}"]
    recipe += [
        "optimizer={layer_decay: 0.8, weight_decay: 0.1, no_decay_1d: true, clip_norm: null}"
    ]
    model = timm.create_model("resnet18", num_classes=5, drop_path_rate=0.4)
    run = TenSteps(train, tmp_path, model, *recipe, "schedule={name: none, lr: 0.005}")
    optimizer = create_optimizer_v2(model, "momentum", lr=0.005, weight_decay=0.1, layer_decay=0.8)
    for group in optimizer.param_groups:  # As timm's schedulers do.
        group["lr"] *= group["lr_scale"]
    losses = []
    for position, images, labels in run.batches():
        torch.manual_seed(key_at(position, DROPOUT))
        loss = nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    run.assert_agree(losses, 0.05)


@pytest.mark.parametrize(
    ("name", "adjust", "nesterov"),
    [("tiny", "match_rms_adamw", False), ("airbench", "original", True)],
)
def test_muon_with_adamw_for_the_head_and_the_vectors(train, tmp_path, name, adjust, nesterov):
    keys = f"adjust_lr: {adjust}, nesterov: {nesterov}, adamw_lr_scale: 0.5, weight_decay: 0.5"
    recipe = [f"model.name={name}", f"optimizer={{name: muon, {keys}, clip_norm: null}}"]
    run = TenSteps(
        train, tmp_path, model := python_model(name), *recipe, "schedule={name: none, lr: 1e-3}"
    )
    trained = [tensor for tensor in model.parameters() if tensor.requires_grad]
    # PyTorch's Muon takes only matrices, so it gets views of the convolutions.
    matrices = {tensor: tensor.detach().flatten(1) for tensor in trained if tensor.dim() == 4}
    options = {"weight_decay": 0.5, "nesterov": nesterov, "adjust_lr_fn": adjust}
    muon = torch.optim.Muon(matrices.values(), lr=1e-3, **options)
    adamw = torch.optim.AdamW([t for t in trained if t.dim() < 4], lr=5e-4, weight_decay=0.5)
    losses = []
    for _, images, labels in run.batches():
        loss = nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        for tensor, matrix in matrices.items():
            matrix.grad = tensor.grad.flatten(1)
        muon.step()
        adamw.step()
        losses.append(loss.item())
    run.assert_agree(
        losses, 0.1
    )  # PyTorch orthogonalises in bfloat16, which has under three digits.


@pytest.mark.parametrize(
    "key", ["model.drop_path=0.1", "model.zero_init_residual=true", "optimizer.layer_decay=0.9"]
)
def test_a_model_refuses_what_it_does_not_have(train, key):
    assert f"{key.partition('=')[0]}: " in refusal(*train.words(key), status=2)


def test_they_resume_on_other_ranks_bit_for_bit(train):
    recipe = ["model={name: resnet20, drop_path: 0.2}", "objective.name=bce", "reproducible=true"]
    recipe += ["optimizer={name: lamb, variant: timm, weight_decay: 0.02, layer_decay: 0.9}"]
    recipe += ["schedule={name: none, lr: 0.01}", "precision=fast", "data.val=[]"]
    train(*recipe, "length=48")
    train.assert_ends_as_if_left_alone(*recipe, ranks=2)
