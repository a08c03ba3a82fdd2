"""Runs the commands that the manual shows."""

import os
import re
import subprocess

from tools.jobs import BIN, ROOT


def run_commands_of(page, work):
    """Runs a page's commands as shown, except that training is cut short and `./run` is skipped."""
    (work / "recipes").symlink_to(ROOT / "recipes")
    (work / "build").mkdir()
    (work / "build/bin").symlink_to(BIN)
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    lines = [line for line in "".join(blocks).splitlines() if not line.startswith("./run ")]
    short = 'tarmill() { [ "$1" != train ] || set -- "$@" length=4 "batch={micro: 2}"'
    short += ' schedule.scale=linear schedule.reference_batch=99999; command tarmill "$@"; }'
    script = "\n".join(["set -ex", short, *lines])
    env = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    result = subprocess.run(
        ["bash", "-c", script], cwd=work, env=env, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout
