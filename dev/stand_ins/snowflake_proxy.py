"""A loopback proxy to Snowflake's stand-in, which records requests and injects faults.

A fault is a function of a `Request` and of `forward`, which passes a request on and gives the body of its reply. It
returns the body for the client.
"""

import gzip
import json
import threading
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Request(NamedTuple):
    """A request. The body of an upload is the file, and any other is JSON."""

    method: str
    path: str
    body: bytes

    @property
    def json(self):
        return json.loads(self.body) if self.method == "POST" and self.body else {}

    @property
    def summary(self):
        """Give its SQL, or else `upload` or the end of its path, such as `login-request` or `abort-request`."""
        if self.method == "PUT":
            return "upload"
        last_part = self.path.partition("?")[0].rpartition("/")[2]
        return self.json["sqlText"] if last_part == "query-request" else last_part


def refuse(code, message):
    """Answer with one of Snowflake's errors, and pass nothing on."""
    return lambda request, forward: json.dumps(
        {"success": False, "code": code, "message": message, "data": {}}
    ).encode()


def run_instead(sql):
    """Answer a statement with the result of another."""
    return lambda request, forward: forward(json.dumps(request.json | {"sqlText": sql}).encode())


class Proxy:
    """What clients have sent, and the faults in store for them."""

    def __init__(self, target_port, port):
        self.port = port
        self.requests = []
        # Each is for the next request whose summary holds its key.
        self.faults = {}
        self._target_port = target_port

    @property
    def summaries(self):
        return [request.summary for request in self.requests]

    def answer(self, request, headers):
        def forward(body=request.body):
            with closing(HTTPConnection("127.0.0.1", self._target_port)) as connection:
                connection.request(request.method, request.path, body, headers)
                return connection.getresponse().read()

        self.requests.append(request)
        for words in list(self.faults):
            if words in request.summary:
                return self.faults.pop(words)(request, forward)
        return forward()


class _Handler(BaseHTTPRequestHandler):
    """Hands each request to the proxy."""

    def _answer(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if self.command == "POST" and self.headers.get("content-encoding") == "gzip":
            body = gzip.decompress(body)
        # The stand-in has uploads sent to the host that was asked, so they too come this way.
        headers = {name: self.headers[name] for name in ("authorization", "host") if name in self.headers}
        reply = self.server.proxy.answer(Request(self.command, self.path, body), headers)
        with suppress(OSError):  # the client may have given up
            self.send_response(200)
            self.send_header("content-length", len(reply))
            self.end_headers()
            self.wfile.write(reply)

    do_GET = do_POST = do_PUT = _answer

    def do_HEAD(self):
        self.send_error(404)  # no file has been uploaded under that name

    def log_message(self, *arguments):
        pass


@contextmanager
def running_proxy(target_port, tls=None):
    """Serve on loopback, over HTTPS if `tls` is a server's SSLContext, and yield a `Proxy`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.proxy = Proxy(target_port, server.server_port)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server.proxy
        finally:
            server.shutdown()
