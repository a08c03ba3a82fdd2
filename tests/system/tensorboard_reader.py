"""Prints the scalars that TensorBoard sees in a folder, each time that it is given a line."""

import json
import sys

from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray

follower = EventAccumulator(sys.argv[1], size_guidance={"tensors": 0})
for _ in sys.stdin:
    follower.Reload()
    scalars = {
        tag: [(e.step, e.wall_time, float(make_ndarray(e.tensor_proto))) for e in events]
        for tag in follower.Tags()["tensors"]
        if (events := follower.Tensors(tag))
    }
    print(json.dumps(scalars), flush=True)
