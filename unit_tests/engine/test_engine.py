"""The engine stands on its own, and the CDK's stream classes stand on it."""

import os
import subprocess
import sys
from unittest import mock

from dev.harness import Connection
from dev.sandbox import Sandbox, seed_account
from source_google_ads import SourceGoogleAds


def test_the_engine_loads_without_the_cdk():
    program = (
        "import sys, source_google_ads.engine.sync, source_google_ads.check; sys.exit('airbyte_cdk' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_each_kind_has_a_cdk_stream_class_that_reads_by_itself():
    with Sandbox() as google, mock.patch.dict(os.environ, google.env):
        account = seed_account(google.add_account(1112223333), days=2)
        config = Connection(google, account, ["campaign", "label", "call_view", "campaign_performance"]).config
        *streams, status = SourceGoogleAds().streams(config)

        assert [type(each).__name__ for each in streams] == [
            "EntityStream",
            "RereadStream",
            "LogStream",
            "ReportStream",
        ]
        for stream in (*streams, status):
            assert {message.record.stream for message in stream.read_records()} == {stream.name}
