"""nginx with a delay before every answer. A Python server would cost more CPU than the loader."""

import contextlib
import socket
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tools.jobs import Job, free_port, is_listening, wait_for

# nginx cannot sleep, so each request first waits for an upstream that never answers.
CONF = """
user root root; daemon off; master_process off; pid {work}/nginx.pid; error_log stderr crit;
worker_rlimit_nofile 8192;
events {{ worker_connections 4096; }}
http {{
  log_format sizes '$uri $body_bytes_sent';
  access_log {work}/sizes.log sizes;
  client_body_temp_path {work}; proxy_temp_path {work}; fastcgi_temp_path {work};
  uwsgi_temp_path {work}; scgi_temp_path {work};
  sendfile on; keepalive_requests 1000000;
  server {{
    listen 127.0.0.1:{port} backlog=4096;
    location / {{ root {root}; auth_request /wait; }}
    location = /wait {{
      internal;
      proxy_pass http://127.0.0.1:{silent_port};
      proxy_connect_timeout {milliseconds}ms; proxy_read_timeout {milliseconds}ms;
      error_page 504 = @waited;
    }}
    location @waited {{ return 204; }}
  }}
}}
"""


@dataclass
class SlowServer:
    url: str
    log: Path

    def take_bytes_sent(self) -> int:
        """The bytes of shards and indexes that were sent since the last call."""
        rows = [line.split() for line in self.log.read_text().splitlines()]
        self.log.write_text("")
        return sum(int(size) for name, size in rows if name.endswith((".tar", ".idx")))


@contextlib.contextmanager
def slow_nginx(root: Path, seconds: float) -> Iterator[SlowServer]:
    port = free_port()
    with (
        socket.create_server(("127.0.0.1", 0), backlog=0) as silent,
        tempfile.TemporaryDirectory() as name,
    ):
        work = Path(name)
        values = {"root": root, "work": work, "port": port, "silent_port": silent.getsockname()[1]}
        # Add a millisecond, since nginx's timers may fire up to a millisecond early.
        conf = CONF.format(milliseconds=round(seconds * 1000) + 1, **values)
        (work / "nginx.conf").write_text(conf)
        with Job(["nginx", "-e", "stderr", "-c", str(work / "nginx.conf")], work / "nginx.log"):
            wait_for(lambda: is_listening(port), "nginx")
            server = SlowServer(f"http://127.0.0.1:{port}", work / "sizes.log")
            for _ in range(10):
                start = time.monotonic()
                urllib.request.urlopen(f"{server.url}/_info.json").close()
                if time.monotonic() - start < seconds:
                    raise RuntimeError("nginx answers too soon")
            yield server
