"""Run dbt."""

import json
from pathlib import Path
from typing import Any

from dbt.cli.main import dbtRunner
from dbt_common.tests import enable_test_caching

from dev.host.values import DbtRun, Node, Target

enable_test_caching()  # or each command parses the text of every macro again


def dbt(target: Target, project: Path, arguments: list[str], settings: dict[str, Any], folder: Path) -> DbtRun:
    """Run one command, with its profile, logs and artifacts in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    profile = {"google_ads": {"target": "warehouse", "outputs": {"warehouse": target}}}
    (folder / "profiles.yml").write_text(json.dumps(profile))
    options = {"project-dir": project, "profiles-dir": folder, "log-path": folder, "vars": json.dumps(settings)}
    if arguments[0] != "deps":
        options["target-path"] = folder / "target"
    flags = [f"--{name}={value}" for name, value in options.items()]
    outcome = dbtRunner().invoke([*arguments, *flags, "--log-level-file=none", "--no-write-json", "--no-use-colors"])
    if target["type"] == "duckdb":
        from dbt.adapters.duckdb.connections import DuckDBConnectionManager  # not every environment has it

        DuckDBConnectionManager.close_all_connections()  # the adapter would keep the file locked
    nodes = {
        each.node.name: Node(
            str(each.node.resource_type),
            str(each.status),
            each.message,
            each.node.compiled_code,
            json.loads(json.dumps(each.node.config.to_dict())),  # plain values, which unpickle without dbt
        )
        for each in outcome.result or ()
    }
    return DbtRun(nodes, outcome.exception and str(outcome.exception))
