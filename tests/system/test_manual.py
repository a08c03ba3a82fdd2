"""The manual, held to the programs."""

import functools
import re
import shlex
import subprocess
from xml.etree import ElementTree

import miniatures
import pytest
import torch
import torchvision
import yaml
from harness import call
from manual import run_commands_of

from bench.bar_chart import bar_chart
from tools.jobs import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = (ROOT / "docs/recipes.md").read_text()


def test_the_readmes_commands(image_folder, tmp_path):
    (tmp_path / "cifar10").symlink_to(image_folder)
    assert "top1" in run_commands_of("README.md", tmp_path)
    shown = re.findall(r"^\./run (\w+)", (ROOT / "README.md").read_text(), re.MULTILINE)
    offered = subprocess.run([ROOT / "run", "help"], capture_output=True, text=True).stdout
    assert set(shown) <= set(re.findall(r"^  (\w+)", offered, re.MULTILINE))


def test_the_chart_has_bars_in_proportion_and_escapes_its_text():
    values = {"<slow> & steady": 150.0, "ours": 1200.0, "peer": 300.0}
    chart = ElementTree.fromstring(bar_chart("A & B", values, highlighted=["ours"]))
    assert chart.findtext("{*}title") == "A & B"
    rows = chart.findall("{*}g")
    texts = [[text.text for text in row.findall("{*}text")] for row in rows]
    assert texts == [["ours", "1,200"], ["peer", "300"], ["<slow> & steady", "150"]]
    ours, peer, slow = bars = [row.find("{*}rect").attrib for row in rows]
    shares = [float(bar["width"]) / float(ours["width"]) for bar in bars]
    assert shares == pytest.approx([1, 1 / 4, 1 / 8], abs=1e-3)
    assert float(ours["x"]) + float(ours["width"]) < float(chart.get("width"))
    assert ours["fill"] != peer["fill"] == slow["fill"]


def test_the_imagenet_pages_commands(tmp_path):
    imagenet = miniatures.ImageNet()
    miniatures.lay_out(tmp_path, imagenet.official())
    run_commands_of("docs/imagenet.md", tmp_path)
    model = torchvision.models.resnet50(num_classes=len(imagenet.wnids))
    model.load_state_dict(torch.load(tmp_path / "resnet50.pth"), strict=True)


def as_plain(value):
    """PyYAML takes 1e-8 for text."""
    if isinstance(value, list):
        return [as_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: as_plain(item) for key, item in value.items()}
    return float(value) if re.fullmatch(r"[\d.]+(e-?\d+)?", str(value)) else value


def flattened(section, prefix=""):
    for key, value in section.items():
        if isinstance(value, dict) and key != "fields":
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, as_plain(value)


def saved_recipe(shards, folder, *words):
    small = ["model.name=tiny", "length=0", "data.val=[]", f"data.train={shards}", f"run={folder}"]
    call("tarmill", "train", *small, *words)
    return dict(flattened(yaml.safe_load((folder / "recipe.yaml").read_text())))


def variants_of(section):
    table = REFERENCE.split(f"## {section.title()}s\n")[1].split("\n## ")[0]
    rows = re.findall(r"^\| `([\w-]+)` \|(.*?)\|", table, re.MULTILINE)
    return {name: re.findall(r"`(.*?)`", keys) for name, keys in rows if name != "name"}


def test_the_reference_has_every_key_with_its_default(shards, tmp_path):
    rows = re.findall(r"^\| `([\w.]+)` \| ?`?(.*?)`? \|", REFERENCE.split("\n## ")[1], re.MULTILINE)
    documented = dict(rows)
    saved = saved_recipe(shards, tmp_path)
    own = {"optimizer.momentum", "optimizer.nesterov", "schedule.points"}
    assert documented.keys() | own == saved.keys()
    given = {"run", "length", "data.train", "data.val", "model.name"}
    stages = [f"{key}={documented.pop(key)}" for key in ("augment.train", "augment.val")]
    assert saved_recipe(shards, tmp_path, *stages) == saved  # A resume, so they are the same.
    for key in documented.keys() - given:
        if documented[key] != "auto":
            assert saved[key] == as_plain(yaml.safe_load(documented[key])), key


@pytest.mark.parametrize("section", ["optimizer", "schedule", "objective"])
def test_the_reference_has_every_variant_with_its_keys(shards, teacher, tmp_path, section):
    variants = variants_of(section)
    refused = call("tarmill", "train", f"{section}.name=other", status=2).stderr
    assert set(refused.split("Choose from: ")[1].rstrip(".\n").split(", ")) == variants.keys()
    shared = set(re.findall(rf"^\| `{section}\.(\w+)`", REFERENCE, re.MULTILINE))
    views = [f"data.train={shards}", f"objective.teachers={teacher}", "reinforce.views=1"]
    required = {"teachers": teacher, "sets": tmp_path / "set"}
    for name, keys in variants.items():
        if "sets" in keys:
            call("tarmill", "reinforce", *views, "--out", required["sets"])
        given = [f"{section}.{key}={required[key]}" for key in keys if key in required]
        saved = saved_recipe(shards, tmp_path / name, f"{section}.name={name}", *given)
        found = {key.split(".")[1] for key in saved if key.startswith(f"{section}.")}
        assert found == shared | {key.partition(":")[0] for key in keys}, name
        for key, default in (key.split(": ") for key in keys if key not in required):
            assert default == "auto" or saved[f"{section}.{key}"] == as_plain(
                yaml.safe_load(default)
            )


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@functools.cache
def help_of(*words):
    return call(*words, "--help").stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_have_the_flags_shown(page):
    text = page.read_text()
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"
    pattern = r"^(shardtool|tarmill-loader|tarmill) (\w+) (.*)"
    code = "".join(text.split("```")[1::2]).replace("\\\n", " ")
    for program, name, rest in re.findall(pattern, code, re.MULTILINE):
        if name in help_of(program).split():
            known = help_of(program, name)
            for word in shlex.split(rest, comments=True):
                assert not word.startswith("--") or word.partition("=")[0] in known, (name, word)
