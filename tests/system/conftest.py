import contextlib
import itertools
import math
import os
import resource
import signal

import pytest
from harness import TINY, TRAIN_SAMPLES, VAL_SAMPLES, call

from tools.jobs import Job, Run, command, free_port, unpack_data
from tools.shapes import draw_dataset


@pytest.fixture(autouse=True, scope="session")
def _private_environment(tmp_path_factory):
    """No test touches the user's cache, or mistakes the job that runs it for its launcher."""
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    for name in ("WORLD_SIZE", "RANK", "MASTER_ADDR", "MASTER_PORT"):
        os.environ.pop(name, None)
    for name in [name for name in os.environ if name.startswith(("SLURM_", "SBATCH_"))]:
        del os.environ[name]
    # Nor does any request leave the machine, or carry the user's credentials.
    for name in list(os.environ):
        if name.startswith(
            ("AWS_", "HF_", "HUGGING_FACE_", "HUGGINGFACE_")
        ) or name.lower().endswith("_proxy"):
            del os.environ[name]
    os.environ["AWS_SHARED_CREDENTIALS_FILE"] = os.environ["AWS_CONFIG_FILE"] = os.devnull
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    os.environ["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{free_port()}"
    os.environ["HF_ENDPOINT"] = f"http://127.0.0.1:{free_port()}"
    os.environ["HF_HOME"] = str(tmp_path_factory.mktemp("huggingface"))
    os.environ["HF_HUB_OFFLINE"] = "1"
    # Only the tests that ask for a GPU get one.
    os.environ["TARMILL_GPUS"] = os.environ.get("CUDA_VISIBLE_DEVICES", "0")
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    # The programs start under the soft limit on open files that systemd and containers give.
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(1024, hard), hard))
    # Under nohup the programs would inherit an ignored SIGHUP, and rightly keep ignoring it.
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture(autouse=True)
def _own_working_folder(tmp_path_factory, monkeypatch):
    """What a program writes to its working folder must not land in the checkout."""
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))


@pytest.fixture(scope="session")
def image_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source") / "shapes"
    draw_dataset(folder, per_class=50, side=32)
    return folder


@pytest.fixture(scope="session")
def shards(tmp_path_factory, image_folder):
    """Shards of uneven sizes, with sample counts that no batch size divides."""
    work = tmp_path_factory.mktemp("packed")
    for number, path in enumerate(sorted(image_folder.glob("*/*.jpg"), key=lambda p: (p.name, p))):
        split = "train" if number < TRAIN_SAMPLES else "val"
        link = work / "shapes" / split / path.parent.name / path.name
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(path)
    output = call("shardtool", "pack", work / "shapes", work / "shards", "--shard-samples", 100)
    assert f"val: {VAL_SAMPLES} samples" in output.stdout
    return work / "shards"


@pytest.fixture(scope="session")
def imagenet(tmp_path_factory):
    if "TARMILL_DATA" not in os.environ:
        pytest.skip("needs real images in TARMILL_DATA")
    work = tmp_path_factory.mktemp("imagenet")
    unpack_data("imagenet-sample.tar", work)
    call("shardtool", "pack", work / "imagenet-sample" / "images", work / "shards")
    return work / "shards"


@pytest.fixture
def start(tmp_path):
    """Starts commands in the background. Their output is shown if the test fails."""
    numbers = itertools.count()
    with contextlib.ExitStack() as jobs:
        yield lambda words, env=None: jobs.enter_context(
            Job(words, tmp_path / f"{next(numbers)}.log", env)
        )
    for log in sorted(tmp_path.glob("*.log")):
        print(f"--- {log.name}\n{log.read_text(errors='replace')[-2000:]}")


@pytest.fixture(scope="session")
def teacher(shards, tmp_path_factory):
    """A run folder whose model tells the shapes apart."""
    folder = tmp_path_factory.mktemp("teacher") / "run"
    recipe = ["augment.train=[{resize: {size: [24, 24]}}, flip]", "batch.global=16", "length=40ep"]
    recipe += ["schedule={name: cosine, lr: 0.1}", "batch.micro=16"]
    Trainer(shards, folder, None)(*recipe)
    return folder


class Trainer:
    """`tarmill train` with the tiny net, on one run folder."""

    def __init__(self, shards, folder, start):
        self.run = Run(folder)
        self.recipe = [*TINY, f"data.train={shards}", f"run={folder}"]
        self._shards = shards
        self._start = start

    def words(self, *extra):
        return ["tarmill", "train", *self.recipe, *extra, "--threads", 1]

    def __call__(self, *extra, **options):
        return call(*self.words(*extra), **options)

    def start(self, *extra, env=None, before=()):
        return self._start([*before, *command(*self.words(*extra))], env)

    def other(self, name):
        return Trainer(self._shards, self.run.folder.with_name(name), self._start)

    def lose_the_leader(self, *extra, env=None):
        """Trains on two ranks until a killed leader has been replaced, and then stops."""
        job = self.start(*extra, "--ranks", 2, env=env)
        leader = self.run.wait_for_ranks(2)[0]
        self.run.wait_for_progress()
        os.kill(leader, signal.SIGKILL)
        self.run.wait_for_ranks(2, without=[leader])
        assert math.isfinite(self.run.wait_for_progress()["loss"])
        job.process.terminate()
        assert job.wait() == 143

    def assert_ends_as_if_left_alone(self, *extra, ranks=1, calm_ranks=1):
        """Trains a little further, and compares with the same recipe run in one go."""
        length = f"length={max(e['samples'] for e in self.run.events()) + 100}"
        self(*extra, length, "--ranks", ranks)
        calm = self.other("calm")
        calm(*extra, length, "--ranks", calm_ranks)
        assert self.run.weights_hash() == calm.run.weights_hash()


@pytest.fixture
def train(shards, tmp_path, start):
    return Trainer(shards, tmp_path / "run", start)
