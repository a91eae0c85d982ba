"""dbt's docs say what each column of the analysis and entity models holds."""

import pytest
import yaml

from dev.host.client import PACKAGE


@pytest.mark.parametrize("folder", ["analysis", "entities"])
def test_each_model_has_exactly_the_columns_that_are_described(september_duckdb, folder):
    models = yaml.safe_load((PACKAGE / f"models/{folder}/{folder}.yml").read_text())["models"]
    assert {model["name"] for model in models} == {path.stem for path in PACKAGE.glob(f"models/{folder}/*.sql")}
    for model in models:
        stored = september_duckdb.warehouse.query(
            f"select column_name from information_schema.columns where table_name = '{model['name']}'"
        )
        assert {(column["name"],) for column in model["columns"] if column["description"]} == set(stored)
