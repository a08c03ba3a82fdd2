"""What `tarmill-loader bench` says of a loader and its client."""

import json
import re
from pathlib import Path

from harness import call, received

from tools.jobs import command, free_port, wait_for


def test_it_says_where_the_time_goes_and_what_the_busiest_thread_allows(shards):
    words = ["tarmill-loader", "bench", f"data.train={shards}", "--samples", 512, "--rate", 500]
    stages = "augment.train=[{resize: {size: [99, 99]}}, {random_crop: {size: 90}}]"
    result = json.loads(call(*words, stages, "--json").stdout)
    parts = result["microseconds_per_sample"]
    assert list(parts) == ["read", "decode", "resize", "augment", "send"]
    assert all(parts[name] > 0 for name in ("read", "decode", "resize", "augment"))
    assert result["cores_for_rate"] > 0
    assert result["loader_ceiling"]["thread"] != "decode"
    assert all(result[f"{side}_ceiling"]["samples_per_second"] > 0 for side in ("loader", "client"))
    said = call(*words).stdout
    assert "500 samples a second would take" in said
    assert re.search(r"a loader could pass \d+ a second: its thread '.+' takes", said)


def connections_to(port):
    established = f" 0100007F:{port:04X} 01 "
    return Path("/proc/net/tcp").read_text().count(established)


def test_with_keys_a_client_spreads_the_same_batches_over_four_connections(shards, start, tmp_path):
    call("tarmill-loader", "keygen", tmp_path / "keys")
    port, keys = free_port(), ["--keys", tmp_path / "keys"]
    endpoint = f"tcp://127.0.0.1:{port}"
    loader = start(
        command("tarmill-loader", "serve", f"data.train={shards}", "--bind", endpoint, *keys)
    )
    loader.wait_to_say("serving at")
    remote = ["--loaders", endpoint, *keys, "--no-shared-memory"]
    assert received(*remote, samples=4000) == received(f"data.train={shards}", samples=4000)

    start(command("tarmill-loader", "bench", *remote, "--samples", 10**9))
    wait_for(lambda: connections_to(port) == 4 + 1, "four connections for batches, one for pings")
