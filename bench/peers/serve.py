"""Runs one loader for the benchmarks: `python -m bench.peers.serve MODULE TASK`.

TASK is a `Task` of bench/loader_contest.py, as JSON. The module's `batches` yields images, or
a dict of outputs. For each count on standard input this takes that many batches, and prints "done".
"""

import importlib
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np


def receive(outputs: dict[str, Any], shapes: dict[str, list[int]], batch_size: int) -> None:
    """Checks that a batch is what the task asks for, and touches each page of its pixels."""
    assert outputs.keys() == shapes.keys()
    for name, output in outputs.items():
        if shapes[name]:
            # Loaders differ in the order of their axes.
            assert sorted(output.shape) == sorted([batch_size, *shapes[name]]), (name, output.shape)
            np.asarray(output).ravel("K")[:: 4096 // output.itemsize].sum()
        else:
            assert [type(text) for text in output] == [str] * batch_size


def main(module: str, task: dict[str, Any]) -> None:
    batches = importlib.import_module(f"bench.peers.{module}").batches(
        [Path(tar) for tar in task["tars"]], batch_size=task["batch_size"], **task["settings"]
    )
    for line in sys.stdin:
        for _ in range(int(line)):
            batch = next(batches)
            receive(
                batch if isinstance(batch, dict) else {"image": batch},
                task["shapes"],
                task["batch_size"],
            )
        print("done", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], json.loads(sys.argv[2]))
