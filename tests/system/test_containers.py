"""What docker/ tells an engine or a scheduler to run, as local processes."""

import json
import os
import subprocess
import sys

import pytest
import yaml
from extras import reader
from harness import TINY, with_mounts

from tools.jobs import BIN, ROOT, Run, free_port

DOCKER = ROOT / "docker"

# Raises the loopback interface (SIOCSIFFLAGS), and keeps the namespaces open.
HOLD_NETWORK = """
import fcntl, signal, socket, struct
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))
print("ready", flush=True)
signal.pause()
"""


def compose_commands(work):
    words = [reader("docker-compose"), "-f", DOCKER / "compose.yaml", "config", "--format", "json"]
    config = json.loads(subprocess.check_output(words, env=os.environ | {"WORK": str(work)}))
    for service in config["services"].values():
        assert [(v["source"], v["target"]) for v in service["volumes"]] == [(str(work), "/work")]
    return {name: service["command"] for name, service in config["services"].items()}


def kubernetes_commands(_):
    """As they are, but for the GPU."""
    commands = {}
    for item in yaml.safe_load_all((DOCKER / "kubernetes.yaml").read_text()):
        if item["kind"] in ("Deployment", "Job"):
            (container,) = item["spec"]["template"]["spec"]["containers"]
            words = container["command"] + container.get("args", [])
            commands[container["name"]] = ["cpu" if word == "cuda" else word for word in words]
    return commands


@pytest.fixture
def inside(tmp_path, start):
    """Starts a command in tmp_path, on a network of its own where the services' names resolve."""
    (tmp_path / "hosts").write_text(
        "127.0.0.1 localhost\n127.0.0.2 coordinator\n127.0.0.3 loader\n"
    )
    private = with_mounts(f"mount --bind {tmp_path}/hosts /etc/hosts")
    holder = start([*private, "unshare", "--net", sys.executable, "-c", HOLD_NETWORK])
    holder.wait_to_say("ready")
    enter = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--net"]
    enter += ["--preserve-credentials", f"--wd={tmp_path}"]
    return lambda words: start([*enter, *words], {"PATH": f"{BIN}:{os.environ['PATH']}"})


@pytest.mark.parametrize("commands_of", [compose_commands, kubernetes_commands])
def test_the_services_train_and_scale(commands_of, inside, shards, tmp_path):
    commands = commands_of(tmp_path)
    recipe = {}
    for key, value in (word.split("=", 1) for word in TINY):
        section, _, inner = key.partition(".")
        given = yaml.safe_load(value)
        recipe.setdefault(section, {}).update({inner: given} if inner else given)
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe | {"reproducible": True}))
    (tmp_path / "shards").symlink_to(shards)
    run = Run(tmp_path / "run")

    first = inside(commands["trainer"])  # Containers start in any order.
    services = [inside(commands[name]) for name in ("loader", "coordinator")]
    run.wait_for_ranks(1)
    second = inside(commands["trainer"])
    run.wait_for_ranks(2)
    first.process.terminate()
    assert first.wait() == 143
    assert run.wait_for_ranks(1) == second.children("rank")
    run.wait_for_progress()
    for job in (second, *services):
        job.process.terminate()
        job.wait()


SRUN = """#!/bin/sh
while [ "${1#--}" != "$1" ]; do shift; done
export SLURM_NTASKS=2 SLURM_STEP_NODELIST=127.0.0.1
SLURM_PROCID=1 SLURM_LOCALID=1 "$@" &
SLURM_PROCID=0 SLURM_LOCALID=0 "$@"
status=$?
wait
exit $status
"""


def test_the_slurm_script_requeues_until_the_run_has_finished(train, start, tmp_path):
    stand_ins = {"srun": SRUN, "scontrol": f'#!/bin/sh\necho "$@" >> {tmp_path}/asked\n'}
    for name, script in stand_ins.items():
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)
    slurm = {"PATH": f"{tmp_path}:{BIN}:{os.environ['PATH']}", "SLURM_JOB_ID": 41}
    slurm["MASTER_PORT"] = free_port()

    def allocation(*extra):
        return start([DOCKER / "slurm.sh", *train.recipe, "--threads=1", *extra], slurm).wait()

    assert allocation("--time-limit", "4s") == 75
    assert allocation("batch.micro=0") == 2
    assert allocation(f"length={train.run.checkpoints()[-1] + 48}") == 0
    assert (tmp_path / "asked").read_text() == "requeue 41\n"
    assert train.run.events()[-1]["event"] == "finish"
