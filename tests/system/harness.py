import io
import json
import subprocess
import tarfile
from pathlib import Path

import pytest

from tools.jobs import BIN, command

FIXTURES = Path(__file__).parent.parent / "fixtures"
TRAIN_SAMPLES = 203
VAL_SAMPLES = 47

TINY = [
    "model.name=tiny",
    "batch={micro: 8, global: 48}",
    "augment.train=[{random_resized_crop: {size: 24}}, flip]",
    "augment.val=[{resize: {size: [24, 24]}}]",
    "schedule.points=[[0, 0.05], [5ep, 0.01]]",
    "every={report: 100ms, eval: never, checkpoint: never}",
]


def call(program, *arguments, status=0, before=(), **options):
    result = subprocess.run(
        [*before, *command(program, *arguments)],
        capture_output=True,
        text=True,
        errors="replace",
        timeout=300,
        **options,
    )
    assert result.returncode == status, result.stderr
    return result


def refusal(program, *arguments, status=1, **options):
    """Runs a program that must fail, and returns its one error message."""
    lines = call(program, *arguments, status=status, **options).stderr.splitlines()
    errors = [line for line in lines if " error: " in line]
    assert len(errors) == 1, lines
    return errors[0]


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def listing(*shards):
    return json_lines(call("shardtool", "ls", *shards, "--json").stdout)


def dump(out, *arguments):
    call("tarmill-loader", "dump", *arguments, "--out", out)
    return json_lines((out / "samples.jsonl").read_text())


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def write_tar(path, members):
    with tarfile.open(path, "w") as tar:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
    return path


def members_of(path):
    with tarfile.open(path) as tar:
        return {member.name: tar.extractfile(member).read() for member in tar}


def with_mounts(script):
    """The words that run a command after `script`, whose mounts only that command sees."""
    private = ["unshare", "--mount", "--map-root-user"]
    if subprocess.run([*private, "true"], capture_output=True).returncode != 0:
        pytest.skip("needs mount namespaces")
    return [*private, "sh", "-c", f'{script} && exec "$@"', "sh"]


class FaultyMount:
    def __init__(self, folder):
        library = BIN.parent / "tests" / "libfaulty_mount.so"
        if not library.exists():
            pytest.skip("needs a build with the tests")
        self.env = {"LD_PRELOAD": str(library), "FAULTY_MOUNT": str(folder)}
        self._faults = folder.with_name(f"{folder.name}.faults")

    def fail(self, code, calls="all", percentage=100):
        self._faults.write_text(f"{code} {percentage} {calls}")

    def mend(self):
        self._faults.unlink()


def encoded(image, kind="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def received(*recipe, samples=TRAIN_SAMPLES, **options):
    """A checksum of the pixels that a client gets from a loader."""
    words = [*TINY[1:3], *recipe, "--samples", samples, "--threads", 1, "--json"]
    return json.loads(call("tarmill-loader", "bench", *words, **options).stdout)["checksum"]
