"""A stand-in for the Hugging Face Hub on loopback, with a store of large files on another port."""

import contextlib
import hashlib
import json
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, quote, unquote, urlsplit

REPOSITORY = "me/shapes"
COMMIT = "c0ffee" * 6 + "c0de"
PAGE = 4  # Entries in one page of a listing.

type Answer = tuple[int, dict[str, str], bytes]


def refusal(status: int, code: str) -> Answer:
    return status, {"X-Error-Code": code}, b"refused"


def ids_of(path: Path) -> tuple[str, str]:
    """A file's names in Git and in LFS."""
    data = path.read_bytes()
    return hashlib.sha1(data).hexdigest(), hashlib.sha256(data).hexdigest()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "_Server"

    def log_message(self, *_: object) -> None:
        pass

    def handle(self) -> None:
        with contextlib.suppress(OSError):  # Clients hang up on what they no longer want.
            super().handle()

    def do_HEAD(self) -> None:
        self.do_GET()

    def do_GET(self) -> None:
        with self.server.lock:
            status, headers, body = self.server.answer(self.path, self.headers["Authorization"])
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        if asked and status == 200:
            first, last = int(asked[1]), min(int(asked[2]), len(body) - 1)
            headers["Content-Range"] = f"bytes {first}-{last}/{len(body)}"
            status, body = 206, body[first : last + 1]
        self.send_response_only(status)
        for name, value in {"Content-Length": str(len(body)), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)


class _Server(ThreadingHTTPServer):
    request_queue_size = 2048

    def __init__(self, answer: Callable[[str, str | None], Answer]):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.lock = threading.Lock()


@contextlib.contextmanager
def serving(answer: Callable[[str, str | None], Answer]) -> Iterator[str]:
    """Yields the URL of a server that calls `answer` with each target and its Authorization."""
    with _Server(answer) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Hub:
    """Serves `root` as one dataset or model. Its large files are redirected to signed addresses."""

    def __init__(self, root: Path):
        self.revisions = {"main": root, COMMIT: root}
        self.repository = f"datasets/{REPOSITORY}"
        self.large_suffixes = {".tar", ".safetensors"}
        self.token: str | None = None  # If set, the dataset is gated.
        self.signature = "sesame-0"  # Addresses with any other have expired.
        # May answer for the Hub, or act before the store does.
        self.before_hub: Callable[[str], Answer | None] = lambda _: None
        self.before_store: Callable[[str], Answer | None] = lambda _: None
        self.resolves: Counter[str] = Counter()  # By path, absent files included.
        self.pages = 0
        self.hub_logins: set[str | None] = set()
        self.store_logins: set[str | None] = set()
        self.url = self.store_url = ""
        self._stored: dict[str, bytes] = {}

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        with serving(self._answer) as self.url, serving(self._store) as self.store_url:
            yield

    def _answer(self, target: str, login: str | None) -> Answer:
        self.hub_logins.add(login)
        if answer := self.before_hub(target):
            return answer
        url = urlsplit(target)
        form = r"/(?:api/)?(?:models/)?((?:datasets/)?[^/]+/[^/]+)/(tree|resolve)/([^/]+)/?(.*)"
        if not (parts := re.fullmatch(form, url.path)):
            return 404, {}, b""
        repository, route, revision, path = map(unquote, parts.groups())
        if repository != self.repository:
            return refusal(401, "RepoNotFound")
        if revision not in self.revisions:
            return refusal(404, "RevisionNotFound")
        if route == "tree":
            first = int(parse_qs(url.query).get("cursor", ["0"])[0])
            return self._list(self.revisions[revision], path, first, url.path)
        self.resolves[path] += 1
        if self.token and login != f"Bearer {self.token}":
            return refusal(401, "GatedRepo")
        return self._resolve(self.revisions[revision] / path)

    def _list(self, root: Path, folder: str, first: int, target: str) -> Answer:
        self.pages += 1
        if not (root / folder).is_dir():
            return refusal(404, "EntryNotFound")
        paths = sorted((root / folder).iterdir())
        entries = []
        for path in paths[first : first + PAGE]:
            entry: dict[str, object] = {"path": str(path.relative_to(root))}
            if path.is_dir():
                entry |= {"type": "directory", "oid": COMMIT, "size": 0}
            else:
                (git_id, lfs_id), size = ids_of(path), path.stat().st_size
                entry |= {"type": "file", "oid": git_id, "size": size}
                if path.suffix in self.large_suffixes:
                    entry["lfs"] = {"oid": lfs_id, "size": size, "pointerSize": 130}
            entries.append(entry)
        link = {"Link": f'<{self.url}{target}?cursor={first + PAGE}>; rel="next"'}
        return 200, link if first + PAGE < len(paths) else {}, json.dumps(entries).encode()

    def _resolve(self, path: Path) -> Answer:
        if not path.is_file():
            return refusal(404, "EntryNotFound")
        git_id, lfs_id = ids_of(path)
        headers = {"X-Repo-Commit": COMMIT}
        if path.suffix not in self.large_suffixes:
            return 200, headers | {"ETag": f'"{git_id}"'}, path.read_bytes()
        self._stored[lfs_id] = path.read_bytes()
        headers |= {
            "Location": f"{self.store_url}/{lfs_id}?Signature={quote(self.signature)}",
            "X-Linked-ETag": f'"{lfs_id}"',
            "X-Linked-Size": str(path.stat().st_size),
        }
        return 302, headers, b"Found"

    def _store(self, target: str, login: str | None) -> Answer:
        self.store_logins.add(login)
        if answer := self.before_store(target):
            return answer
        url = urlsplit(target)
        if parse_qs(url.query).get("Signature") != [self.signature]:
            return 403, {}, b"Request has expired"
        return 200, {"ETag": '"of-the-store"'}, self._stored[url.path[1:]]
