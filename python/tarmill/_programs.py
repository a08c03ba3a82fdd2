"""The programs that the package carries. The wheel's commands of their names start here."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

FOLDER = Path(__file__).parent / "bin"


def _become(program: str) -> NoReturn:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and that is inherited.
    os.execv(FOLDER / program, [program, *sys.argv[1:]])


def loader() -> NoReturn:
    _become("tarmill-loader")


def shardtool() -> NoReturn:
    _become("shardtool")
