"""dbt's docs say what each column of the agency's models holds."""

import yaml

from dev.host.client import PACKAGE

FILES = ["agency/agency.yml", "maturity/maturity.yml", "history/campaign_performance_history.yml"]


def test_each_model_has_exactly_the_columns_that_are_described(september_duckdb):
    described = {
        model["name"]: {column["name"] for column in model["columns"] if column["description"]}
        for file in FILES
        for model in yaml.safe_load((PACKAGE / "models" / file).read_text())["models"]
    }
    assert {path.stem for path in (PACKAGE / "models/agency").glob("*.sql")} < described.keys()
    for model, columns in described.items():
        assert columns == {name for name, *_ in september_duckdb.warehouse.query(f"describe {model}")}, model
