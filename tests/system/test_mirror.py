"""`checkpoints.mirror`, in SeaweedFS and in a folder. The oracle is a calm run's weights_hash."""

import errno
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import FIXTURES, call, contents, refusal
from relay import Relay
from servers import S3_KEY, S3_SECRET, seaweedfs
from test_run_folder import FaultyMount

from tools.jobs import Run, command, free_port, wait_for, without_voided

EXACT = ["reproducible=true", "every={report: 96, eval: 480, checkpoint: 240}"]
# With this many classes a checkpoint is uploaded in two parts.
LARGE = ["reproducible=true", "every={report: 48, checkpoint: 96}", "model.classes=17000"]


class Bucket:
    """SeaweedFS, which the programs reach through a relay."""

    def __init__(self, s3, relay, name):
        self.relay = relay
        self.mirror = f"s3://data/{name} é"
        self.env = s3.env | {"AWS_ENDPOINT_URL": relay.endpoint}
        self.direct_env = s3.env
        self._url = f"{s3.endpoint}/data/?"
        self._prefix = f"prefix={name}"

    def _keys(self, query):
        words = ["curl", "-sSf", "--aws-sigv4", "aws:amz:us-east-1:s3", "-u"]
        words += [f"{S3_KEY}:{S3_SECRET}", "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
        answer = subprocess.run([*words, self._url + query], capture_output=True, check=True)
        return [key.text for key in ElementTree.fromstring(answer.stdout).findall(".//{*}Key")]

    def checkpoints(self):
        return samples_of(self._keys(f"list-type=2&{self._prefix}"))

    def unfinished_uploads(self):
        return self._keys(f"{self._prefix}&uploads=")


def samples_of(files):
    names = [str(file) for file in files if str(file).endswith(".safetensors")]
    return sorted(int(Path(name).stem.rpartition("-")[2]) for name in names)


@pytest.fixture(scope="module", autouse=True)
def s3(tmp_path_factory):
    """SeaweedFS takes no uploads in its first 15 s, so the tests of folders come first."""
    with seaweedfs(tmp_path_factory.mktemp("weed")) as server:
        yield server


@pytest.fixture
def bucket(s3, tmp_path):
    with Relay(int(s3.endpoint.rpartition(":")[2])) as relay:
        yield Bucket(s3, relay, tmp_path.name)


def status(run, env=None):
    return json.loads(call("tarmill", "status", run, "--json", env=env).stdout)


def standing(run, kind):
    events = without_voided(Run(run.folder).events())
    return [event["samples"] for event in events if event["event"] == kind]


def lose_the_folder(train):
    shutil.rmtree(train.run.folder)
    train.run = Run(train.run.folder)


def test_two_live_groups_do_not_mix_their_checkpoints(train, tmp_path):
    mirror = tmp_path / "mirror"
    recipe = [*EXACT, "elastic.timeout=1s", f"checkpoints.mirror={mirror}"]
    first = train.start(*recipe)
    wait_for(lambda: len(samples_of(mirror.glob("files/*"))) > 1, "mirrored checkpoints")
    rival = train.other("rival")
    assert "another run is using this mirror" in refusal(*rival.words(*recipe))

    first.signal_all(signal.SIGSTOP)
    rival(*recipe, f"length={train.run.checkpoints()[-1] + 48}")
    rivals = contents(mirror / "files").items()
    first.signal_all(signal.SIGCONT)
    assert first.wait() == 75
    assert "another group has started from this mirror" in first.output()
    assert status(mirror) == status(rival.run.folder)
    assert rivals <= contents(mirror / "files").items()


def test_a_branch_that_the_run_has_left_goes_from_the_mirror(train, tmp_path):
    mirror = tmp_path / "mirror"
    mirrored = ["checkpoints.keep=9", f"checkpoints.mirror={mirror}"]
    train(*mirrored, "length=48")
    train.other("branch")(*mirrored, "length=96")
    train("length=144")
    assert samples_of(mirror.glob("files/*")) == [48, 96]
    train(*mirrored, "length=144")
    assert samples_of(mirror.glob("files/*")) == [48, 144]


def test_the_mirror_of_another_run_or_recipe_is_refused_and_left_alone(train, tmp_path):
    mirror = tmp_path / "mirror"
    recipe = ["length=48", f"checkpoints.mirror={mirror}"]
    train(*recipe)
    before = contents(mirror / "files"), contents(mirror / "manifests")
    other = train.other("other")
    message = refusal(*other.words(*recipe, "seed=5"), status=2)
    assert f"{mirror}: seed is 0" in message
    assert "another mirror" in message
    assert not other.run.events()
    assert not contents(other.run.folder / "checkpoints")

    other("length=48")
    assert "mirrors another run" in refusal(*other.words(*recipe), status=2)
    assert (contents(mirror / "files"), contents(mirror / "manifests")) == before
    assert "a folder, or s3://" in refusal(*other.words("checkpoints.mirror=gs://a/b"), status=2)


def test_a_mount_without_rename_serves_and_a_damaged_checkpoint_is_passed_over(train, tmp_path):
    mirror = tmp_path / "mirror"
    mount = FaultyMount(mirror)
    mount.fail(errno.ENOSYS, "rename utimensat")
    recipe = [*EXACT, "length=720", f"checkpoints.mirror={mirror}"]
    train(*recipe, env=os.environ | mount.env)
    assert samples_of(mirror.glob("files/*")) == train.run.checkpoints()
    expected = train.run.weights_hash()
    lose_the_folder(train)
    (newest,) = mirror.glob("files/*720.safetensors")
    os.truncate(newest, newest.stat().st_size - 1)

    assert f"{newest} is damaged" in train(*recipe, env=os.environ | mount.env).stderr
    assert standing(train.run, "start") == [0, 480]
    assert train.run.weights_hash() == expected
    assert not newest.exists()


def test_the_mirror_says_that_a_run_has_diverged(train, tmp_path):
    mirror = tmp_path / "mirror"
    train("optimizer.weight_decay=1e30", f"checkpoints.mirror={mirror}", status=3)
    assert status(mirror)["condition"] == "diverged"


def test_each_cell_of_a_sweep_has_a_mirror_of_its_own(tmp_path):
    (tmp_path / "seeds.yaml").write_text("vary: {seed: [1, 2]}\n")
    words = ["sweep", tmp_path / "seeds.yaml", "checkpoints.mirror=s3://b/p", "--dry-run"]
    lines = call("tarmill", *words).stdout.splitlines()
    assert len({line.split()[-1] for line in lines if "s3://b/p/" in line.split()[-1]}) == 2


def test_a_mirror_of_version_1_still_opens(tmp_path):
    mirror = shutil.copytree(FIXTURES / "mirror-1", tmp_path / "mirror")
    assert status(mirror)["state"] == "finished"
    recipe = [FIXTURES / "format-1/run/recipe.yaml", f"checkpoints.mirror={mirror}", "length=32"]
    recipe += [f"data.{split}={FIXTURES}/format-1/shards" for split in ("train", "val")]
    call("tarmill", "train", *recipe)
    assert standing(Run(Path("run")), "start") == [0, 16, 24]

    (manifest,) = mirror.glob("manifests/*")
    manifest.write_text(json.dumps({"version": 2}))
    assert "Upgrade tarmill" in refusal("tarmill", "status", mirror, status=2)


def test_a_run_that_loses_everything_in_mid_upload_ends_as_a_calm_one(train, bucket):
    recipe = [*LARGE, f"checkpoints={{keep: 1, keep_every: 192, mirror: {bucket.mirror}}}"]
    bucket.relay.cuts_once_at = b"partNumber=1"
    job = train.start(*recipe, env=bucket.env)
    wait_for(bucket.checkpoints, "mirrored checkpoint", pause=0.1)
    bucket.relay.stalls_at = b"partNumber=2"
    wait_for(lambda: bucket.relay.is_stalled, "second part")
    mirrored = bucket.checkpoints()
    train.run.wait_for("checkpoint", after=len(train.run.events()))  # The store holds up no step.
    job.kill()
    lose_the_folder(train)
    bucket.relay.flow()
    assert bucket.relay.cuts_once_at is None
    assert "falling behind" not in job.output()
    assert bucket.unfinished_uploads()

    length = f"length={mirrored[-1] + 48}"
    train(*recipe, length, env=bucket.env)
    calm = train.other("calm")
    calm(*LARGE, "checkpoints={keep: 1, keep_every: 192}", length)
    assert train.run.weights_hash() == calm.run.weights_hash()
    assert standing(train.run, "start") == [0, mirrored[-1]]
    assert standing(train.run, "report") == standing(calm.run, "report")
    assert set(train.run.checkpoints()) <= set(bucket.checkpoints()) <= set(calm.run.checkpoints())
    assert not bucket.unfinished_uploads()


def test_a_mirror_added_to_a_finished_run_is_read_as_its_folder_is(train, bucket, tmp_path):
    recipe = [*EXACT, "length=1440", "checkpoints={keep: 2, keep_every: 720}"]
    train(*recipe)
    assert "mirrors no run" in refusal("tarmill", "status", bucket.mirror, status=2, env=bucket.env)
    train(*recipe, f"checkpoints.mirror={bucket.mirror}", env=bucket.env)
    assert bucket.checkpoints() == train.run.checkpoints()

    def read(run):
        words = [run, "--which", "best", tmp_path / "best.safetensors"]
        call("tarmill", "export", *words, env=bucket.env)
        page = Path(call("tarmill", "report", run, env=bucket.env).stdout.strip()).read_text()
        scores = call("tarmill", "eval", run, "--json", "--threads", 1, env=bucket.env).stdout
        return status(run, bucket.env), scores, words[-1].read_bytes(), page.count("<path")

    assert read(bucket.mirror) == read(train.run.folder)
    no_ema = ["export", bucket.mirror, "--which", "ema", "ema.pth"]
    assert f"{bucket.mirror}: holds no EMA" in refusal("tarmill", *no_ema, status=2, env=bucket.env)


def test_a_stop_reaches_the_mirror_and_a_frozen_store_only_costs_the_grace(train, bucket):
    recipe = ["reproducible=true", f"checkpoints.mirror={bucket.mirror}"]
    job = train.start(*recipe, env=bucket.env)
    train.run.wait_for_progress()
    assert status(bucket.mirror, bucket.env)["state"] == "running"
    job.process.terminate()
    assert job.wait() == 143
    (stopped_at,) = bucket.checkpoints()
    assert train.run.checkpoints() == [stopped_at]
    assert status(bucket.mirror, bucket.env)["state"] == "stopped"

    job = train.start(*recipe, "checkpoints.grace=200ms", "data.timeout=1h", env=bucket.env)
    train.run.wait_for_progress()
    bucket.relay.stalls_at = b"PUT "
    job.process.terminate()
    assert job.wait() == 143
    assert "the mirror lacks the run's latest state" in job.output()
    assert bucket.checkpoints() == [stopped_at]


def test_a_run_is_not_done_until_its_end_is_mirrored(train, bucket):
    recipe = ["length=96", f"checkpoints.mirror={bucket.mirror}"]
    bucket.relay.stalls_at = b".safetensors"
    train(*recipe, "data.patience=500ms", env=bucket.env, status=75)
    train(*recipe, env=bucket.direct_env)
    assert status(bucket.mirror, bucket.direct_env)["state"] == "finished"
    assert bucket.checkpoints() == [96]


def test_a_leader_that_cannot_see_the_folder_takes_over_while_the_store_is_frozen(
    train, bucket, start
):
    address = f"127.0.0.1:{free_port()}"
    start(command("tarmill", "coordinator", "--bind", address))
    recipe = [*EXACT, f"checkpoints={{keep: 1, keep_every: 480, mirror: {bucket.mirror}}}"]
    first = train.start(*recipe, "--join", address, env=bucket.env)
    train.run.wait_for_ranks(1)
    other = train.other("other")
    second = other.start(*recipe, "--join", address, env=bucket.env)
    train.run.wait_for_ranks(2)
    wait_for(lambda: 480 in bucket.checkpoints()[:-1], "kept checkpoint", pause=0.1)
    bucket.relay.stalls_at = b"HTTP/1.1"
    wait_for(lambda: bucket.relay.is_stalled, "request")
    first.kill()
    shutil.rmtree(train.run.folder)
    other.run.wait_for_progress()
    bucket.relay.flow()
    second.process.terminate()
    assert second.wait() == 143
    assert "cannot see the run folder" not in first.output()
    assert standing(other.run, "start") == [0]
    assert {480, other.run.checkpoints()[-1]} <= set(bucket.checkpoints())

    lose_the_folder(other)
    length = f"length={bucket.checkpoints()[-1] + 48}"
    other(*recipe, length, env=bucket.env)
    calm = train.other("calm")
    calm(*EXACT, length)
    assert other.run.weights_hash() == calm.run.weights_hash()
