"""Fixtures and guards for every test."""

import gc
import gzip
import ipaddress
import os
import signal
import sys
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial

import msgspec
import pytest
from hypothesis import HealthCheck, settings

from dev.harness import FIELDS_FILE, shortcuts
from dev.sandbox import Sandbox, seed_account
from source_google_ads.catalog.gaql.fields import Field
from source_google_ads.common.redaction import known_secrets

pytest_plugins = ["airbyte_cdk.test.standard_tests.pytest_hooks"]

os.environ.update(DO_NOT_TRACK="1", AIRBYTE_OFFLINE_MODE="1", DBT_SEND_ANONYMOUS_USAGE_STATS="false")
# Python's Docker images and many CI machines set this. Each process that a test starts would compile all our code anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")
shortcuts.take_all()

# A shell starts a background job with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)

NOW = datetime(2026, 9, 24, 15, tzinfo=UTC)
# These test what is read and when, in thousands of requests. All other tests send their requests over HTTP.
_WITHOUT_SOCKETS = (
    "unit_tests/airbyte/test_interrupted_sync.py",
    "unit_tests/airbyte/test_platform_jobs.py",
    "unit_tests/airbyte/test_right_raw_table.py",
    "unit_tests/catalog/",
    "unit_tests/check/first_day/test_the_forecast_comes_true.py",
    "unit_tests/check/test_connection_test.py",
    "unit_tests/check/test_doctor.py",
    "unit_tests/engine/test_budget.py",
    "unit_tests/engine/test_costly_reads.py",
    "unit_tests/engine/test_faults.py::test_a_range_that_is_too_slow_is_narrowed",
    "unit_tests/engine/test_pacing_and_limits.py",
    "unit_tests/engine/test_trouble_stays_where_it_is.py",
    "unit_tests/google/test_no_client_goes_missing.py",
    "unit_tests/readers/",
    "unit_tests/state/",
)
_strays = []


def pytest_collection_finish():
    """As the entry point does: the garbage collector would otherwise rescan all that was imported, again and again."""
    gc.freeze()
    gc.set_threshold(100_000)


def _refuse_other_hosts(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    try:
        is_loopback = host in (None, "localhost") or ipaddress.ip_address(host).is_loopback
    except ValueError:
        is_loopback = False
    if not is_loopback:
        _strays.append(host)
        raise RuntimeError(f"A test reached for {host}.")


sys.addaudithook(_refuse_other_hosts)


@pytest.fixture(autouse=True)
def stray_hosts():
    """Fail a test that reached beyond loopback, even if the code under test swallowed the error."""
    _strays.clear()
    yield _strays
    assert not _strays


@pytest.fixture(autouse=True)
def no_known_secrets():
    """Keep one test's made-up passwords from being hidden in the next test's messages."""
    known_secrets.clear()


@pytest.fixture(autouse=True)
def slow_page_seconds(monkeypatch):
    """Keep a busy machine from passing for a slow Google, which would change the queries that a test counts."""
    set_to = partial(monkeypatch.setattr, "source_google_ads.readers.daily.day_ranges._SLOW_PAGE_SECONDS")
    set_to(60)
    return set_to


@pytest.fixture
def google(request):
    with Sandbox(fields=FIELDS_FILE, now=NOW) as sandbox, ExitStack() as stack:
        if request.node.nodeid.startswith(_WITHOUT_SOCKETS):
            stack.enter_context(shortcuts.without_sockets(sandbox))
        yield sandbox


@pytest.fixture
def account(google):
    """One small Search account, with 40 days of traffic."""
    return seed_account(google.add_account(1112223333, name="Alpine Boots"), days=40, full=False)


@pytest.fixture(scope="session")
def google_fields():
    if FIELDS_FILE is None:
        pytest.skip("Google's field list is not beside this checkout")
    listed = msgspec.json.decode(gzip.decompress(FIELDS_FILE.read_bytes()), type=list[Field])
    return {field.name: field for field in listed}
