import random
import shutil
import signal
import struct
from pathlib import Path

import numpy as np
import pytest
from faulty_server import ShardServer
from harness import FIXTURES, call, received
from PIL import Image

from tools.jobs import command, is_running, wait_for


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Large enough for tables, in folders packed with them and without."""
    work = tmp_path_factory.mktemp("photos")
    dice = np.random.default_rng(0)
    for number in range(24):
        path = work / f"source/{number % 2}/{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        noise = Image.fromarray(dice.integers(0, 256, (70, 90, 3), np.uint8))
        options = {"subsampling": number % 3, "progressive": number % 7 == 0, "quality": 95}
        noise.resize((200 + number, 180)).save(path, restart_marker_rows=number % 5 // 4, **options)
    call("shardtool", "pack", work / "source", work / "with", "--val-share", 0)
    call(
        "shardtool", "pack", work / "source", work / "without", "--val-share", 0, "--no-seek-tables"
    )
    return work


def index_in(folder):
    return next(folder.glob("*.idx"))


def test_tables_change_no_byte_of_a_shard_or_a_batch(photos, tmp_path):
    tar = next((photos / "with").glob("*.tar"))
    assert tar.read_bytes() == (photos / "without" / tar.name).read_bytes()
    added = index_in(photos / "with").stat().st_size - index_in(photos / "without").stat().st_size
    assert 0.01 < added / tar.stat().st_size < 0.035
    call("shardtool", "index", photos / "without", "--out", tmp_path)
    assert index_in(tmp_path).read_bytes() == index_in(photos / "with").read_bytes()

    expected = received(f"data.train={photos}/without")
    assert received(f"data.train={photos}/with") == expected
    with ShardServer(photos) as server:
        remote = [f"data.train={server.url}/with/", "data.cache=none", "data.shuffle.run=4"]
        assert received(*remote) == received(f"data.train={photos}/without", remote[-1])
        assert len([t for t in server.transfers if t.name.endswith(".idx")]) > 10


def test_on_real_images_too(imagenet, tmp_path):
    for tar in imagenet.glob("*.tar"):
        (tmp_path / tar.name).symlink_to(tar)
    recipe = ["augment.train=[{random_resized_crop: {size: 224}}, flip]"]
    assert received(f"data.train={imagenet}", *recipe, samples=1000) == received(
        f"data.train={tmp_path}", *recipe, samples=1000
    )


def test_progressive_files_are_rewritten_on_request_with_the_same_pixels(photos, tmp_path):
    advice = "4 of 24 images that were read are progressive JPEGs"
    assert advice in call("shardtool", "info", photos / "with").stderr
    bench = ["tarmill-loader", "bench", "--samples", 512]
    assert "reshard --baseline" in call(*bench, f"data.train={photos}/with").stderr

    plain, rewritten = tmp_path / "plain", tmp_path / "rewritten"
    call("shardtool", "reshard", photos / "without", plain)
    said = call("shardtool", "reshard", photos / "without", rewritten, "--baseline").stderr
    assert "rewrote 4 progressive JPEGs" in said
    packed = tmp_path / "packed"
    call("shardtool", "pack", photos / "source", packed, "--val-share", 0, "--baseline")
    for folder, original in [(rewritten, plain), (packed, photos / "with")]:
        assert received(f"data.train={folder}") == received(f"data.train={original}")
        assert index_in(folder).stat().st_size > index_in(original).stat().st_size
        assert "progressive" not in call("shardtool", "info", folder).stderr
        assert "progressive" not in call(*bench, f"data.train={folder}").stderr


def test_a_damaged_table_is_passed_over_and_named_by_verify(photos, tmp_path):
    index = index_in(shutil.copytree(photos / "with", tmp_path / "copy"))
    data, dice = bytearray(index.read_bytes()), random.Random(0)
    for _ in range(200):
        data[dice.randrange(len(data) // 2, len(data))] ^= 1 << dice.randrange(8)
    index.write_bytes(data)
    assert received(f"data.train={index.parent}") == received(f"data.train={photos}/without")
    assert "a seek table is damaged" in call("shardtool", "verify", index.parent, status=1).stdout


def test_a_loader_outlives_the_rewriting_of_its_index(photos, start, tmp_path):
    copy = shutil.copytree(photos / "with", tmp_path / "copy")
    endpoint = f"ipc://{tmp_path}/socket"
    loader = start(command("tarmill-loader", "serve", f"data.train={copy}", "--bind", endpoint))
    loader.wait_to_say("serving")
    index_in(copy).write_bytes(b"")
    assert received("--loaders", endpoint) == received(f"data.train={photos}/without")
    assert "going on without some seek tables" in loader.output()


def shared_mappings(pid):
    return Path(f"/proc/{pid}/maps").read_text().count("tarmill-pixels")


def test_shared_memory_goes_with_a_killed_client(photos, start, tmp_path):
    before = set(Path("/dev/shm").glob("*tarmill*"))
    endpoint = f"ipc://{tmp_path}/socket"
    loader = start(
        command("tarmill-loader", "serve", f"data.train={photos}/with", "--bind", endpoint)
    )
    client = start(command("tarmill-loader", "bench", "--loaders", endpoint, "--samples", 10**9))
    wait_for(lambda: shared_mappings(loader.pid), "shared memory")
    client.signal_all(signal.SIGKILL)
    wait_for(lambda: not shared_mappings(loader.pid), "release")
    assert is_running(loader.pid)
    assert set(Path("/dev/shm").glob("*tarmill*")) == before


def sections_of(index):
    data = index.read_bytes()
    table = struct.iter_unpack("<4sQQQ", data[36 : 36 + 28 * data[32]])
    return {tag: data[offset : offset + size] for tag, offset, size, _ in table}


def test_stored_tables_of_version_1_give_the_same_batches_as_ever(tmp_path):
    stored = shutil.copytree(FIXTURES / "format-1/seek-tables", tmp_path / "stored")
    assert received(f"data.train={stored}", "data.shuffle.shards=2") == "5af7bfb4849b7c3c"
    call("shardtool", "verify", stored)
    call("shardtool", "index", stored, "--out", tmp_path)
    for index in stored.glob("*.idx"):
        assert b"SEEK" in index.read_bytes()
        assert sections_of(tmp_path / index.name).items() >= sections_of(index).items()
