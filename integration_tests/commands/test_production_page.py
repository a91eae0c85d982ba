"""The examples of docs/production.md, and the other pages' schedules, work, as far as they can run with no cloud."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
from contextlib import chdir
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from unittest import mock

import duckdb
import pytest
import time_machine
import yaml

from dev.harness.agency import of
from dev.sandbox import faults
from integration_tests.commands.user import ROOT, run


def blocks_of(page):
    return re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / f"{page}.md").read_text(), re.DOTALL)


BLOCKS = blocks_of("production") + blocks_of("agency")


def block(language, part=""):
    return next(text for kind, text in BLOCKS if kind == language and part in text)


@pytest.fixture
def folder(google, clients, tmp_path):
    """The page's folder, whose command is the real entry point at the sandbox's time."""
    (folder := tmp_path / "ads").joinpath("venv/bin").mkdir(parents=True)
    (command := folder / "venv/bin/source-google-ads").write_text(
        f'#!/bin/sh\nexec {sys.executable} -m dev.host.connector "$@"\n'
    )
    command.chmod(0o755)
    (folder / "config.json").write_text(block("json"))
    (folder / "key.json").write_text(google.credentials("service_account")["service_account_key"])
    (folder / "env").write_text(re.sub("postgresql:[^']*", "ads.duckdb", block("ini", "WAREHOUSE")))
    return folder


@pytest.fixture
def shell(google, folder):
    def shell(*command, **variables):
        env = os.environ | google.env | variables | {"CONNECTOR_NOW": google.clock.now().isoformat()}
        env |= {"HOME": str(folder.parent), "PYTHONPATH": str(ROOT), "PATH": f"{folder}/venv/bin:{env['PATH']}"}
        return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)

    return shell


@pytest.fixture
def service():
    """A server that stands for a webhook and a heartbeat service. It keeps each call's path, type and body."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.calls.append((self.path, self.headers["Content-Type"], body))
            self.send_response(200)
            self.end_headers()

        do_GET = do_POST = answer

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def cron_command(part=""):
    return block("cron", part).splitlines()[-1].split(maxsplit=5)[5]


def test_the_heartbeat_is_called_while_all_is_well_and_the_webhook_when_it_is_not(google, folder, shell, service):
    def calls():
        service.calls.clear()
        assert shell("sh", "-c", cron_command("alarm.sh")).returncode == 0
        shell("sh", "-c", cron_command("HEARTBEAT_URL"))
        return service.calls

    url = f"http://127.0.0.1:{service.server_port}"
    (folder / "alarm.sh").write_text(block("sh", "# alarm.sh"))
    with (folder / "env").open("a") as env:
        env.write(f"WEBHOOK_URL={url}/hook\nHEARTBEAT_URL={url}/beat\nno_proxy=127.0.0.1\n")
    ((path, _, body),) = calls()
    assert path == "/hook" and "Nothing has been synced" in json.loads(body)["text"]

    shell("sh", "-c", cron_command())
    assert calls() == [("/beat", None, b"")]
    shell("sh", "-c", cron_command("alarm.sh"), GOOGLE_ADS_SCHEMA="none")
    assert service.calls[-1][0] == "/hook"
    google.clock.advance(timedelta(hours=7))
    ((path, content_type, body),) = calls()
    assert (path, content_type) == ("/hook", "application/json")
    assert "Overdue by more than 6h: 4 accounts" in json.loads(body)["text"]
    assert "Overdue by more than 6h" in (folder / "status.log").read_text()


def test_the_scheduled_commands_are_quiet_when_well_and_ring_for_a_refused_account(google, clients, folder, shell):
    cron = shell("sh", "-c", cron_command())
    assert (cron.returncode, cron.stdout, cron.stderr) == (0, "", "")
    assert re.fullmatch(re.sub(r"\d+(,\d+)?", r"[\\d,]+", re.escape(block("text"))), (folder / "sync.log").read_text())

    google.inject(faults.bare(403), when=of(clients[0]))
    google.clock.advance(timedelta(hours=1))
    step = yaml.safe_load(block("yaml"))["jobs"]["sync"]["steps"][-1]
    key = {"GOOGLE_ADS_KEY": (folder / "key.json").read_text(), "GOOGLE_ADS_KEY_FILE": str(folder / "copy.json")}
    workflow = shell("bash", "-e", "-c", step["run"], **key)
    assert workflow.returncode == 3 and "Last runs" in workflow.stdout
    image = json.loads(block("dockerfile").partition("CMD")[2])
    assert [shell(*image, **variables).returncode for variables in (key, {})] == [0, 1]
    with duckdb.connect(folder / "ads.duckdb") as warehouse:
        alerts = block("sql").replace("current_timestamp", f"timestamptz '{google.clock.now()}'")
        assert {row[0] for row in warehouse.sql(alerts).fetchall()} == {clients[0].id}


def test_the_images_command_passes_sigterm_on(tmp_path):
    stand_in = tmp_path / "source-google-ads"
    stand_in.write_text("#!/bin/sh\ntrap 'echo stopped; exit 1' TERM; echo started; while :; do sleep 0.05; done\n")
    stand_in.chmod(0o755)
    command = json.loads(block("dockerfile").partition("CMD")[2])
    variables = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as image:
        assert image.stdout.readline() == "started\n"
        image.terminate()
        assert (image.communicate(timeout=60)[0], image.returncode) == ("stopped\n", 1)


def test_the_python_function_and_the_commands_for_a_client_work(google, clients, folder):
    names, variables = {}, google.env | {"GOOGLE_ADS_KEY_FILE": "key.json"}
    exec(block("python", "def sync_google_ads"), names)
    with chdir(folder), mock.patch.dict(os.environ, variables), time_machine.travel(google.clock.now(), tick=False):
        assert names["sync_google_ads"]()["accounts"] == len(clients)
        for part, more in (("status", []), ("sync --account", []), ("purge", ["--yes"])):
            outcome = run(google, *shlex.split(block("sh", f"source-google-ads {part}"))[1:], *more)
            assert outcome.code == 0, outcome.text
        (folder / "key.json").unlink()
        with pytest.raises(RuntimeError, match="credentials"):
            names["sync_google_ads"]()


def test_the_units_pass_systemds_check(folder):
    if not shutil.which("systemd-analyze") and not os.environ.get("CI"):
        pytest.skip("systemd-analyze is not installed")
    for name in ("google-ads.service", "google-ads.timer"):
        (folder / name).write_text(block("ini", f"# {name}").replace("/opt/ads", str(folder)))
    done = subprocess.run(["systemd-analyze", "verify", *folder.glob("google-ads.*")], capture_output=True, text=True)
    assert done.returncode == 0 and "google-ads" not in done.stderr, done.stderr


def test_the_workflow_fits_githubs_schema_and_the_other_examples_parse(tmp_path):
    (workflow := tmp_path / "workflow.yml").write_text(block("yaml"))
    checker = Path(sys.executable).with_name("check-jsonschema")
    subprocess.run([checker, "--builtin-schema", "vendor.github-workflows", workflow], check=True)
    subprocess.run(["sh", "-n"], input=block("sh", "gcloud").encode(), check=True)
    for orchestrator in ("airflow", "dagster"):
        compile(block("python", orchestrator), orchestrator, "exec")
