"""Starts and watches the built programs, for the system tests and the benchmarks."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import tarfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

ROOT = Path(__file__).resolve().parent.parent
BIN = Path(os.environ.get("TARMILL_BIN", ROOT / "build" / "bin")).absolute()
_STARTED_IN = Path.cwd()  # Saved, since tests change the working directory.
# No test or benchmark may ask a cloud machine's metadata service for its credentials.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

type Event = dict[str, Any]


def command(program: str, *arguments: object) -> list[str]:
    return [str(BIN / program), *map(str, arguments)]


def unpack_data(archive: str, into: Path) -> None:
    """Unpacks one of the archives of real images that docs/building.md describes."""
    folder = os.environ.get("TARMILL_DATA")
    if not folder or not (_STARTED_IN / folder / archive).exists():
        raise SystemExit(f"Set TARMILL_DATA to a folder that holds {archive}: see docs/building.md")
    with tarfile.open(_STARTED_IN / folder / archive) as tar:
        tar.extractall(into, filter="data")


def free_port() -> int:
    """Returns a free port below the ephemeral range, where no outgoing connection can take it."""
    while True:
        port = 10000 + int.from_bytes(os.urandom(2)) % 10000
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for[T](
    find: Callable[[], T | None], what: str, seconds: float = 90, pause: float = 0.01
) -> T:
    deadline = time.monotonic() + seconds
    while not (found := find()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"no {what} within {seconds} s")
        time.sleep(pause)
    return found


def is_running(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] not in "ZX"
    except OSError:
        return False


def children_of(pid: int) -> list[int]:
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == pid:
                found.append(int(stat.parent.name))
    return sorted(found)


class Job:
    """A program in the background, in a process group of its own, with its output in a file."""

    def __init__(self, words: Sequence[str], log: Path, env: Mapping[str, object] | None = None):
        self.log = log
        variables = os.environ | {name: str(value) for name, value in (env or {}).items()}
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                words, stdout=output, stderr=output, env=variables, process_group=0
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    @property
    def pid(self) -> int:
        return self.process.pid

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def wait(self, seconds: float = 120) -> int:
        return self.process.wait(seconds)

    def wait_to_say(self, words: str) -> None:
        wait_for(lambda: words in self.output(), f"'{words}' in {self.log}")

    def children(self, word: str) -> list[int]:
        """Returns the ids of the children whose first argument is `word`: `rank` or `serve`."""
        found = []
        for pid in children_of(self.pid):
            with contextlib.suppress(OSError):
                if Path(f"/proc/{pid}/cmdline").read_text().split("\0")[1:2] == [word]:
                    found.append(pid)
        return found

    def signal_all(self, number: int) -> None:
        if self.process.poll() is None:
            os.killpg(self.pid, number)

    def kill(self) -> None:
        self.signal_all(signal.SIGKILL)
        self.process.wait()


def without_voided(events: Iterable[Event]) -> list[Event]:
    """Drops the events that a later `start` undid by resuming from fewer samples seen."""
    kept: list[Event] = []
    for event in events:
        if event["event"] == "start":
            kept = [earlier for earlier in kept if earlier["samples"] <= event["samples"]]
        kept.append(event)
    return kept


class Run:
    """A run folder, followed as it grows."""

    def __init__(self, folder: Path):
        self.folder = folder
        self._events: list[Event] = []
        self._offset = 0

    def events(self, kind: str | None = None) -> list[Event]:
        with (
            contextlib.suppress(FileNotFoundError),
            (self.folder / "events.jsonl").open("rb") as log,
        ):
            log.seek(self._offset)
            for line in log:
                if not line.endswith(b"\n"):
                    break
                self._offset += len(line)
                with contextlib.suppress(ValueError):  # A torn line.
                    self._events.append(json.loads(line))
        return [event for event in self._events if kind in (None, event["event"])]

    def wait_for(self, kind: str, test: Callable[[Event], bool] = bool, after: int = 0) -> Event:
        """Waits for an event of `kind` that passes `test`, skipping the first `after` events."""

        def find() -> Event | None:
            return next((e for e in self.events()[after:] if e["event"] == kind and test(e)), None)

        return wait_for(find, f"such {kind} event in {self.folder}")

    def wait_for_ranks(self, count: int, without: Iterable[int] = ()) -> list[int]:
        """Waits for `count` ranks, none in `without`. Returns their process ids, leader first."""
        gone = set(without)

        def find() -> list[int] | None:
            pids = self.ranks()
            return pids if len(pids) == count and gone.isdisjoint(pids) else None

        return wait_for(find, f"generation of {count} in {self.folder}")

    def wait_for_progress(self) -> Event:
        return self.wait_for("report", after=len(self.events()))

    def ranks(self) -> list[int]:
        members = self.events("members")
        return [rank["pid"] for rank in members[-1]["ranks"]] if members else []

    def checkpoints(self) -> list[int]:
        return sorted(int(path.stem) for path in self.folder.glob("checkpoints/*.safetensors"))

    def checkpoint(self, samples: int) -> Path:
        return self.folder / "checkpoints" / f"{samples:012}.safetensors"

    def weights_hash(self) -> str:
        return str(self.events("finish")[-1]["weights_hash"])
