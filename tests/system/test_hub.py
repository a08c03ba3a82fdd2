"""Shards on the Hugging Face Hub, and servers that ration requests."""

import email.utils
import itertools
import math
import os
import re
import shutil
import subprocess
import sys
import time

import pytest
from harness import TINY, call, contents, received, refusal
from hub_server import PAGE, REPOSITORY, Hub, serving

from tools.jobs import command

NAME = f"hf://datasets/{REPOSITORY}"
RANGE = "shapes-train-{000000..000002}.tar"
TOKEN = "hf_opensesame"


@pytest.fixture(scope="module")
def pixels(shards):
    return received(f"data.train={shards}")


@pytest.fixture
def root(shards, tmp_path_factory):
    root = shutil.copytree(shards, tmp_path_factory.mktemp("hub") / "root")
    shutil.copytree(shards, root / "a b/bare é", ignore=shutil.ignore_patterns("*.idx", "*.json"))
    return root


@pytest.fixture
def hub(root, tmp_path, tmp_path_factory, monkeypatch):
    hub = Hub(root)
    with hub.running():
        monkeypatch.setenv("HF_ENDPOINT", f"{hub.url}/")
        monkeypatch.setenv("HF_HOME", str(tmp_path_factory.mktemp("home")))
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        yield hub


def test_the_hubs_own_client_accepts_the_stand_in(hub, root, tmp_path):
    script = f"""
import huggingface_hub as hf
for entry in hf.list_repo_tree("{REPOSITORY}", repo_type="dataset"):
    print(entry.path)
for name in ("_info.json", "a b/bare é/shapes-val-000000.tar"):
    hf.hf_hub_download("{REPOSITORY}", name, repo_type="dataset", local_dir="{tmp_path}")
"""
    hub.token = TOKEN
    # The client tells the Hub from its store by the host's name alone.
    hub.store_url = hub.store_url.replace("127.0.0.1", "localhost")
    env = os.environ | {"HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_TELEMETRY": "1", "HF_TOKEN": TOKEN}
    listed = subprocess.check_output([sys.executable, "-c", script], env=env, text=True)
    assert listed.splitlines() == sorted(path.name for path in root.iterdir())
    assert hub.pages > 1
    for name in ("_info.json", "a b/bare é/shapes-val-000000.tar"):
        assert (tmp_path / name).read_bytes() == (root / name).read_bytes()


@pytest.mark.parametrize(
    "rest",
    [
        "",
        f"/{RANGE}",
        "/a b/bare é",
        "/a b/bare é/*train-00000?.tar",
        "@refs/pr/1/",
        "@dev%2Fnew/*train*.tar",
    ],
)
def test_every_form_of_name_gives_the_same_pixels(hub, root, pixels, rest):
    if rest.startswith("@"):
        hub.revisions = dict.fromkeys(["refs/pr/1", "dev/new"], root / "a b/bare é")
    assert received(f"data.train={NAME}{rest}") == pixels


@pytest.mark.parametrize("cache", [[], ["data.cache=none"]])
@pytest.mark.parametrize("large", [{".tar"}, {".tar", ".idx", ".json"}, set()])
@pytest.mark.parametrize("folder", ["", "a b/bare é"])
def test_opening_and_an_epoch_resolve_each_file_once(hub, root, pixels, folder, large, cache):
    hub.large_suffixes = large
    assert received(f"data.train={NAME}/{folder}", *cache) == pixels
    # The client lists the folder and reads _info.json too, before it starts its loader.
    assert hub.resolves.pop("_info.json", 0) <= 2
    assert set(hub.resolves.values()) == {1}
    assert all((root / path).exists() for path in hub.resolves)
    assert hub.pages <= 2 * math.ceil(len(list((root / folder).iterdir())) / PAGE)


def test_a_shard_that_is_opened_again_in_each_epoch_is_resolved_once(hub, image_folder, root):
    call("shardtool", "pack", image_folder, root / "many", "--shard-samples", 10, "--val-share", 0)
    received(f"data.train={NAME}/many", "data.shuffle.shards=1", "data.cache=none", samples=750)
    resolves = [count for name, count in hub.resolves.items() if name.endswith(".tar")]
    assert resolves == [1] * 25


def test_a_warm_cache_resolves_no_shard(hub, pixels):
    assert received(f"data.train={NAME}/a b/bare é") == pixels
    hub.resolves.clear()
    assert received(f"data.train={NAME}/a b/bare é") == pixels
    assert not hub.resolves


def test_an_address_is_resolved_again_when_it_expires_and_only_then(hub, pixels):
    requests = itertools.count(1)

    def falter_then_expire(_):
        number = next(requests)
        if number == 9:  # Opening takes two for each shard, and one that is refused.
            hub.signature = "sesame-1"
        return (503, {}, b"") if number == 1 else None

    hub.before_store = falter_then_expire
    assert received(f"data.train={NAME}", "data.cache=none") == pixels
    assert max(count for path, count in hub.resolves.items() if path.endswith(".tar")) == 2


@pytest.mark.parametrize(
    "place", ["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH", "HF_HOME", "XDG_CACHE_HOME"]
)
def test_the_token_goes_to_the_hub_alone(hub, tmp_path, tmp_path_factory, monkeypatch, place):
    home = tmp_path_factory.mktemp("login") / "huggingface"
    home.mkdir()
    (home / "token").write_text(f"{TOKEN}\n")
    values = {"HF_TOKEN_PATH": home / "token", "HF_HOME": home, "XDG_CACHE_HOME": home.parent}
    if place == "XDG_CACHE_HOME":
        monkeypatch.delenv("HF_HOME")
    monkeypatch.setenv(place, str(values.get(place, TOKEN)))
    hub.token = TOKEN
    said = call("tarmill-loader", "dump", f"data.train={NAME}", *TINY[1:3], "--out", tmp_path / "o")
    assert (hub.hub_logins, hub.store_logins) == ({f"Bearer {TOKEN}"}, {None})
    assert "sesame" not in said.stdout + said.stderr
    assert [path for path, data in contents(tmp_path).items() if b"sesame" in data] == []

    monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
    assert "set HF_TOKEN" in refusal("shardtool", "ls", NAME)


