"""The quick checks of installing. packaging/prove.sh makes the slow ones."""

import re
import subprocess

import yaml
from harness import TINY

from tools.jobs import BIN, ROOT


def test_installed_programs_still_train_after_a_move(shards, tmp_path):
    install = ["cmake", "--install", BIN.parent, "--prefix", tmp_path / "first"]
    subprocess.run(install, check=True, capture_output=True)
    moved = (tmp_path / "first").rename(tmp_path / "moved")
    train = [moved / "bin/tarmill", "train", moved / "share/tarmill/recipes/demo.yaml", *TINY]
    train += [f"data.train={shards}", "run=run", "length=48"]
    bare = {"HOME": str(tmp_path), "AWS_EC2_METADATA_DISABLED": "true"}
    subprocess.run(train, check=True, cwd=tmp_path, env=bare)
    assert (tmp_path / "run/checkpoints/000000000048.safetensors").exists()


def test_the_conda_recipe_has_every_library_of_the_environment():
    section = (ROOT / "environment.yml").read_text().split("# Libraries")[1].split("#")[0]
    libraries = {spec.replace("=", "") for spec in re.findall(r"- (\S+)", section)}
    recipe = yaml.safe_load((ROOT / "packaging/conda/recipe.yaml").read_text())
    assert "zeromq" in libraries
    assert libraries <= {re.sub("[ =]", "", spec) for spec in recipe["requirements"]["host"]}


def test_the_install_script_leaves_a_folder_with_files_alone(tmp_path):
    (tmp_path / "thesis.txt").write_text("precious")
    script = ROOT / "packaging/install.sh"
    result = subprocess.run([script, tmp_path], capture_output=True, text=True)
    assert (result.returncode, "is already there" in result.stderr) == (1, True)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]
