"""A home folder with no credentials in it, and servers on loopback that stand in for a machine's surroundings."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
import time_machine

from source_google_ads.common.problems import SourceError
from source_google_ads.config.file import load_config
from source_google_ads.engine.running.jobs import LOOK_UP
from source_google_ads.engine.running.requests import Requests
from source_google_ads.google.api.client import Client


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "CLOUDSDK_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path))
    for name in ("GOOGLE_APPLICATION_CREDENTIALS", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    # google-auth would ask gcloud for a project, and as a last resort look for a metadata server.
    monkeypatch.setattr("google.auth._cloud_sdk.get_project_id", lambda: None)
    monkeypatch.setattr("google.auth.compute_engine._metadata.is_on_gce", lambda request: False)


@pytest.fixture
def sign_in(google, monkeypatch):
    """Load a config as the commands for people do, and give the accounts that it reaches, or its error."""
    google.add_account(1112223333)
    for name, value in google.env.items():
        monkeypatch.setenv(name, value)

    def accounts_of(source=None, **credentials):
        config = source or {"credentials": credentials, "customer_id": "all", "retry_backoff_ms": 0}
        try:
            return Requests(load_config(config), 10).call(LOOK_UP, Client.accessible_accounts)
        except SourceError as error:
            return str(error)

    with time_machine.travel(google.clock.now(), tick=False):
        yield accounts_of


@pytest.fixture
def key(google):
    return json.loads(google.credentials("service_account")["service_account_key"])


@pytest.fixture
def login(google):
    return {name: value for name, value in google.credentials().items() if name != "auth_type"}


@pytest.fixture
def serve():
    """Start a server that answers each path with `answer(path)`, a status and a body, and counts its connections."""
    servers = []

    def start(answer, tls=None):
        class Handler(BaseHTTPRequestHandler):
            """Answers every method alike."""

            def do_GET(self):
                self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, body = answer(self.path)
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Metadata-Flavor", "Google")
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

            do_POST = do_CONNECT = do_GET

            def log_message(self, *_):
                pass

        class Server(HTTPServer):
            """Counts connections before any handshake."""

            connections = 0

            def get_request(self):
                self.connections += 1
                connection, address = super().get_request()
                return tls.wrap_socket(connection, server_side=True) if tls else connection, address

        servers.append(server := Server(("127.0.0.1", 0), Handler))
        server.host = f"127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
