"""A rank that saves what its tarmill.Loader yields in one loop. test_client.py starts these."""

import itertools
import json
import sys
from pathlib import Path

import torch
import torch.distributed as dist

import tarmill

work, rank, ranks = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
tasks = json.loads((work / "tasks.json").read_text())
loaders = {name: tarmill.Loader(**task["arguments"]) for name, task in tasks.items()}
dist.init_process_group("gloo", f"file://{work}/store", rank=rank, world_size=ranks)
results = {}
for name, loader in loaders.items():
    batches = list(itertools.islice(loader, tasks[name]["steps"]))
    results[name] = {"batches": batches, "len": len(loader), "state": loader.state_dict()}
torch.save(results, work / f"{rank}.pt")
dist.destroy_process_group()
