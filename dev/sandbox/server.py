"""HTTP/1.1 on loopback: a thread for each connection."""

import contextlib
import socket
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any

from dev.sandbox.messages import Reply

# Takes the method, path, headers and body; gives the reply, its request id and whether it may be compressed.
Application = Callable[[str, str, dict[str, str], bytes], tuple[Reply, str, bool]]


class Server:
    """Serves an application until it is stopped."""

    def __init__(self, application: Application, port: int) -> None:
        self.application = application
        self.stopping = threading.Event()
        self._listener = socket.create_server(("127.0.0.1", port), backlog=1024)
        self.port: int = self._listener.getsockname()[1]
        self._connections: set[socket.socket] = set()
        self._acceptor = threading.Thread(target=self._accept, name="sandbox", daemon=True)
        self._acceptor.start()

    def stop(self) -> None:
        self.stopping.set()
        # Closing a listener does not wake its accept() on every system; a connection does.
        with contextlib.suppress(OSError):
            socket.create_connection(("127.0.0.1", self.port)).close()
        self._acceptor.join()
        self._listener.close()
        for connection in list(self._connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        while not self.stopping.is_set():
            with contextlib.suppress(ConnectionError):
                connection, address = self._listener.accept()
                self._connections.add(connection)
                threading.Thread(target=self._serve, args=(connection, address), daemon=True).start()

    def _serve(self, connection: socket.socket, address: Any) -> None:
        with connection, contextlib.suppress(OSError):
            _Handler(connection, address, self)  # type: ignore[arg-type]
        self._connections.discard(connection)


class _Handler(BaseHTTPRequestHandler):
    """One HTTP connection to the sandbox."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Any

    def do_POST(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        length = headers.get("content-length", "0")
        if not length.isdecimal() or "transfer-encoding" in headers:
            self.send_error(HTTPStatus.LENGTH_REQUIRED)
            return
        reply, request_id, may_gzip = self.server.application(
            self.command, self.path, headers, self.rfile.read(int(length))
        )
        zipped = may_gzip and "gzip" in headers.get("accept-encoding", "")
        body = reply.gzipped if zipped else reply.body
        if reply.delivery != "nothing":
            head = (
                f"HTTP/1.1 {reply.status} {HTTPStatus(reply.status).phrase}\r\n"
                f"Content-Type: {reply.content_type}\r\nContent-Length: {len(body)}\r\n"
                f"request-id: {request_id}\r\n"
                + ("Content-Encoding: gzip\r\n" if zipped else "")
                + (f"Location: {reply.location}\r\n" if reply.location else "")
                + "\r\n"
            )
            self.wfile.write(head.encode() + (body if reply.delivery == "whole" else body[: len(body) // 2]))
        if reply.delivery != "whole":
            self.close_connection = True
            if reply.stall:
                # A read ends when the client hangs up, or when stop() shuts the socket.
                self.connection.settimeout(reply.stall)
                self.connection.recv(1)

    do_GET = do_POST

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet: `Sandbox.requests` is the log."""
