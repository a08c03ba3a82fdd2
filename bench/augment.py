"""Images per CPU-second with RandAugment and erasing, beside torchvision on Pillow."""

import contextlib
import sys
import tempfile
from pathlib import Path

from bench.common_parts import Verdicts, imagenet_copies, output_of, rounds_asked_for
from bench.loader_contest import Contest, Script, Task, own_rate, start
from tools.jobs import command

PEER = "torchvision on Pillow"
STAGES = (
    "augment.train=[{random_resized_crop: {size: 224}}, flip,"
    " {rand_augment: {interpolation: bilinear}}, {random_erasing: {p: 0.25}}]"
)


def main() -> int:
    rounds = rounds_asked_for(__doc__, 5)
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        work = Path(folder)
        image_folder = imagenet_copies(work, 1)
        output_of(command("shardtool", "pack", image_folder, work / "plain", "--no-seek-tables"))
        output_of(command("shardtool", "pack", image_folder, work / "packed"))
        ours = {
            "without seek tables": own_rate(work / "plain", 24, STAGES),
            "with seek tables": own_rate(work / "packed", 24, STAGES),
        }
        peer = start(PEER, Script("pillow_policy"), Task.of_crops(work / "plain", 224), 4, stack)
        if peer is None:
            return 1
        contest = Contest({PEER: peer, **ours}, rounds)
    verdicts = Verdicts()
    for name, rate in contest.median.items():
        verdicts.tell(f"{name}: images per CPU-second", rate)
    for name in ours:
        verdicts.at_least(f"{name}, against {PEER}", contest.ratio(name, PEER), 4)
    return verdicts.status()


if __name__ == "__main__":
    sys.exit(main())
