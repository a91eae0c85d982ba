"""The generated descriptions of the stream views name the columns that the views really have."""

import yaml

from dev.host.client import PACKAGE
from source_google_ads.catalog.resources.reports import REPORTS


def test_each_described_column_is_in_its_view_and_only_joined_names_are_not_described(built):
    models = yaml.load((PACKAGE / "models" / "stream_views.yml").read_text(), yaml.CSafeLoader)["models"]
    described = {model["name"]: {column["name"] for column in model["columns"]} for model in models}
    columns = built.query("select table_name, column_name from information_schema.columns")
    for report in REPORTS:
        view = f"google_ads__{report.name}"
        real = {column for table, column in columns if table == view}
        assert described[view] <= real, view
        assert all(name.endswith("_name") or name == "client_key" for name in real - described[view]), view
