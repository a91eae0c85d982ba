"""The CDK's standard connector tests, less those that need Docker."""

import json
import os
from pathlib import Path
from unittest import mock

import pytest
from airbyte_cdk.test.models import ConnectorTestScenario
from airbyte_cdk.test.standard_tests import SourceTestSuiteBase

from dev.harness import FIELDS_FILE
from dev.sandbox import Sandbox, seed_agency
from source_google_ads import SourceGoogleAds

# The scenarios are listed before any fixture runs, so they name files that the fixture writes.
CONFIGS = Path(__file__).resolve().parents[1] / "build" / f"standard-{os.environ.get('PYTEST_XDIST_WORKER', 'main')}"


@pytest.fixture(scope="module", autouse=True)
def sandbox():
    with Sandbox(fields=FIELDS_FILE) as google, mock.patch.dict(os.environ, google.env):
        manager = seed_agency(google, days=5)
        good = {"credentials": google.credentials("service_account"), "customer_id": str(manager.id)}
        CONFIGS.mkdir(parents=True, exist_ok=True)
        (CONFIGS / "agency.json").write_text(json.dumps({**good, "include_client_accounts": True}))
        (CONFIGS / "wrong_id.json").write_text(json.dumps({**good, "customer_id": "9999999999"}))
        yield


class TestSource(SourceTestSuiteBase):
    connector = SourceGoogleAds
    connector_name = "source-google-ads"

    @classmethod
    def get_test_class_dir(cls):
        return Path(__file__).parent

    @classmethod
    def get_scenarios(cls):
        return [
            ConnectorTestScenario(config_path=CONFIGS / "agency.json", status="succeed"),
            ConnectorTestScenario(config_path=CONFIGS / "wrong_id.json", status="failed", sections=("connection",)),
        ]


for name in dir(TestSource):
    if name.startswith("test_docker"):
        setattr(TestSource, name, None)
