"""Runs the script that its first argument names, seeded, and fails if it leaves Gloo's threads.

Such threads hang or abort an exit only now and then, but they can be seen every time.
"""

import contextlib
import runpy
import sys
from pathlib import Path

import numpy
import torch
import torch.distributed as dist

from tools.jobs import wait_for


def gloo_has_ended():
    with contextlib.suppress(OSError):  # A thread has ended since the listing.
        return not any(
            "gloo" in name.read_text() for name in Path("/proc/self/task").glob("*/comm")
        )


def destroy_and_check(destroy=dist.destroy_process_group):
    assert not gloo_has_ended()
    destroy()
    wait_for(gloo_has_ended, "end of Gloo's threads, so something still holds the group,", 5)


torch.manual_seed(0)
numpy.random.seed(0)  # For timm's Mixup.
dist.destroy_process_group = destroy_and_check
runpy.run_path(sys.argv.pop(1), run_name="__main__")
assert not dist.is_initialized(), "the script left its process group running"
