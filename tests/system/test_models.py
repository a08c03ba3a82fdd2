"""The native models beside torchvision's, timm's and the reference vectors, through model_probe."""

import json
import math
import re
import subprocess
from collections import Counter
from unittest import mock

import pytest
import torch
import torchvision
from harness import FIXTURES
from safetensors.torch import save_file
from torch import nn
from torchvision.models.regnet import BlockParams

from tools.jobs import command

CLASSES = 10
ONLY_OURS = {
    "airbench",
    "airbench_wide",
    "tiny",
    "resnet20",
    "resnet32",
    "resnet44",
    "resnet56",
    "mobilenet",
    "mobilevit",
}

# A member of each family and of each kind of block, with the smallest images that try it fairly.
MEMBERS = {
    "alexnet": (70, 95),
    "convnext_tiny": (64, 32),
    "densenet121": (64, 45),
    "efficientnet_b0": (64, 45),
    "efficientnet_v2_s": (64, 45),
    "mnasnet0_5": (64, 45),
    "mobilenet_v2": (64, 45),
    "mobilenet_v3_large": (64, 45),
    "mobilenet_v3_small": (64, 45),
    "regnet_x_400mf": (64, 45),
    "regnet_y_400mf": (64, 45),
    "resnet18": (64, 45),
    "resnet50d": (64, 45),
    "resnext50_32x4d": (64, 45),
    "shufflenet_v2_x0_5": (64, 45),
    "squeezenet1_0": (64, 45),
    "squeezenet1_1": (64, 45),
    "vgg11_bn": (64, 32),
    "vit_b_32": (224, 224),
}


@pytest.fixture(scope="module")
def ask():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command("model_probe"), **pipes) as probe:

        def ask(question, model=None, **details):
            request = {"ask": question, "model": model, "classes": CLASSES} | details
            print(json.dumps(request), file=probe.stdin, flush=True)
            reply = json.loads(probe.stdout.readline())
            if "error" in reply:
                raise RuntimeError(reply["error"])
            return reply["answer"]

        threads = torch.get_num_threads()
        torch.set_num_threads(1)  # The probe has one too, so sums are in the same order.
        yield ask
        torch.set_num_threads(threads)


def peer(name, classes=CLASSES):
    if name == "resnet50d":
        import timm

        return timm.create_model(name, num_classes=classes)
    name = {"effb0": "efficientnet_b0"}.get(name, name)
    return torchvision.models.get_model(name, num_classes=classes)


def sketch(name, classes=CLASSES):
    plan_regnet = BlockParams.from_init_params

    def plan_on_cpu(**details):
        with torch.device("cpu"):
            return plan_regnet(**details)

    # Drawing no values on the meta device is slow.
    draws = [draw for draw in dir(nn.init) if draw.endswith(("normal_", "uniform_"))]
    with (
        torch.device("meta"),
        mock.patch.object(BlockParams, "from_init_params", plan_on_cpu),
        mock.patch.multiple(nn.init, **dict.fromkeys(draws, lambda *_, **__: None)),
    ):
        return peer(name, classes)


def pattern(name, *shape):
    h = sum(position * byte for position, byte in enumerate(name.encode(), 1))
    i = torch.arange(math.prod(shape))
    return ((31 * i * i + 7919 * i + 104729 * h) % 65521).double().reshape(shape) / 32760 - 1


