"""Credentials that renew, and the other settings of a bucket."""

import hashlib
import json
import os
import sys
from pathlib import Path

import pytest
from aws_server import ROLE, TOKEN, AwsServer
from harness import TINY, call, received, refusal

import tarmill
from tools.jobs import command, wait_for

PROVIDERS = ["process", "container", "instance", "web_identity", "role", "sso"]
TAR = "shapes-train-000000.tar"
PRIVATE = ["data.train=s3://private", "data.cache=none"]
# Far more samples than a test waits for.
ENDLESS = ["tarmill-loader", "bench", *TINY[1:3], *PRIVATE, "--samples", 10**9, "--threads", 1]


@pytest.fixture(scope="module")
def pixels(shards):
    return received(f"data.train={shards}")


@pytest.fixture
def aws(shards, tmp_path):
    (tmp_path / "buckets").mkdir()
    for bucket in ("private", "public", "paid"):
        (tmp_path / "buckets" / bucket).symlink_to(shards)
    with AwsServer(tmp_path / "buckets", tmp_path) as server:
        yield server


def write_profile_keys(aws, home):
    keys = aws.new_keys()
    (home / "new").write_text(
        f"[default]\naws_access_key_id = {keys['AccessKeyId']}\naws_secret_access_key = hunter2\n"
        f"aws_session_token = {keys['SessionToken']}\n"
    )
    (home / "new").replace(home / "credentials")


@pytest.fixture
def using(aws, tmp_path):
    """Gives the environment of a user whose credentials come from the named source."""

    def environment(source, profile=""):
        env = os.environ | aws.env | {"HOME": str(tmp_path)}
        env["AWS_CONFIG_FILE"] = str(tmp_path / "config")
        env["AWS_SHARED_CREDENTIALS_FILE"] = str(tmp_path / "credentials")
        match source:
            case "variables":
                keys = aws.new_keys()
                env["AWS_ACCESS_KEY_ID"] = keys["AccessKeyId"]
                env["AWS_SECRET_ACCESS_KEY"] = keys["SecretAccessKey"]
                env["AWS_SESSION_TOKEN"] = keys["SessionToken"]
            case "profile_keys":
                write_profile_keys(aws, tmp_path)
            case "process":
                fetch = f"curl -sf -H 'Authorization: {TOKEN}' {aws.url}/keys"
                profile += f"credential_process = {fetch}\n"
            case "container":
                env["AWS_CONTAINER_CREDENTIALS_FULL_URI"] = f"{aws.url}/keys"
                env["AWS_CONTAINER_AUTHORIZATION_TOKEN"] = TOKEN
            case "instance":
                assert env["AWS_EC2_METADATA_SERVICE_ENDPOINT"].startswith("http://127.0.0.1:")
                env["AWS_EC2_METADATA_DISABLED"] = "false"
            case "web_identity":
                (tmp_path / "token").write_text(TOKEN)
                env["AWS_WEB_IDENTITY_TOKEN_FILE"] = str(tmp_path / "token")
                env["AWS_ROLE_ARN"] = ROLE
            case "role":
                profile += f"region = eu-west-1\nrole_arn = {ROLE}\nsource_profile = source\n"
                profile += "[profile source]\naws_access_key_id = SOURCE\naws_secret_access_key = s"
            case "sso":
                profile += "sso_session = work\nsso_account_id = 1\nsso_role_name = reader\n"
                profile += "[sso-session work]\nsso_region = eu-west-1\nsso_start_url = https://x"
                login = tmp_path / f".aws/sso/cache/{hashlib.sha1(b'work').hexdigest()}.json"
                login.parent.mkdir(parents=True)
                token = {"accessToken": TOKEN, "expiresAt": "2200-01-01T00:00:00Z"}
                login.write_text(json.dumps(token))
        (tmp_path / "config").write_text(f"[default]\n{profile}\n")
        return env

    return environment


def at_sample_read(aws, action):
    """Calls `action` once, when the loader has opened its shards and is reading samples."""
    waiting = [action]

    def on_object(_path):
        if sum(t.name.endswith(".tar") for t in aws.transfers) >= 12 and waiting:
            waiting.pop()()

    aws.on_object = on_object


@pytest.mark.parametrize("source", ["profile_keys", *PROVIDERS])
def test_credentials_that_expire_in_a_run_are_renewed(aws, using, pixels, source, tmp_path):
    def expire():
        old = list(aws.issued)
        if source == "profile_keys":
            write_profile_keys(aws, tmp_path)
        aws.expired.update(old)

    at_sample_read(aws, expire)
    assert received(*PRIVATE, env=using(source)) == pixels
    assert "ExpiredToken" in aws.denials
    assert len(aws.issued) <= 3  # One for each of two processes, and one renewal for all reads.


