"""The package under dbt's Snowflake adapter, on an emulator that `sync` filled. Snowflake itself takes no part.

With ALL_STREAMS=1 every stream is synced, and every model is built on both kinds of table.
"""

import os
import re
import secrets

import pytest

from dev.host.client import DBT_SNOWFLAKE_PYTHON, PACKAGE, Host
from integration_tests.conftest import _missing
from integration_tests.dbt.emulated import EmulatedSnowflake
from integration_tests.dbt.sample import BUILT, DAMAGE, SPEND, SYNCED, differences, duckdbs_rows, rows
from integration_tests.dbt.september import STREAMS, live_through_september

IS_LONG = bool(os.environ.get("ALL_STREAMS"))
SYNCED_HERE = STREAMS if IS_LONG else SYNCED
SELECTION = () if IS_LONG else ("--select", *BUILT)
SELECTION_FOR_AIRBYTE = () if IS_LONG else ("--select", "+test_type:singular", "+google_ads__campaign_days")
# The emulator runs any function of DuckDB's. Add one here only if Snowflake's SQL reference has it.
SNOWFLAKES_FUNCTIONS = """
    abs array_construct array_generate_range array_size array_to_string cast charindex coalesce convert_timezone count
    date_part date_trunc dateadd datediff first_value flatten greatest hex_decode_string hex_encode iff lag last_day
    lead least left lower max min nullif parse_json regexp_substr regexp_substr_all replace right round row_number rtrim
    split_part startswith substr sum transform trim upper
"""
BEFORE_A_BRACKET = "decimal table"
# As Airbyte's destination has them. It has no decimal, so `spend` is a double.
AIRBYTES_TYPES = {r"NUMBER\(\d+,0\)": "number(38, 0)", "NUMBER.*": "float", "TIMESTAMP.*": "timestamp_tz"}
AIRBYTES_COLUMNS = """
    'made-up' as _airbyte_raw_id, cast('2026-09-24 15:00:00+00:00' as timestamp_tz) as _airbyte_extracted_at,
    parse_json('{"changes": []}') as _airbyte_meta, cast(1 as number(38, 0)) as _airbyte_generation_id
"""


@pytest.fixture
def emulated(snowflake, tmp_path):
    if not DBT_SNOWFLAKE_PYTHON.exists():
        _missing("dbt's Snowflake adapter is not installed. Run: make stand-ins")
    with Host(tmp_path, python=DBT_SNOWFLAKE_PYTHON) as host:
        host.call("dev.host.shortcuts:take_dbts")
        warehouse = EmulatedSnowflake(host, snowflake, f"test_{secrets.token_hex(4)}")
        yield live_through_september(warehouse, tmp_path, streams=SYNCED_HERE, selection=SELECTION)


def remake_as_airbyte_would(warehouse, table):
    casts = []
    for name, stored_type, *_ in warehouse.query(f"describe table {table}"):
        types = (theirs for ours, theirs in AIRBYTES_TYPES.items() if re.fullmatch(ours, stored_type))
        casts.append(f"cast({name} as {next(types, stored_type)}) as {name}")
    warehouse.query(f"create or replace table {table} as select {AIRBYTES_COLUMNS}, {', '.join(casts)} from {table}")


def assert_is_snowflakes_sql(nodes):
    for name, node in nodes.items():
        assert "(?" not in node.sql, f"{name} has a pattern that is not POSIX"
        code = re.sub(r"'[^']*'|--.*", "", node.sql.lower())
        assert set(re.findall(r"(\w+)\(", code)) <= {*SNOWFLAKES_FUNCTIONS.split(), *BEFORE_A_BRACKET.split()}, name


# One test, so that only one of pytest's workers pays for the build.
def test_the_package_builds_merges_and_gives_duckdbs_rows(emulated, september_duckdb):
    warehouse, nodes = emulated.warehouse, emulated.built.nodes
    assert {nodes[path.stem].status for path in (PACKAGE / "tests").glob("*.sql")} == {"pass"}
    assert_is_snowflakes_sql(nodes)
    expected = duckdbs_rows(september_duckdb, nodes, SYNCED_HERE)
    assert differences(emulated, expected) == {}

    warehouse.query(DAMAGE)
    assert rows(emulated, SPEND) != expected[SPEND]
    for table in (*SYNCED_HERE, "sync_status"):
        remake_as_airbyte_would(warehouse, table)
    nodes = warehouse.succeed("build", *SELECTION_FOR_AIRBYTE).nodes
    assert "kept" in nodes[SPEND].sql, "the second build was not incremental"
    assert differences(emulated, {model: expected[model] for model in expected.keys() & nodes.keys()}) == {}
