"""The quick start's secrets and data stay out of git, a Docker image and an upload by gcloud."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from integration_tests.commands.user import ROOT, run

IGNORE_FILES = (".gitignore", ".dockerignore", ".gcloudignore")


@pytest.fixture(autouse=True)
def repository(google, account, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    git("init", "--quiet")


@pytest.fixture
def key(google):
    def save(name):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(google.credentials("service_account")["service_account_key"])
        return name

    return save


def git(*arguments):
    return subprocess.run(["git", *arguments], check=True, capture_output=True, text=True).stdout


def let_in_by(ignore_file):
    """List the files that pass. Docker and gcloud read the lines that we write as git does."""
    return set(git("ls-files", "-z", "--others", f"--exclude-from={ignore_file}").split("\0")[:-1]) - {*IGNORE_FILES}


def init(google, *arguments):
    outcome = run(google, "init", *arguments)
    assert outcome.code == 0, outcome.text
    return outcome.text


def test_in_a_checkout_nothing_that_the_quick_start_leaves_gets_in_and_no_file_is_edited(google, key):
    for name in (*IGNORE_FILES, "Dockerfile"):
        shutil.copy(ROOT / name, name)
    Path("venv").mkdir()
    for name in ("venv/pyvenv.cfg", "env", "ads.duckdb", "ads.duckdb.wal", "may.html", "may.xlsx", "may.csv"):
        Path(name).touch()

    assert "Note: key.json" not in init(google, "--key-file", key("key.json"))
    init(google, "--key-file", "key.json", "--config", "other.json", "--secret-file", "token.json")

    assert [let_in_by(name) for name in IGNORE_FILES] == [{"Dockerfile"}, set(), {"Dockerfile"}]
    assert all(Path(name).read_text() == (ROOT / name).read_text() for name in IGNORE_FILES)

    # The one config that an image takes is left out too, once it holds a secret.
    init(google, "--key-file", "key.json", "--config", "cloud-run.json", "--secret-file", "token")
    assert [let_in_by(name) - {"Dockerfile"} for name in IGNORE_FILES] == [set(), *[{"cloud-run.json"}] * 2]
    init(google, "--key-file", "key.json", "--config", "cloud-run.json", "--force")
    assert not any(let_in_by(name) - {"Dockerfile"} for name in IGNORE_FILES)


@pytest.mark.parametrize("ignore_file", IGNORE_FILES[1:])
def test_an_image_gets_all_that_its_install_needs(ignore_file):
    left_out = git("-C", ROOT, "ls-files", "--cached", "--ignored", f"--exclude-from={ignore_file}").splitlines()
    copied = [line.split()[1:-1] for line in (ROOT / "Dockerfile").read_text().splitlines() if line.startswith("COPY")]
    assert left_out and not [name for name in left_out for sources in copied if name.startswith(tuple(sources))]


def test_in_a_users_repository_each_secret_is_listed_once_whatever_its_name(google, key):
    Path("Dockerfile").touch()
    Path(".gcloudignore").write_text("node_modules")
    Path("ads.yaml").write_text(f"json_key_file_path: {key('keys/#ads [1]')}")

    said = init(google, "--key-file", "ads.yaml", "--config", "keys/client.conf")
    assert "keys/client.conf is private, so it is now listed in .gitignore and .dockerignore and .gcloudignore" in said
    assert "is private" not in init(google, "--key-file", "ads.yaml", "--config", "keys/client.conf", "--force")
    old_credentials = google.credentials() | {"auth_type": "Client"}
    Path("old.txt").write_text(json.dumps({"credentials": old_credentials, "customer_id": "1112223333"}))
    init(google, "--from", "old.txt", "--config", "shared.json", "--secret-file", "token")
    assert run(google, "sync", "--config", "shared.json", "--stream", "campaign").code == 0
    for name in ("ads.duckdb.wal", "node_modules"):
        Path(name).touch()

    assert let_in_by(".gitignore") == let_in_by(".dockerignore") == {"Dockerfile", "shared.json", "node_modules"}
    assert let_in_by(".gcloudignore") == {"Dockerfile", "shared.json"}


def test_a_key_that_git_already_has_is_named_and_so_is_a_list_that_cannot_be_written(google, key):
    git("add", key("key.json"))
    Path(".gitignore").symlink_to("gone/ignored")
    said = init(google, "--key-file", "key.json")
    assert "git already tracks key.json" in said and "Add /config.json to .gitignore, which init cannot write" in said


def test_without_git_it_writes_only_the_config(google, key, tmp_path, monkeypatch):
    shutil.rmtree(".git")
    monkeypatch.setenv("PATH", "")
    init(google, "--key-file", key("key.json"))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["config.json", "key.json"]
