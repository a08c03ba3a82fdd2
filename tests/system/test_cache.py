import errno
import gzip
import itertools
import json
import os
import random
import shutil
import subprocess
import time
from email.utils import formatdate

import pytest
from faulty_server import ShardServer
from harness import (
    TINY,
    TRAIN_SAMPLES,
    FaultyMount,
    call,
    dump,
    listing,
    members_of,
    received,
    refusal,
    write_tar,
)

from tools.jobs import command, wait_for

RANGE = "shapes-train-{000000..000020}.tar"


@pytest.fixture(scope="module")
def site(shards, tmp_path_factory):
    """Two datasets whose 21 shards have equal names, and the first again with no indexes."""
    root = tmp_path_factory.mktemp("site")
    for name, seed in [("a", 1), ("b", 2)]:
        call("shardtool", "reshard", shards, root / name, "--shard-samples", 10, "--seed", seed)
    (root / "bare").mkdir()
    for tar in (root / "a").glob("*.tar"):
        shutil.copy(tar, root / "bare")
        (root / "bare" / f"{tar.name}.gz").write_bytes(gzip.compress(tar.read_bytes()))
    return root


@pytest.fixture(scope="module")
def size(site):
    return sum(tar.stat().st_size for tar in site.glob("a/*train*.tar"))


@pytest.fixture(scope="module")
def pixels(site):
    return {name: received(f"data.train={site}/{name}") for name in "ab"}


@pytest.fixture
def server(site):
    with ShardServer(site) as running:
        yield running


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


def entries(cache, extension=""):
    return sorted(cache.glob(f"entries-1/*-*{extension}"))


def held(cache):
    return sum(path.stat().st_size for path in entries(cache))


def test_what_was_fetched_once_is_never_fetched_again(server, cache, pixels):
    for name in "ab":
        assert received(f"data.train={server.url}/{name}", f"data.cache={cache}") == pixels[name]
    server.take_bytes_sent()
    received(f"data.train={server.url}/a", f"data.cache={cache}", "seed=1", "data.shuffle.run=4")
    assert server.take_bytes_sent() == 0


