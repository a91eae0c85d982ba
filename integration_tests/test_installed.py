"""Installed outside the checkout, as the Dockerfile does it or from a git URL, every command works."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import duckdb
import pytest
import yaml
from packaging.specifiers import SpecifierSet

from dev.harness import Connection, Output, facts
from dev.sandbox import Sandbox, seed_account

ROOT = Path(__file__).resolve().parents[1]
CONSTRAINTS = ROOT / "requirements" / "constraints.txt"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
VERSIONS = [classifier.rpartition(" ")[2] for classifier in PROJECT["classifiers"] if "Python :: 3." in classifier]
DOCKERFILE = [shlex.split(line) for line in (ROOT / "Dockerfile").read_text().splitlines() if line]


@pytest.fixture
def live():
    """A sandbox on the real clock, for commands in processes of their own."""
    with Sandbox() as google:
        yield google


def files_for(connection, folder):
    contents = {"config": connection.config, "catalog": connection.catalog, "state": connection.state_messages}
    for name, content in contents.items():
        # With a byte-order mark, as Windows editors save a config.
        (folder / f"{name}.json").write_text(json.dumps(content), encoding="utf-8-sig" if name == "config" else "utf-8")
    return [part for name in contents for part in (f"--{name}", f"{name}.json")]


def as_the_dockerfile_does(folder):
    context = folder / "image"
    for *sources, target in (line[1:] for line in DOCKERFILE if line[0] == "COPY"):
        for source in sources:
            (context / target).mkdir(parents=True, exist_ok=True)
            if (ROOT / source).is_dir():
                shutil.copytree(ROOT / source, context / target, dirs_exist_ok=True)
            else:
                shutil.copy(ROOT / source, context / target)
    return context


class Installation:
    """A new environment outside the checkout, and a sandbox account to use it on."""

    def __init__(self, google, folder, prepared):
        """`prepared` is an environment that has the dependencies. With None, this Python is used and pip gets them."""
        self._google = google
        self._bin = folder / "environment" / "bin"
        self._folder = folder / "user"
        self._folder.mkdir()
        self._account = seed_account(google.add_account(1112223333, name="Kaffeerösterei"), days=5)
        self._connection = Connection(google, self._account, credentials=google.credentials("service_account"))
        if prepared:
            subprocess.run([prepared / "bin" / "python", "-m", "venv", "--without-pip", self._bin.parent], check=True)
            (_site_packages(self._bin.parent) / "prepared.pth").write_text(str(_site_packages(prepared)))
        else:
            subprocess.run([sys.executable, "-m", "venv", self._bin.parent], check=True)

    def install(self, source):
        pip = [self._bin / "python", "-m", "pip", "install", "--quiet", "--no-compile", "--constraint", CONSTRAINTS]
        subprocess.run([*pip, source], check=True, capture_output=True)

    def for_people(self, *command, code=0):
        done = self._run(command, stdin=subprocess.DEVNULL, text=True)
        assert done.returncode == code, done.stderr
        return done.stdout + done.stderr

    def check_the_quick_start(self):
        (self._folder / "key.json").write_text(self._connection.config["credentials"]["service_account_key"])
        assert "Kaffee" in self.for_people("init", "--key-file", "key.json")
        for command in ("sync", "verify", "status"):
            self.for_people(command)
        assert sorted(path.name for path in self._folder.iterdir()) == ["ads.duckdb", "config.json", "key.json"]
        with duckdb.connect(self._folder / "ads.duckdb") as warehouse:
            spend = warehouse.sql("select sum(metrics_cost_micros) from google_ads.campaign_performance").fetchall()
        assert spend == [(sum(facts(self._account).values()),)]
        # The page needs its template, and the workbook its library.
        for name in ("report.html", "report.xlsx"):
            self.for_people("report", "--out", name)
        assert "Kaffeerösterei" in (self._folder / "report.html").read_text()

    def check_airbytes_commands(self):
        connection = self._connection
        arguments = files_for(connection, self._folder.parent)
        assert "credentials" in self._for_airbyte("spec").of_type("SPEC")[0]["connectionSpecification"]["properties"]
        assert "Kaffeerösterei" in self._for_airbyte("check", *arguments[:2]).connection_status["message"]
        assert len(self._for_airbyte("discover", *arguments[:2]).of_type("CATALOG")[0]["streams"]) == 11
        connection.deliver(self._for_airbyte("read", *arguments).messages)
        assert connection.warehouse.totals("campaign_performance") == facts(self._account)

    def _for_airbyte(self, *command):
        ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
        done = self._run(command, folder=self._folder.parent, variables=ascii_locale)
        assert (done.returncode, done.stderr) == (0, b""), done.stdout[-2000:]
        return Output(done.stdout, failed=False)

    def _run(self, command, folder=None, variables=None, **options):
        env = os.environ | self._google.env | (variables or {})
        program = self._bin / "source-google-ads"
        return subprocess.run([program, *command], cwd=folder or self._folder, env=env, capture_output=True, **options)


def _site_packages(environment):
    return next(environment.glob("lib/python3.??/site-packages"))


def prepared(name):
    """Find an environment that `make stand-ins` has prepared. CI must have them all."""
    is_ready = (ROOT / name / "ready").exists()
    assert is_ready or not os.environ.get("CI"), "Run: make stand-ins"
    return ROOT / name if is_ready else None


@pytest.fixture(autouse=True)
def without_the_checkout(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)


def test_the_image_runs_airbytes_commands_and_the_others_once_its_advice_is_followed(live, tmp_path):
    image = Installation(live, tmp_path, prepared(".venv-image"))
    context = as_the_dockerfile_does(tmp_path)
    image.install(context)
    shutil.rmtree(context)  # the advice must not need what the package was installed from
    image.check_airbytes_commands()

    said = image.for_people("sync", "--config", tmp_path / "config.json", code=1)
    advice = said.partition("add only what is missing: ")[2]
    assert advice and "source-google-ads" not in advice.partition(" install ")[2], said
    pinned = os.environ | {"PIP_CONSTRAINT": str(CONSTRAINTS), "PIP_COMPILE": "0"}
    subprocess.run(advice, shell=True, env=pinned, check=True, capture_output=True)
    image.check_the_quick_start()


def test_every_command_runs_from_a_git_url_on_the_newest_python(live, tmp_path):
    if not (newest := prepared(".venv-newest")):
        pytest.skip("The newest Python is not installed. Run: make stand-ins")
    assert _site_packages(newest).parent.name == f"python{VERSIONS[-1]}"
    user = Installation(live, tmp_path, newest)
    user.install(f"source-google-ads[sync] @ git+file://localhost{ROOT}")
    user.check_the_quick_start()
    user.check_airbytes_commands()


def test_a_killed_process_is_resumed_from_what_it_printed(live, tmp_path):
    account = seed_account(live.add_account(1112223333), days=700)
    connection = Connection(live, account, ["campaign_performance"])
    command = [Path(sys.executable).with_name("source-google-ads"), "read", *files_for(connection, tmp_path)]
    with subprocess.Popen(command, cwd=tmp_path, env={**os.environ, **live.env}, stdout=subprocess.PIPE) as process:
        printed = [process.stdout.readline() for _ in range(3000)]
        process.kill()
    assert process.returncode == -signal.SIGKILL
    connection.deliver(map(json.loads, printed))

    assert len(connection.sync(seconds=2).records()) < 700 * 7 - 2000
    assert connection.warehouse.totals("campaign_performance") == facts(account)


def test_the_image_the_metadata_and_the_package_agree():
    metadata = yaml.safe_load((ROOT / "metadata.yaml").read_text())["data"]
    (command,) = PROJECT["scripts"]

    assert metadata["dockerImageTag"] == PROJECT["version"]
    assert ["FROM", metadata["connectorBuildOptions"]["baseImage"]] in DOCKERFILE
    assert ["LABEL", f"io.airbyte.version={PROJECT['version']}"] in DOCKERFILE
    assert ["ENV", f"AIRBYTE_ENTRYPOINT={command}"] in DOCKERFILE
    assert list(SpecifierSet(PROJECT["requires-python"]).filter(f"3.{minor}" for minor in range(20))) == VERSIONS
    assert f"Python {VERSIONS[0]} to {VERSIONS[-1]}" in (ROOT / "README.md").read_text()
    (tested,) = re.findall(r"\.venv-image/ready: .*\n.*environment_on,(3\.\d+)", (ROOT / "Makefile").read_text())
    assert tested in VERSIONS and f"Python {tested}" in (ROOT / "Dockerfile").read_text()


def test_the_metadata_fits_airbytes_model_but_for_the_licence_which_the_owner_chooses():
    models = pytest.importorskip("airbyte_connector_models.metadata.v0.connector_metadata_definition_v0")
    metadata = yaml.safe_load((ROOT / "metadata.yaml").read_text())
    metadata["data"].setdefault("license", "not chosen yet")
    assert models.ConnectorMetadataDefinitionV0.model_validate(metadata).data.documentation_url
