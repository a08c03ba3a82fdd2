"""The rates that the busiest thread of a loader or a client would allow on a large machine."""

import statistics
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from bench.common_parts import Verdicts, client_report, output_of, packed_imagenet
from tools.jobs import Job, command, free_port

SAMPLES = 8 * 2048  # For all the clients together.


def reports_of(endpoint: str, clients: int, *options: object) -> list[Any]:
    def report(seed: int) -> Any:
        return client_report([endpoint], f"seed={seed}", "--samples", SAMPLES // clients, *options)

    with ThreadPoolExecutor(clients) as pool:
        return list(pool.map(report, range(clients)))


def on_ceilings(work: Path, rounds: int, verdicts: Verdicts) -> None:
    shards, keys = packed_imagenet(work), ["--keys", work / "keys"]
    output_of(command("tarmill-loader", "keygen", work / "keys"))
    cases = [
        ("8 clients, shared memory", 8, [], [], 100_000),
        ("8 clients, TCP with keys", 8, keys, [*keys, "--no-shared-memory"], 25_000),
        ("1 client, TCP with keys", 1, keys, [*keys, "--no-shared-memory"], 10_000),
    ]
    for title, clients, serving, receiving, target in cases:
        endpoint = f"tcp://127.0.0.1:{free_port()}"
        serve = command(
            "tarmill-loader", "serve", f"data.train={shards}", "--bind", endpoint, *serving
        )
        with Job(serve, work / f"{target}.log") as loader:
            loader.wait_to_say("serving at")
            reports = [r for _ in range(rounds) for r in reports_of(endpoint, clients, *receiving)]
        for side in ("loader", "client"):
            ceilings = [report[f"{side}_ceiling"] for report in reports]
            rate = statistics.median(ceiling["samples_per_second"] for ceiling in ceilings)
            thread = statistics.mode(
                ceiling["thread"].rstrip("/0123456789") for ceiling in ceilings
            )
            what = f"{title}: the {side}'s ceiling, by {thread}"
            if side == "loader" or clients == 1:
                verdicts.at_least(what, rate, target)
            else:
                verdicts.tell(what, rate)
