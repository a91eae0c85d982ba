import json

import pytest

from integration_tests.commands.user import run


@pytest.fixture
def command(google, tmp_path, monkeypatch):
    """Run a command for people in a folder of its own, on a config of `settings`."""
    monkeypatch.chdir(tmp_path)

    def run_with(name, *arguments, env=None, **settings):
        if settings:
            config = {"credentials": google.credentials("refresh_token"), "retry_backoff_ms": 0, **settings}
            (tmp_path / "config.json").write_text(json.dumps(config))
        return run(google, name, *arguments, env=env)

    return run_with
