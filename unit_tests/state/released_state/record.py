"""Write a release's state, with and without a ledger store, given a checkout of it that has its own .venv.

python -m unit_tests.state.released_state.record CHECKOUT
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from dev.fixtures import NOW
from dev.harness import FIELDS_FILE, Connection, Output
from dev.sandbox import Sandbox, seed_account

HERE = Path(__file__).parent
STREAMS = ["ad_group_criterion", "customer", "call_view", "campaign_performance"]
HISTORIES = ["ad_group_criterion_history", "campaign_performance_history"]


def run_release(checkout, google, command, **files):
    env = {**os.environ, **google.env, "CONNECTOR_NOW": google.clock.now().isoformat(), "DO_NOT_TRACK": "1"}
    arguments = [checkout / ".venv/bin/python", "-m", "dev.host.connector", command]
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_text(json.dumps(content))
            arguments += [f"--{name}", Path(folder, name)]
        return Output(subprocess.check_output(arguments, cwd=checkout, env=env), failed=False)


def first_state(checkout, **settings):
    """Sync the `account` fixture, with one call, in those of the streams that the release has."""
    with Sandbox(fields=FIELDS_FILE, now=NOW) as google:
        account = seed_account(google.add_account(1112223333, name="Alpine Boots"), days=40, full=False)
        account.add_log("call_view")
        connection = Connection(google, account, **settings)
        discovered = run_release(checkout, google, "discover", config=connection.config | {"resources": ["%"]})
        (catalog,) = discovered.of_type("CATALOG")
        offered = {stream["name"]: stream for stream in catalog["streams"]}
        names = [name for name in (*STREAMS, *HISTORIES) if name in offered]
        connection.config["resources"] = names
        connection.streams = {name: offered[name] for name in (*names, "sync_status")}
        output = run_release(checkout, google, "read", config=connection.config, catalog=connection.catalog)
        connection.deliver(output.messages)
        return connection.state


def main(checkout):
    """Add what is missing. An example that is there is never written over."""
    state = first_state(checkout)
    name = f"version_{state['customer']['version']}"
    if not (HERE / f"{name}.json").exists():
        (HERE / f"{name}.json").write_text(json.dumps(state, indent=1) + "\n")
    folder = HERE / f"with_store_{name}"
    if not folder.exists():
        with tempfile.TemporaryDirectory() as store:
            state = first_state(checkout, ledger_store=store)
            shutil.copytree(store, folder / "store")
        (folder / "state.json").write_text(json.dumps(state, indent=1) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
