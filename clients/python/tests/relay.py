"""A relay in front of a server, which stops in the middle of a result."""

import socket
import threading
from contextlib import contextmanager, suppress
from math import inf
from urllib.parse import urlsplit


def pump(source, sink, limit=inf, then=None):
    with source, suppress(OSError):
        try:
            while data := source.recv(1 << 16):
                if limit > 0:
                    sink.sendall(data)
                    if (limit := limit - len(data)) <= 0:
                        then()
        finally:
            sink.shutdown(socket.SHUT_RDWR)


@contextmanager
def relay(address, limit, then):
    """Yields a HOST:PORT that leads to the server.

    A connection that has brought `limit` bytes from it calls `then`, and falls silent until
    either end closes it.
    """
    target = urlsplit(address)

    def accept():
        with suppress(OSError):
            while True:
                client, _ = listener.accept()
                try:
                    server = socket.create_connection((target.hostname, target.port))
                except OSError:
                    client.close()
                    continue
                for ends in (client, server), (server, client, limit, then):
                    threading.Thread(target=pump, args=ends, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield f"127.0.0.1:{listener.getsockname()[1]}"
        listener.shutdown(socket.SHUT_RDWR)
