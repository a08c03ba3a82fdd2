"""A TCP relay on loopback, which can stall or cut what passes through it."""

import contextlib
import socket
import threading


class Relay:
    """Once the bytes `stalls_at` come by, all traffic stands still. Those of `cuts_once_at` end
    their connection."""

    def __init__(self, port):
        self.stalls_at = None
        self.cuts_once_at = None
        self._flowing = threading.Event()
        self._flowing.set()
        self._target = ("127.0.0.1", port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.endpoint = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.flow()

    @property
    def is_stalled(self):
        return not self._flowing.is_set()

    def flow(self):
        self.stalls_at = None
        self._flowing.set()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client):
        with client, socket.create_connection(self._target) as server:
            answers = threading.Thread(target=self._copy, args=(server, client), daemon=True)
            answers.start()
            self._copy(client, server)
            answers.join()

    def _copy(self, source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 20):
                if self.cuts_once_at and self.cuts_once_at in data:
                    self.cuts_once_at = None
                    break
                if self.stalls_at and self.stalls_at in data:
                    self._flowing.clear()
                self._flowing.wait()
                sink.sendall(data)
        for end in (source, sink):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