@pytest.mark.parametrize("status", [200, 307])
def test_a_listing_that_leads_elsewhere_carries_no_token(hub, monkeypatch, status):
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    headers = {"Link": f'<{hub.store_url}/more>; rel="next"', "Location": f"{hub.store_url}/more"}
    hub.before_hub = lambda _: (status, headers, b"[]")
    hub.before_store = lambda _: (200, {}, b"[]")
    assert "holds no" in refusal("shardtool", "ls", f"{NAME}/")
    assert hub.store_logins == {None}


def test_training_saves_no_token(hub, train, tmp_path, monkeypatch):
    hub.token = TOKEN
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    said = train(f"data.train={NAME}", "length=96").stderr
    said += call("tarmill", "eval", train.run.folder).stdout
    assert "sesame" not in said
    assert [path for path, data in contents(tmp_path).items() if b"sesame" in data] == []


@pytest.mark.parametrize(
    ("name", "cause", "status"),
    [
        (NAME, "401 GatedRepo. Accept the terms", 1),
        (f"{NAME}s/a.tar", "401 RepoNotFound. Check the name, and check that the token", 1),
        (f"{NAME}@v9", "Check the revision", 1),
        (f"{NAME}/none/a.tar", "is neither a file nor a folder", 1),
        (f"{NAME}/*/*.tar", "wildcards only after its last slash", 1),
        (f"hf://{REPOSITORY}/a.tar", "expected hf://datasets/OWNER/NAME", 2),
        (f"hf://me:hunter2@datasets/{REPOSITORY}/a.tar", "belongs in HF_TOKEN", 2),
    ],
)
def test_a_failure_is_explained_at_once(hub, monkeypatch, name, cause, status):
    hub.token = TOKEN
    monkeypatch.setenv("HF_TOKEN", "hunter2")
    said = call("shardtool", "ls", name, status=status).stderr
    assert cause in said
    assert "hunter2" not in said
    assert "waiting" not in said


def test_a_branch_that_moves_after_the_listing_stops_the_read(hub, root):
    tar = root / "a b/bare é/shapes-val-000000.tar"

    def commit(target):
        if "/resolve/" in target:
            tar.write_bytes(bytes(tar.stat().st_size))

    hub.before_hub = commit
    assert "changed while" in refusal("shardtool", "ls", f"{NAME}/{tar.relative_to(root)}")


@pytest.mark.parametrize(
    ("status", "header"),
    [
        (429, lambda: {"RateLimit": '"api";r=0;t=1'}),
        (503, lambda: {"Retry-After": "1"}),
        (429, lambda: {"Retry-After": email.utils.formatdate(time.time() + 3, usegmt=True)}),
        (200, lambda: {"RateLimit": '"api";r=0;t=1'}),
    ],
)
def test_no_request_comes_during_a_pause(hub, status, header):
    times = []

    def ration(_):
        times.append(time.monotonic())
        if len(times) > 1:
            return None
        link = f'<{hub.url}/api/datasets/{REPOSITORY}/tree/main?cursor=0>; rel="next"'
        return status, header() | {"Link": link}, b"[]"

    hub.before_hub = ration
    call("shardtool", "ls", f"{NAME}/shapes-val-000000.tar")
    assert times[1] - times[0] >= 1


def test_a_pause_beyond_the_patience_is_reported(hub):
    hub.before_hub = lambda _: (429, {"RateLimit": '"api";r=0;t=200'}, b"")
    said = refusal("tarmill-loader", "bench", f"data.train={NAME}", "data.patience=1min")
    assert "answers 429, and asks for a pause of 3min" in said


def test_only_a_host_that_has_never_answered_gets_little_patience(hub, start):
    """The warning says how long the loader will go on trying."""
    requests = itertools.count()

    def answer_once(*_):
        if next(requests) > 0:
            raise ConnectionError
        return 404, {}, b""

    hub.before_hub = lambda _: (429, {}, b"")
    with serving(lambda *_: (503, {}, b"")) as busy, serving(answer_once) as dying:
        with serving(answer_once) as closed:
            pass
        names = [NAME, f"{busy}/a.tar", f"{dying}/a.tar", "pipe:echo Slow down", f"{closed}/a.tar"]
        jobs = [start(command("tarmill-loader", "bench", f"data.train={name}")) for name in names]
        for job in jobs:
            job.wait_to_say("waiting for storage")
    patient = [bool(re.search("for up to (59min|60min|1h)", job.output())) for job in jobs]
    assert patient == [True, True, True, True, False]


def test_a_command_that_prints_an_error_page_is_run_again_and_quoted(hub, root, pixels, tmp_path):
    page = tmp_path / "page"
    page.write_text(f"<style>p {{}}</style>\n<h1>429</h1> <p>Too Many Requests for {TOKEN}</p>")
    hopeless = ["bench", f'data.train=pipe:cat {page} # "$KEY"', "data.patience=1ms"]
    said = refusal("tarmill-loader", *hopeless, env=os.environ | {"KEY": TOKEN})
    assert 'printed "429 Too Many Requests for ***" in place of a shard' in said

    flaky = f"pipe:mkdir {tmp_path}/once && exec cat {page}; cat {root}/{RANGE}"
    assert received(f"data.train={flaky}") == pixels
