"""`purge` counts, asks, and removes rows with their state from every shard and table."""

from dev.harness import facts
from integration_tests.commands.test_config_changes import LIVE, REPORT, in_each_shard
from integration_tests.commands.test_only_copy import contents, kept_table
from integration_tests.commands.test_tables import BY_DEVICE, NAMES
from integration_tests.commands.user import run


def purge(user, *arguments, code=0, answers=None):
    outcome = run(user.google, "purge", *user._options(), *arguments, answers=answers)
    assert outcome.code == code and not outcome.requests, outcome.text
    return outcome.text


def test_it_counts_and_removes_nothing_without_a_yes(account, user, monkeypatch):
    user.configure(account, REPORT, "campaign")
    user.sync()
    before = contents(user, REPORT, "campaign", "sync_status", "_google_ads_state", "_google_ads_tables")
    said = purge(user, "--stream", REPORT, code=1, answers="y\n")
    assert f" {len(before[REPORT])} rows of {REPORT}" in said and "Add --yes" in said
    assert "Say what to remove" in purge(user, "--yes", code=1)
    assert "holds no id" in purge(user, "--account", "", "--stream", REPORT, "--yes", code=1)
    assert "Did you mean campaign?" in purge(user, "--stream", "campain", "--yes", code=1)
    monkeypatch.setattr("click.testing._NamedTextIOWrapper.isatty", lambda self: True)
    assert "for good?" in purge(user, "--stream", REPORT, code=1, answers="\n")
    assert contents(user, *before) == before

    purge(user, "--stream", REPORT, answers="y\n")

    assert not user.types(REPORT) and contents(user, "campaign")["campaign"] == before["campaign"]
    assert user.values("select stream from sync_status") == ["campaign"]
    assert "Warning" not in user.sync(minutes=1).text
    assert user.totals(REPORT) == facts(account)


def test_an_account_goes_from_every_shard_and_from_tables_that_were_set_aside(manager, clients, user):
    query = dict(LIVE)
    user.configure(manager, REPORT, "campaign_history", custom_queries=[query, NAMES])
    user.sync()
    query["query"] = BY_DEVICE
    kept = kept_table(user.sync("--reset", "custom_live", hours=1))
    in_each_shard(user, 2, user.sync)
    stays, *gone = clients

    purge(user, "--yes", *(word for each in gone for word in ("--account", each.id)))

    for table in (REPORT, "campaign_history", "custom_live", "custom_names", kept, "sync_status"):
        assert set(user.values(f"select customer_id from {table}")) - {manager.id} == {stays.id}, table
    assert not [row for row in user.values("select id || state from _google_ads_state") if str(gone[0].id) in row]
    assert not [each for each in in_each_shard(user, 2, user.sync) if "Warning" in each.text]
    assert user.totals(REPORT) == facts(*clients), "the config still names them"
    purge(user, "--yes", "--stream", kept)
    assert not user.types(kept) and user.totals("custom_live") == facts(*clients)
