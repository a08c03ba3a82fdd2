"""A web server on loopback that is as slow or as faulty as a test asks."""

import contextlib
import re
import socket
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Literal, Self
from urllib.parse import unquote, urlsplit

type Fault = Literal["busy", "cut", "stall"] | None


@dataclass
class Transfer:
    name: str
    start: int
    length: int
    fault: Fault = None

    @property
    def sent(self) -> int:
        return {None: self.length, "busy": 0}.get(self.fault, self.length // 2)


class ShardHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "ShardServer"

    def log_message(self, *_: object) -> None:
        pass

    def handle(self) -> None:
        self.server.connections.append(self.connection)
        with contextlib.suppress(OSError):  # Clients hang up on what they no longer want.
            super().handle()

    def do_HEAD(self) -> None:
        self.do_GET()

    def do_GET(self) -> None:
        time.sleep(self.server.delay)
        name = unquote(urlsplit(self.path).path).lstrip("/")
        self.server.requested.append(name)
        path = self.server.root / name
        if ".." in Path(name).parts or not path.is_file():
            return self.reply(404, 0)
        status = path.stat()
        headers = self.server.validators_for(path)
        transfer = Transfer(name, 0, status.st_size)
        if asked := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
            first, last = int(asked[1]), min(int(asked[2]), status.st_size - 1)
            transfer = Transfer(name, first, last - first + 1)
            headers["Content-Range"] = f"bytes {first}-{last}/{status.st_size}"
        if self.command == "HEAD":
            return self.reply(200, status.st_size, **headers)

        transfer.fault = self.server.fault_for(transfer)
        self.server.transfers.append(transfer)
        if transfer.fault == "busy":
            return self.reply(503, 0)
        self.reply(206 if asked else 200, transfer.length, **headers)
        if transfer.sent:
            with path.open("rb") as file:
                self.connection.sendfile(file, transfer.start, transfer.sent)
        if transfer.fault == "stall":
            self.connection.recv(1)  # Until the client gives up.
        if transfer.fault:
            self.close_connection = True

    def reply(self, status: int, length: int, **headers: str) -> None:
        self.send_response_only(status)
        for name, value in {"Content-Length": str(length), **headers}.items():
            self.send_header(name, value)
        self.end_headers()


class ShardServer(ThreadingHTTPServer):
    """Serves the files of `root` while it is entered, after `delay` seconds for each request."""

    request_queue_size = 2048

    def __init__(self, root: Path, delay: float = 0):
        super().__init__(("127.0.0.1", 0), ShardHandler)
        self.root = root
        self.delay = delay
        self.fault_for: Callable[[Transfer], Fault] = lambda _: None
        self.validators_for: Callable[[Path], dict[str, str]] = lambda path: {
            "ETag": f'"{path.stat().st_mtime_ns}"'
        }
        self.requested: list[str] = []  # The file name of each request, HEAD included.
        self.transfers: list[Transfer] = []
        self.connections: list[socket.socket] = []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def take_bytes_sent(self) -> int:
        """The bytes of shards and indexes that were sent since the last call."""
        done, self.transfers = self.transfers, []
        return sum(transfer.sent for transfer in done if not transfer.name.endswith(".json"))