@pytest.mark.parametrize("names", ["a", f"bare/{RANGE}", f"bare/{RANGE}.gz"])
def test_damaged_entries_are_mended(server, cache, pixels, names):
    recipe = [f"data.train={server.url}/{names}", f"data.cache={cache}"]
    received(*recipe)
    dice = random.Random(0)
    for path in entries(cache):
        data = bytearray(path.read_bytes())
        data[dice.randrange(len(data))] ^= 1
        path.write_bytes(dice.choice([data, data, data[: len(data) // 2], bytes(len(data)), b""]))
    assert received(*recipe) == pixels["a"]
    server.take_bytes_sent()
    assert received(*recipe) == pixels["a"]
    assert server.take_bytes_sent() == 0


def test_a_full_cache_evicts_other_datasets_and_then_admits_no_more(server, cache, pixels, size):
    mine = [cache / "notes.txt", cache / "entries-1/notes.copy", cache / "claims-1/a.claims"]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(bytes(size))
    limit = size * 3 // 4
    for name in "ab":
        recipe = [
            f"data.train={server.url}/{name}",
            f"data.cache={cache}",
            f"data.cache_size={limit}",
        ]
        assert received(*recipe) == pixels[name]
        assert limit / 2 < held(cache) <= limit
    kept = entries(cache)
    server.take_bytes_sent()
    received(*recipe)
    assert entries(cache) == kept
    assert 0 < len({t.name for t in server.transfers if t.name.endswith(".tar")}) < 15
    assert all(path.exists() for path in mine)


def test_the_entries_of_a_live_loader_are_not_evicted(server, cache, size, start, tmp_path):
    shared = [f"data.cache={cache}", f"data.cache_size={size * 3 // 2}"]
    first = [f"data.train={server.url}/a", "data.val=[]", *shared]
    received(*first)
    loader = start(command("tarmill-loader", "serve", *first, "--bind", f"ipc://{tmp_path}/s"))
    loader.wait_to_say("serving")
    in_use = entries(cache)
    received(f"data.train={server.url}/b", *shared)
    assert set(in_use) <= set(entries(cache))
    loader.kill()
    received(f"data.train={server.url}/b", *shared)
    assert not set(in_use) <= set(entries(cache))


@pytest.mark.parametrize("extension", ["", ".gz"])
def test_processes_that_start_together_fetch_and_index_once(server, site, cache, start, extension):
    server.delay = 0.05
    recipe = [*TINY[1:3], f"data.train={server.url}/bare/{RANGE}{extension}", f"data.cache={cache}"]
    words = command("tarmill-loader", "bench", *recipe, "--samples", 48, "--threads", 1, "--json")
    jobs = [start(words) for _ in range(4)]
    assert [job.wait() for job in jobs] == [0] * 4
    probe = 4096 if extension else 16384
    whole = [t.name for t in server.transfers if t.length == (site / t.name).stat().st_size > probe]
    assert len(whole) == len(set(whole)) >= 10
    assert len({json.loads(job.output().splitlines()[-1])["checksum"] for job in jobs}) == 1


@pytest.mark.parametrize("names", ["a", f"bare/{RANGE}.gz"])
def test_kill_9_at_any_moment(server, cache, pixels, size, start, names):
    server.delay = 0.01
    recipe = [
        f"data.train={server.url}/{names}",
        f"data.cache={cache}",
        f"data.cache_size={size // 2}",
    ]
    for number in range(12):
        jobs = [start(command("tarmill-loader", "bench", *recipe, f"seed={n}")) for n in range(2)]
        time.sleep(0.03 * number)
        for job in jobs:
            job.kill()
    server.delay = 0
    assert received(*recipe) == pixels["a"]
    assert held(cache) <= size // 2
    assert len(list(cache.glob("claims-1/*.claims"))) <= 1


def test_shuffle_shards_fetches_each_once_through_a_small_cache(site, cache, size, tmp_path):
    shards = f"pipe:echo >>{tmp_path}/runs; cat {site}/a/{RANGE}"
    recipe = [f"data.train={shards}", f"data.index={site}/a", f"data.cache={cache}"]
    recipe += [f"data.cache_size={size // 2}", "batch.micro=5", "augment.train=[]"]
    words = ["tarmill-loader", "dump", *recipe, "--keys-only", "--out", tmp_path]
    assert "Set data.shuffle.shards=" in call(*words).stderr
    assert not (tmp_path / "runs").exists()

    rows = dump(tmp_path / "seen", *recipe, "data.shuffle.shards=2")
    assert len((tmp_path / "runs").read_text()) <= 21 + 3
    assert held(cache) <= size // 2
    shard_of = {row["key"]: row["shard"] for row in listing(site / "a")}
    assert sorted(row["key"] for row in rows) == sorted(shard_of)
    assert (
        max(len({shard_of[row["key"]] for row in rows[n : n + 12]}) for n in range(TRAIN_SAMPLES))
        <= 4
    )

    tiny = [
        "tarmill-loader",
        "bench",
        f"data.train={shards}",
        f"data.cache={cache}",
        "data.cache_size=9kB",
    ]
    assert "Raise data.cache_size" in refusal(*tiny)


def test_with_shuffle_shards_a_run_is_held_to_its_shards(site, train, tmp_path):
    """The same samples in the same order, but cut elsewhere."""
    members = {}
    for tar in sorted(site.glob("a/*train*.tar")):
        members |= members_of(tar)
    joined = write_tar(tmp_path / "joined.tar", members)
    train(f"data.train={site}/a", "data.shuffle.shards=4", "length=48")
    again = train.words(f"data.train={joined}", "data.shuffle.shards=4", "length=96")
    assert "cut into shards" in refusal(*again, status=2)


def test_a_mount_is_cached_on_request(site, cache, pixels):
    recipe = [f"data.train={site}/a", f"data.cache={cache}"]
    assert received(*recipe) == pixels["a"]
    assert not entries(cache, ".ranges")
    assert received(*recipe, "data.cache_mounts=true") == pixels["a"]
    assert len(entries(cache, ".ranges")) >= 21


def test_a_cache_that_cannot_be_written_costs_only_a_warning(server, pixels):
    for shards in ("a", f"bare/{RANGE}.gz"):
        assert (
            received(f"data.train={server.url}/{shards}", "data.cache=/dev/null/cache")
            == pixels["a"]
        )


def test_a_renewed_signature_or_another_last_modified_keeps_the_cache(server, cache, pixels):
    times = itertools.count(10**9)
    server.validators_for = lambda _: {
        "ETag": '"same"',
        "Last-Modified": formatdate(next(times), usegmt=True),
    }

    def bytes_fetched(query):
        name = f"data.train={server.url}/bare/{RANGE}?{query}"
        assert received(name, f"data.cache={cache}") == pixels["a"]
        return server.take_bytes_sent()

    signed = "versionId={}&X-Amz-Credential=me&X-Amz-Date={}&X-Amz-Signature={}".format
    assert bytes_fetched(signed(1, "monday", "abc")) > 0
    assert bytes_fetched(signed(1, "tuesday", "def")) == 0
    assert bytes_fetched(signed(2, "tuesday", "def")) > 0


def test_without_an_etag_another_last_modified_discards_the_cache(server, cache):
    for day in range(1, 3):
        server.validators_for = lambda _, d=day: {"Last-Modified": formatdate(d * 1e5, usegmt=True)}
        received(f"data.train={server.url}/a", f"data.cache={cache}")
        assert server.take_bytes_sent() > 0


def test_a_run_resumes_with_a_renewed_signature(server, train):
    for length, signature in [(48, "abc"), (96, "def")]:
        name = f"data.train={server.url}/a/{RANGE}?sv=1&sig={signature}"
        train(name, "data.shuffle.shards=4", f"length={length}")
    assert [event["samples"] for event in train.run.events("start")] == [0, 48]


def without_locks(cache, code=errno.ENOLCK):
    mount = FaultyMount(cache)
    mount.fail(code, "fcntl")
    return os.environ | mount.env


def checksums_of(jobs):
    assert [job.wait() for job in jobs] == [0] * len(jobs)
    assert not any("not all can be cached" in job.output() for job in jobs)
    return {json.loads(job.output().splitlines()[-1])["checksum"] for job in jobs}


def one_epoch(*recipe):
    words = [*TINY[1:3], *recipe, "--samples", TRAIN_SAMPLES, "--threads", 1, "--json"]
    return command("tarmill-loader", "bench", *words)


@pytest.mark.parametrize(
    ("code", "names"),
    [(errno.ENOLCK, f"bare/{RANGE}.gz"), (errno.ENOSYS, f"bare/{RANGE}"), (errno.EOPNOTSUPP, "a")],
)
def test_processes_share_a_cache_without_locks(server, cache, pixels, start, code, names):
    server.delay = 0.02
    recipe = [f"data.train={server.url}/{names}", f"data.cache={cache}"]
    env = without_locks(cache, code)
    assert checksums_of([start(one_epoch(*recipe), env) for _ in range(3)]) == {pixels["a"]}
    server.take_bytes_sent()
    assert received(*recipe, env=env) == pixels["a"]
    assert server.take_bytes_sent() == 0


def test_without_locks_a_process_still_fetches_each_shard_once(site, cache, pixels, tmp_path):
    shards = f"data.train=pipe:echo >>{tmp_path}/runs; cat {site}/a/{RANGE}"
    recipe = [shards, f"data.index={site}/a", f"data.cache={cache}"]
    assert received(*recipe, env=without_locks(cache)) == pixels["a"]
    assert len((tmp_path / "runs").read_text()) == 21


def test_without_locks_processes_share_a_small_cache(server, cache, pixels, size, start):
    recipe = [f"data.train={server.url}/bare/{RANGE}.gz", f"data.cache={cache}"]
    words, env = one_epoch(*recipe, f"data.cache_size={size // 4}"), without_locks(cache)
    assert checksums_of([start(words, env) for _ in range(2)]) == {pixels["a"]}


def test_without_locks_claims_last_until_they_are_stale(server, cache, size, start, tmp_path):
    env = without_locks(cache)
    shared = [f"data.cache={cache}", f"data.cache_size={size * 3 // 2}"]
    first = [f"data.train={server.url}/a", "data.val=[]", *shared]
    received(*first, env=env)
    loader = start(command("tarmill-loader", "serve", *first, "--bind", f"ipc://{tmp_path}/s"), env)
    loader.wait_to_say("serving")
    in_use = set(entries(cache))
    loader.kill()
    received(f"data.train={server.url}/b", *shared, env=env)
    assert in_use <= set(entries(cache))
    for claims in cache.glob("claims-1/*.claims"):
        os.utime(claims, (1, 1))
    received(f"data.train={server.url}/b", *shared, env=env)
    assert not in_use <= set(entries(cache))


@pytest.mark.parametrize("names", [f"bare/{RANGE}", f"bare/{RANGE}.gz"])
def test_the_cache_may_be_deleted_at_any_moment(server, cache, pixels, start, names):
    server.delay = 0.005
    words = one_epoch(f"data.train={server.url}/{names}", f"data.cache={cache}")
    jobs = [start(words) for _ in range(2)]
    while any(job.process.poll() is None for job in jobs):
        subprocess.run(["rm", "-rf", cache], stderr=subprocess.DEVNULL)
    assert checksums_of(jobs) == {pixels["a"]}


def test_a_deleted_cache_is_filled_and_claimed_again(server, cache, size, start):
    shared = [f"data.cache={cache}", f"data.cache_size={size * 3 // 2}"]
    recipe = [*TINY[1:3], f"data.train={server.url}/a", *shared, "--threads", 1]
    start(command("tarmill-loader", "bench", *recipe, "--samples", 10**9))
    wait_for(lambda: held(cache) >= size, "full cache")
    cache.rename(cache.with_name("deleted"))
    wait_for(lambda: held(cache) >= size and any(cache.glob("claims-1/*.claims")), "new cache")
    in_use = set(entries(cache))
    received(f"data.train={server.url}/b", *shared)
    assert in_use <= set(entries(cache))
    assert held(cache) <= size * 3 // 2