def digest(tensor):
    flat = tensor.detach().flatten().to(torch.promote_types(tensor.dtype, torch.float32))
    return torch.cat([flat.norm()[None], flat[:: len(flat) // 64 * 2 + 1]])


def assert_like(ours, theirs, tolerance):
    """The tolerance is relative to each tensor's magnitude, or to the median one if larger."""
    theirs = {name: digest(tensor) for name, tensor in theirs}
    assert list(ours) == list(theirs)
    sizes = {name: values[1:].abs().max().item() for name, values in theirs.items()}
    usual = sorted(sizes.values())[len(sizes) // 2] if sizes else 0
    for name, values in theirs.items():
        slack = tolerance * max(sizes[name], usual)
        expected = pytest.approx(values.tolist(), rel=tolerance, abs=slack)
        assert ours[name] == expected, name


def test_every_variant_has_its_peers_tensors_in_order(ask):
    listed = ask("list")
    assert len(listed.keys() & set(torchvision.models.list_models())) == 71
    for name in listed.keys() - ONLY_OURS:
        theirs = sketch(name, 1000)
        ours = ask("describe", name, classes=1000)
        assert ours["parameters"] == [[n, list(t.shape)] for n, t in theirs.named_parameters()], (
            name
        )
        assert ours["buffers"] == [[n, list(t.shape)] for n, t in theirs.named_buffers()], name
        assert listed[name]["parameters"] == sum(t.numel() for t in theirs.parameters())
        convolutions = [n for n, part in theirs.named_modules() if isinstance(part, nn.Conv2d)]
        inner = [f"{n}.weight" for n in convolutions[1:] if n != listed[name]["head"]]
        assert ours["transformed"] == inner, name


def test_only_the_head_depends_on_the_classes(ask):
    for name, listed in ask("list").items():
        few, many = (ask("describe", name, classes=count)["parameters"] for count in (3, 7))
        changed = {a[0].rpartition(".")[0] for a, b in zip(few, many, strict=True) if a != b}
        assert changed == {listed["head"]}, name


def assert_starts_alike(statistics, model):
    for name, tensor in model.named_parameters():
        some = tensor.detach().flatten()[:100_000]
        mean, size, peak = statistics[name]
        their_size = some.square().mean().sqrt().item()
        noise = 6 / math.sqrt(len(some)) if some.std() > 0 else 1e-5
        assert size == pytest.approx(their_size, rel=noise), name
        assert mean == pytest.approx(some.mean().item(), abs=1.5 * noise * their_size), name
        if len(some) >= 1000:  # A uniform draw ends at 1.73 deviations.
            assert (peak < 2 * size) == (some.abs().max() < 2 * their_size), name


@pytest.mark.parametrize("name", MEMBERS)
def test_a_family_starts_and_trains_as_its_peer_does(ask, name, tmp_path):
    torch.manual_seed(0)
    model = peer(name)
    assert_starts_alike(ask("initialise", name, seed=1)["statistics"], model)

    # Zeros and tiny scales at the start would hide whole branches.
    with torch.no_grad():
        for tensor in model.parameters():
            if tensor.dim() == 1 or tensor.flatten()[:9].std() == 0:
                tensor.add_(torch.randn_like(tensor), alpha=0.1)
    weights = tmp_path / "weights.safetensors"
    save_file(model.state_dict(), weights)
    shape = [3, 3, *MEMBERS[name]]
    details = {"weights": str(weights), "input": shape, "evaluate_first": True}
    # Through batch norm over so few values, float32's rounding would swamp a comparison.
    exact = any(isinstance(part, nn.BatchNorm2d) for part in model.modules()) and "vgg" not in name
    dtype, tolerance = (torch.float64, 1e-8) if exact else (torch.float32, 1e-3)
    images = pattern("input", *shape).to(dtype)
    model.to(dtype)

    ours = ask("run", name, mode="train", seed=5, gradients=True, double=exact, **details)
    weights.unlink()

    with torch.no_grad():
        logits = model.eval()(images).flatten().tolist()
    assert ours["eval_logits"] == pytest.approx(logits, abs=tolerance * max(map(abs, logits)))
    torch.manual_seed(5)  # Dropout and stochastic depth then draw the same on both sides.
    logits = model.train()(images)
    (logits * pattern("loss", 3, CLASSES)).sum().backward()
    assert ours["logits"] == pytest.approx(logits.flatten().tolist(), abs=tolerance)
    assert_like(ours["gradients"], ((n, t.grad) for n, t in model.named_parameters()), tolerance)
    assert_like(ours["buffers"], model.named_buffers(), tolerance)


# timm's name and options for a model, and the tensors that it or torchvision lists out of turn.
IN_TIMM = {
    "convnext_tiny": ("convnext_tiny", {}, "none"),
    "densenet121": ("densenet121", None, None),
    "efficientnet_b0": ("efficientnet_b0", {"drop_rate": 0.2}, "none"),
    "mnasnet1_0": ("mnasnet_100", {"drop_rate": 0.2}, "none"),
    "mobilenet_v2": ("mobilenetv2_100", {"drop_rate": 0.2}, "none"),
    "mobilenet_v3_large": ("mobilenetv3_large_100", {"drop_rate": 0.2, "bn_eps": 1e-3}, "none"),
    "regnet_y_800mf": ("regnety_008_tv", {}, "proj|downsample"),
    "resnet50d": ("resnet50d", {}, "none"),
    "vgg11_bn": ("vgg11_bn", None, None),
    "vit_b_32": ("vit_base_patch32_224", {}, "pos_emb"),
}


@pytest.mark.parametrize("name", IN_TIMM)
def test_layers_and_stochastic_depth_are_timms(ask, name, tmp_path):
    import timm
    from timm.optim._param_groups import param_groups_layer_decay

    timm_name, options, out_of_turn = IN_TIMM[name]
    more = {} if options is None else options | {"drop_path_rate": 0.6}
    with torch.device("meta" if options is None else "cpu"):
        model = timm.create_model(timm_name, num_classes=CLASSES, **more)
    shapes, ours, theirs = dict(ask("describe", name)["parameters"]), Counter(), Counter()
    for parameter, depth in ask("depths", name).items():
        ours[0.5**depth] += math.prod(shapes[parameter])
    for group in param_groups_layer_decay(model, layer_decay=0.5):
        theirs[group["lr_scale"]] += sum(tensor.numel() for tensor in group["params"])
    assert ours == theirs
    if options is None:
        return

    def in_turn(names):
        return sorted(names, key=lambda name: bool(re.search(out_of_turn, name)))

    parameters, weights = dict(model.named_parameters()), {}
    for own, their in zip(in_turn(shapes), in_turn(parameters), strict=True):
        tensor = parameters[their].detach()
        if tensor.dim() == 1:  # Zeros and tiny scales would hide whole branches.
            tensor.add_(torch.randn_like(tensor), alpha=0.1)
        weights[own] = tensor.reshape(shapes[own])
    buffers = ask("describe", name)["buffers"]
    save_file(weights | {n: torch.ones(shape) for n, shape in buffers}, file := tmp_path / "w")
    shape = [4, 3, *MEMBERS.get(name, (64, 64))]
    details = {"weights": str(file), "input": shape, "drop_path": 0.6}
    logits = ask("run", name, mode="train", seed=5, **details)["logits"]
    file.unlink()
    torch.manual_seed(5)
    with torch.no_grad():
        expected = model.train()(pattern("input", *shape).float()).flatten()
    assert logits == pytest.approx(expected.tolist(), abs=0.01 * expected.abs().max().item())


def reference_cases():
    for file in ("optimizers.json", "quantizers.json"):
        yield from json.loads((FIXTURES / "vectors" / file).read_text())["models"]["cases"]


@pytest.mark.parametrize("case", list(reference_cases()), ids=lambda c: f"{c['model']}-{c['side']}")
def test_the_studies_models_give_the_reference_logits(ask, case):
    shape = [4, 3, case["side"], case["side"]]
    ours = ask("run", case["model"], mode="batch statistics", double=True, input=shape)
    assert ours["logits"][:CLASSES] == pytest.approx(case["logits"], abs=1e-6)
    shapes = ask("describe", case["model"])["parameters"]
    assert sum(math.prod(shape) for _, shape in shapes) == case["parameters"]


@pytest.mark.parametrize(
    ("name", "tensors", "quantized", "elements"),
    [
        ("resnet20", 65, 20, 269_824),
        ("resnet32", 101, 32, 463_360),
        ("resnet44", 137, 44, 656_896),
        ("resnet56", 173, 56, 850_432),
        ("mobilenet", 158, 50, 1_779_296),
        ("mobilevit", 205, 33, 768_320),
    ],
)
def test_the_quantization_studys_layers_are_transformed(ask, name, tensors, quantized, elements):
    ours = ask("describe", name)
    shapes = dict(ours["parameters"])
    assert (len(shapes), len(ours["transformed"])) == (tensors, quantized)
    assert sum(math.prod(shapes[weight]) for weight in ours["transformed"]) == elements


def test_a_transform_changes_what_is_convolved_and_passes_gradients(ask, tmp_path):
    model = peer("resnet18")
    save_file(model.state_dict(), tmp_path / "w.safetensors")
    stored = dict(model.double().named_parameters())
    used = {n: t.square() if t.dim() == 4 and n != "conv1.weight" else t for n, t in stored.items()}
    logits = torch.func.functional_call(model, used, pattern("input", 4, 3, 40, 40))
    (logits * pattern("loss", 4, CLASSES)).sum().backward()
    details = {"weights": str(tmp_path / "w.safetensors"), "input": [4, 3, 40, 40], "double": True}
    ours = ask("run", "resnet18", mode="train", square_weights=True, gradients=True, **details)
    assert_like(ours["gradients"], ((n, t.grad) for n, t in stored.items()), 1e-7)


def test_batch_norm_is_replaced_only_in_training(ask):
    details = {"input": [4, 3, 32, 32], "gradients": True}
    plain = ask("run", "mobilenet_v3_small", mode="train", **details)
    watched = ask("run", "mobilenet_v3_small", mode="train", watch_batch_norm=True, **details)
    assert len(watched["batch_norms"]) == 34
    assert watched | {"batch_norms": []} == plain
    assert watched["buffers"]["features.0.1.num_batches_tracked"] == [1, 1]
    evaluated = ask("run", "mobilenet_v3_small", mode="eval", watch_batch_norm=True, **details)
    assert evaluated["batch_norms"] == []


@pytest.mark.parametrize(
    "name",
    [
        "densenet121",
        "efficientnet_b0",
        "mobilevit",
        "regnet_y_400mf",
        "resnet20",
        "shufflenet_v2_x0_5",
    ],
)
def test_features_stay_in_channels_last_and_in_bfloat16(ask, name):
    details = {"input": [2, 3, 64, 64], "mode": "train", "watch_batch_norm": True}
    plain = ask("run", name, **details)
    turned = ask("run", name, channels_last=True, **details)
    assert turned["logits"] == pytest.approx(plain["logits"], abs=0.01)
    narrow = ask("run", name, channels_last=True, bf16=True, **details)
    assert all(seen["in_layout"] for run in (plain, turned, narrow) for seen in run["batch_norms"])
    assert {seen["bf16"] for seen in narrow["batch_norms"]} == {True}


def test_a_seeds_first_weights_never_change(ask):
    """The weights are those of PyTorch's layers, with each convolution redrawn at once."""
    for name in ("tiny", "resnet20", "resnet50"):
        ours = ask("initialise", name, seed=7)["values"]
        torch.manual_seed(7)
        for tensor, shape in ask("describe", name)["parameters"]:
            if len(shape) == 4:
                drawn = nn.Conv2d(shape[1], shape[0], shape[2], bias=False).weight
                nn.init.kaiming_normal_(drawn, mode="fan_out")
            elif len(shape) == 2:
                drawn = nn.Linear(shape[1], shape[0]).weight
            else:
                continue
            assert ours[tensor][1:] == digest(drawn)[1:].tolist(), tensor


@pytest.mark.parametrize(
    ("name", "side"),
    [
        ("alexnet", 63),
        ("convnext_tiny", 32),
        ("densenet121", 29),
        ("squeezenet1_0", 21),
        ("squeezenet1_1", 17),
        ("vgg11", 32),
    ],
)
def test_images_are_refused_exactly_when_they_are_too_small(ask, name, side):
    model = sketch(name).to_empty(device="cpu").features.eval()
    model(torch.zeros(1, 3, side, side))
    assert ask("objection", name, height=side, width=side) == ""
    with pytest.raises(RuntimeError):
        model(torch.zeros(1, 3, side, side - 1))
    assert f"at least {side}x{side}" in ask("objection", name, height=side, width=side - 1)


def test_transformers_say_which_sizes_they_take(ask):
    assert "exactly 224x224" in ask("objection", "vit_b_16", height=224, width=256)
    assert "multiples of 64" in ask("objection", "mobilevit", height=224, width=224)
    for name, height, width in [("vit_b_16", 224, 224), ("mobilevit", 32, 32), ("resnet18", 1, 1)]:
        assert ask("objection", name, height=height, width=width) == ""
    assert ask("objection", "mobilevit", height=64, width=128) == ""
    assert len(ask("run", "mobilevit", mode="eval", input=[1, 3, 64, 128])["logits"]) == CLASSES


def test_batch_norm_over_one_value_is_refused(ask):
    with pytest.raises(RuntimeError, match=r"Raise batch\.micro"):
        ask("run", "tiny", mode="train", input=[1, 3, 8, 8])
