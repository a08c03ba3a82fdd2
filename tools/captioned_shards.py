"""Makes shards of images and captions with img2dataset, for the tests and the benchmarks."""

import functools
import http.server
import json
import os
import subprocess
import tempfile
import threading
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from tools.jobs import ROOT

PREFIX = ROOT / ".deps/img2dataset"  # `tools/extra.sh img2dataset` installs it.
# Unless it is told not to, albumentations asks its registry for a newer version on import.
OFFLINE = {"NO_ALBUMENTATIONS_UPDATE": "1", "WANDB_MODE": "disabled", "no_proxy": "127.0.0.1"}


class _QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def is_installed() -> bool:
    return (PREFIX / ".complete").exists()


def download(images: Path, captions: Iterable[tuple[str, str]], out: Path, **options: int) -> Path:
    """Serves the folder `images` on loopback, has img2dataset fetch from it, and returns `out`.

    `captions` has a path inside `images` and a caption for each sample. `options` are
    img2dataset's flags.
    """
    handler = functools.partial(_QuietHandler, directory=str(images))
    with (
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server,
        tempfile.NamedTemporaryFile("w", suffix=".jsonl") as table,
    ):
        for name, caption in captions:
            url = f"http://127.0.0.1:{server.server_port}/{quote(name)}"
            print(json.dumps({"url": url, "caption": caption}), file=table, flush=True)
        flags = {
            "input_format": "jsonl",
            "caption_col": "caption",
            "output_format": "webdataset",
            "output_folder": out,
            "thread_count": 2,
            **options,
        }
        words = [PREFIX / "bin/python", "-I", PREFIX / "bin/img2dataset", table.name]
        threading.Thread(target=server.serve_forever).start()
        try:
            result = subprocess.run(
                [*map(str, words), *(f"--{name}={value}" for name, value in flags.items())],
                env=os.environ | OFFLINE,
                capture_output=True,
                text=True,
                timeout=300,
            )
        finally:
            server.shutdown()
    if result.returncode != 0:
        raise RuntimeError(f"img2dataset failed: {result.stderr[-2000:]}")
    return out