def test_credentials_are_renewed_ahead_and_outlast_a_provider_that_is_down(aws, using, start):
    aws.key_life = 3
    job = start(command(*ENDLESS), using("container"))
    wait_for(lambda: len(aws.used) >= 3, "renewal")
    aws.providers_answer.clear()
    asked = aws.asked_for_keys
    wait_for(lambda: aws.asked_for_keys > asked, "further renewal")
    reads = len(aws.transfers)
    wait_for(lambda: len(aws.transfers) > reads + 600, "reads while the provider hangs")
    assert job.process.poll() is None
    assert not aws.denials


@pytest.mark.parametrize(
    ("source", "cure"),
    [
        ("variables", "Set new keys in AWS_ACCESS_KEY_ID"),
        ("profile_keys", "Write new keys to the profile default"),
        ("process", "Run the credential_process"),
        ("container", "AWS_CONTAINER_CREDENTIALS_FULL_URI"),
        ("instance", "give the EC2 instance a role"),
        ("web_identity", "AWS_WEB_IDENTITY_TOKEN_FILE"),
        ("role", "Check the role_arn"),
        ("sso", "aws sso login"),
    ],
)
def test_expired_credentials_that_cannot_renew_stop_the_run(aws, using, source, cure):
    def expire():
        aws.gives_keys = False
        aws.expired.update(aws.issued)

    at_sample_read(aws, expire)
    said = call(*ENDLESS, "data.patience=1h", env=using(source), status=1).stderr
    assert "credentials have expired (ExpiredToken)" in said
    assert cure in said
    assert "waiting for storage" not in said
    assert "hunter2" not in said
    assert "token-of" not in said


def test_training_stops_when_its_keys_expire_and_resumes_with_new_ones(aws, using, train):
    aws.answer_to_expired = (403, "InvalidAccessKeyId")  # From a store that forgets expired keys.
    job = train.start(*PRIVATE, "every.checkpoint=48", env=using("variables"))
    train.run.wait_for("checkpoint")
    aws.expired.update(aws.issued)
    assert job.wait() == 1
    assert "credentials have expired" in job.output()
    train(*PRIVATE, f"length={train.run.checkpoints()[-1] + 48}", env=using("variables"))
    assert train.run.events("start")[-1]["samples"] > 0


def test_a_public_bucket_never_asks_the_instance_metadata(aws, using, pixels):
    assert received("data.train=s3://public", env=using("instance")) == pixels
    assert aws.asked_for_keys == 0


def test_a_public_bucket_is_read_although_the_provider_fails(aws, using, pixels):
    aws.gives_keys = False
    env = using("sso")
    assert received("data.train=s3://public", env=env) == pixels
    assert "aws sso login" in refusal("shardtool", "ls", f"s3://private/{TAR}", env=env)


def test_providers_that_hang_are_given_up(aws, using):
    aws.providers_answer.clear()
    denied = refusal("shardtool", "ls", f"s3://private/{TAR}", env=using("instance"))
    assert "403 AccessDenied" in denied
    assert aws.asked_for_keys > 0
    assert "no answer came in 0.2 s" in refusal(
        *ENDLESS, "data.timeout=0.2s", env=using("container")
    )


@pytest.mark.parametrize(
    "profile", ["", f"region = r\nrole_arn = {ROLE}\ncredential_source = Ec2InstanceMetadata"]
)
def test_the_instance_metadata_can_be_disabled(aws, using, profile):
    denied = refusal("shardtool", "ls", f"s3://private/{TAR}", env=using("none", profile))
    assert "AWS_EC2_METADATA_DISABLED is set" in denied
    assert aws.asked_for_keys == 0


def test_a_requester_pays_only_on_request(using, pixels):
    env = using("variables")
    tars = "data.train=s3://paid/*train*.tar"
    assert "data.requester_pays=true" in refusal("tarmill-loader", "bench", tars, env=env)
    assert received(tars, "data.requester_pays=true", env=env) == pixels
    call("shardtool", "verify", "s3://paid", env=env | {"AWS_REQUEST_PAYER": "requester"})


@pytest.mark.parametrize("style", ["path", "virtual"])
def test_addressing_style(aws, using, pixels, style):
    env = using("variables", f"s3 =\n  addressing_style = {style}")
    # libcurl itself resolves every name under localhost to loopback.
    env["AWS_ENDPOINT_URL"] = f"http://localhost:{aws.server_port}"
    assert received(*PRIVATE, env=env) == pixels
    assert aws.buckets_in_host == ({"private"} if style == "virtual" else set())


FORKS = """
import os, sys, tarmill

def read():
    with tarmill.Loader("s3://private", data={"cache": "none"}, threads=1, batch_size=4) as loader:
        next(iter(loader))

read()
child = os.fork()
if child:
    assert os.waitpid(child, 0)[1] == 0
read()
"""


def test_a_python_process_may_fork_after_reading_a_bucket(aws, using, start):
    env = using("web_identity") | {"PYTHONPATH": Path(tarmill.__file__).parent.parent}
    assert start([sys.executable, "-c", FORKS], env).wait() == 0
    assert len(aws.issued) == 3  # Only the three loaders, which never fork, open the bucket.
