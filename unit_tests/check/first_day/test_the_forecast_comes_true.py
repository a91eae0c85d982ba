"""`init`, `doctor` and a rationed sync say what a config costs, and when its first load will be done."""

import json
import re
from datetime import timedelta

import pytest

from dev.benchmarks.first_load import first_load, hours_in
from dev.harness import Connection
from dev.harness.agency import small_agency
from dev.sandbox import seed_account

REPORTS = ["customer_performance", "campaign_performance"]


def test_check_and_every_sync_under_airbyte_foretell_the_end_of_a_rationed_load(google):
    manager, _ = small_agency(google, active=6, days=1)
    connection = Connection(google, manager, REPORTS, include_client_accounts=True, daily_operations_budget=90)
    forecast, expected, hours = first_load(connection)
    ends = [forecast, *(hour + left for hour, left in enumerate(expected))]
    assert hours >= 3 and ends == pytest.approx([hours] * len(ends), abs=1)
    later = connection.sync(hours=1).warnings
    assert "deferred" in later and "first load" not in later


def test_sync_says_when_it_will_be_done_and_mails_nothing(google, command):
    manager, _ = small_agency(google, active=6, days=1)
    settings = {"include_client_accounts": True, "daily_operations_budget": 90, "resources": REPORTS}
    first = command("sync", customer_id=str(manager.id), **settings)
    assert re.search(r"With a sync every hour it should be done in about \d+ hours, by 2026-09-2", first.text)
    google.clock.advance(timedelta(hours=2))
    second = command("sync")
    assert "With a sync every 2 hours" in second.text and not first.errors + second.errors


def test_a_load_that_the_budget_cannot_end_within_a_month_says_so(google):
    manager, _ = small_agency(google, active=3, days=1)
    connection = Connection(google, manager, ["click_view"], include_client_accounts=True, daily_operations_budget=9)
    assert "more than 30 days" in connection.check().connection_status["message"]
    assert "needs over 30 days" in connection.sync().warnings


def test_an_id_whose_look_up_is_put_off_counts_among_those_to_go(google):
    _, clients = small_agency(google, active=0, dormant=8)
    ids = ",".join(str(client.id) for client in clients)
    connection = Connection(google, ids, REPORTS, login_customer_id="9000000000", daily_operations_budget=20)
    warnings = connection.sync().warnings
    assert "look-up is put off" in warnings and re.search("The first load has [78] accounts to go", warnings)


@pytest.fixture
def init(google, command, tmp_path):
    (tmp_path / "key.json").write_text(google.credentials("service_account")["service_account_key"])
    return lambda *arguments: command("init", "--key-file", "key.json", "--force", *arguments)


def test_init_and_doctor_forecast_a_config_that_has_a_credentials_file(google, init, command, tmp_path):
    _, clients = small_agency(google, active=1, dormant=39, days=1)
    written = init("--secret-file", "key.json", "--resources", "search,agency")
    assert json.loads((tmp_path / "config.json").read_text())["credentials"] == {"file": "key.json"}
    forecast = re.search("Accounts to read: 40.*against a budget of 2880.*\n.*\n.*", written.text)[0]
    assert "refreshed about every" in forecast and hours_in(forecast, "spreads over") > 1
    examined = command("doctor", "--account", clients[0].id)
    assert examined.code == 0 and forecast in examined.text


def test_init_counts_only_the_clients_that_are_chosen(google, init):
    manager, clients = small_agency(google, active=0, dormant=3)
    branch = google.add_manager(9000000001, parent=manager)
    for number in (1, 2):
        seed_account(google.add_account(2000000000 + number, manager=branch), days=1, full=False)
    for chosen, count in ((manager, 5), (branch, 2), (clients[0], 1)):
        text = init("--customer-id", chosen.id).text
        assert f"Accounts to read: {count}." in text and "fits in the first sync" in text
