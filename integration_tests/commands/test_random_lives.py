"""Whatever befalls a warehouse, it comes to equal Google, and loses nothing that Google can no longer serve.

Nor is anything stored lost to an answer that Google does not keep giving, and the figures as of each past
run are what the table held then.

A seed is one life, and replays it. LIVES=60 runs more of them, and LIVES=17-17 one.
"""

import os
import random
import re
from collections import Counter
from contextlib import closing, nullcontext
from datetime import timedelta
from itertools import count
from types import SimpleNamespace

import pytest

from dev.harness.as_of import FIGURES, as_of, on_days, valid_from
from dev.harness.wrong_clock import wrong_clock
from dev.sandbox import faults
from integration_tests.commands.deaths import dying
from integration_tests.commands.user import run
from source_google_ads.warehouse.loading import loader

PLAIN, FILTERED, SPEND, HISTORY = "campaign_performance", "custom_live", "ad_spend_daily", "campaign_history"
DAILY = {
    "campaign_id": "campaign",
    "segments_date": "day",
    "metrics_cost_micros": "cost",
    "metrics_conversions": "conversions",
    "metrics_conversions_value": "worth",
    "note": "note",
}
NAMED = {"campaign_id": "campaign", "campaign_name": "name", "campaign_status": "status"}
# The columns that are looked at, with their names here.
COLUMNS = {
    PLAIN: DAILY,
    FILTERED: DAILY | {"campaign_name": "name"},
    SPEND: {"campaign_id": "campaign", "stat_date": "day", "spend": "cost", "conversions": "conversions"},
    "campaign": NAMED,
    HISTORY: NAMED,
    "label": {"label_name": "name"},
    "customer": {"customer_status": "status"},
}
# They differ to the connector, and pick the same rows.
FILTERS = ("campaign.status = 'ENABLED'", "campaign.status != 'PAUSED'")
# Google keeps 37 months. In the last of them, a day without rows may only have been let go.
SURELY_SERVED, SURELY_GONE = 1090, 1130
# As many as it takes for an empty answer to be doubted.
LASTING_CAMPAIGNS = 3


class Life:
    """An agency, its warehouse, and all that can happen to either."""

    def __init__(self, google, user, seed):
        self.google, self.user, self.random, self.numbers = google, user, random.Random(seed), count(1)
        manager, self.days = google.add_manager(9000000000), set()
        self.clients = [google.add_account(1000000000 + number, manager=manager) for number in range(3)]
        for client in self.clients:
            for _ in range(LASTING_CAMPAIGNS):
                client.create("campaign", name=self.new_name())
            for age in (0, 3, 20, 50, 400, 1060, 1080):
                self.add_fact(client, age)
        self.query, self.filter = {"name": "live"}, 0
        start = str(self.clients[0].today() - timedelta(1085))
        settings = {"custom_queries": [self.query], "start_date": start, "num_workers": 1, "max_retries": 0}
        user.configure(manager, FIGURES, *(name for name in COLUMNS if name != FILTERED), **settings)
        self.cancelled, self.excluded, self.refusing, self.edited, self.backups = set(), set(), set(), set(), set()
        self.is_retired = self.owes_reset = self.is_history_touched = self.was_ever_edited = False
        self.shards = 1
        # By the time of a run and an account's days: the table's cost on them, unless it had been tampered with.
        self.costs_at = {}
        # By account: its today when the history last read it well.
        self.read_through = {}
        self.tampered, self.was_clock_wrong = set(), False
        self.command("sync")
        user.query(f"alter table {PLAIN} add column note varchar; update {PLAIN} set note = id")
        user.query(
            f"insert into {PLAIN} (id, customer_id, segments_date, metrics_cost_micros) "
            f"values ('by hand', {self.clients[0].id}, '2020-02-02', 5)"
        )

    # At Google.

    def change_a_day(self):
        client, age = self.random.choice(self.clients), self.random.choice([0, 3, 20, 50])
        recent = [fact for ago in range(90) for fact in client.facts(client.today() - timedelta(ago))]
        if not recent or (change := self.random.random()) < 0.3:
            self.add_fact(client, age)
        elif change < 0.6:
            client.drop(self.random.choice(recent))
        else:
            client.restate(self.random.choice(recent), **self.new_figures())

    def change_an_entity(self):
        client, change = self.random.choice(self.clients), self.random.random()
        self.google.clock.advance(timedelta(seconds=1))
        if change < 0.6:
            campaign = self.random.choice(client.all("campaign")[:2])
            client.edit(campaign, name=self.new_name(), status=self.random.choice(["PAUSED", "PAUSED", "ENABLED"]))
        elif change < 0.8:
            if spare := client.all("campaign")[LASTING_CAMPAIGNS:]:
                client.remove(spare[0], gone=True)
            else:
                client.create("campaign", name=self.new_name())
        elif labels := client.all("label"):
            client.delete(labels[0])
        else:
            client.create("label", name=self.new_name())

    def retire_or_restore_a_field(self):
        self.is_retired = not self.is_retired
        versions = self.google.versions
        versions.drop_field("metrics.conversions_value") if self.is_retired else versions.restore_fields()

    def refuse_or_allow_a_field(self):
        self.refusing ^= {self.random.choice(self.clients).id}

    def cancel_or_reopen_a_client(self):
        client = self.random.choice(self.clients[1:])
        self.cancelled ^= {client.id}
        client.edit(client.customer, status="CANCELED" if client.id in self.cancelled else "ENABLED")

    def suspend_or_restore_a_client(self):
        client = self.random.choice([each for each in self.clients if each.id not in self.cancelled])
        client.edit(client.customer, status="SUSPENDED" if client.customer.get("status") == "ENABLED" else "ENABLED")

    def let_time_pass(self):
        self.google.clock.advance(timedelta(days=self.random.choice([1, 8, 80, 200])))

    # In the config.

    def edit_the_config(self):
        config, change = self.user.config, self.random.choice(["exclude", "extra", "shards", "filter", "window"])
        if change == "exclude":
            self.excluded ^= {self.random.choice(self.clients[1:]).id}
            config["excluded_customer_ids"] = sorted(map(str, self.excluded))
        elif change == "extra":
            field = self.random.choice(["metrics.engagements", "campaign.advertising_channel_type"])
            config["extra_fields"] = [{"stream": PLAIN, "fields": [field]}]
        elif change == "shards":
            self.shards = 3 - self.shards
        elif change == "filter":
            self.filter, self.owes_reset = 1 - self.filter, True
        else:
            config["conversion_window_days"] = self.random.choice([2, 30, 60])

    # By the user's own SQL.

    def tamper(self):
        table, client = self.random.choice(list(COLUMNS)), self.random.choice(self.clients)
        change = self.random.choice(["truncate", "drop", "delete", "delete", "double", "restore", "restore", "edit"])
        if not self.user.types(table):
            return
        self.is_history_touched |= table == HISTORY
        if table == PLAIN:
            self.tampered |= {each.id for each in self.clients}
        own = f"customer_id = {client.id}"
        if change == "restore" and table in self.backups:
            names = ", ".join(self.user.types(f"backup_{table}").keys() & self.user.types(table).keys())
            self.user.query(f"delete from {table}; insert into {table} ({names}) select {names} from backup_{table}")
            self.edited |= {each.id for each in self.clients} if self.was_ever_edited else set()
        elif change == "restore":
            self.backups.add(table)
            self.user.query(f"create table backup_{table} as select * from {table}")
        elif change == "delete":
            self.user.query(f"delete from {table} where id = (select max(id) from {table} where {own})")
        elif change == "double" and table != HISTORY:
            self.user.query(f"insert into {table} select * from {table} where {own}")
        elif change == "edit" and table in (PLAIN, FILTERED):
            # No tally shows this, so it is owed only by a repair.
            self.user.query(f"update {table} set metrics_cost_micros = 1 where {own}")
            self.edited.add(client.id)
            self.was_ever_edited = True
        elif change in ("truncate", "drop"):
            self.user.query(f"{change} table {table}")

    def lose_state(self):
        stream = self.random.choice([*COLUMNS, FIGURES])
        losses = [
            "delete from _google_ads_state",
            f"delete from _google_ads_state where stream = '{stream}'",
            f"update _google_ads_state set state = 'x' where stream = '{stream}'",
            f"delete from _google_ads_state where id like '%|{self.random.choice(self.clients).id}'",
            f"delete from _google_ads_tables where name = '{stream}'",
        ]
        self.user.query(self.random.choice(losses))

    # The commands.

    def sync(self):
        self.command("sync", *["--reset", FILTERED] * (self.owes_reset and self.random.random() < 0.5))

    def sync_with_a_failing_account(self):
        self.command("sync", failing=self.random.choice(self.clients).id)

    def sync_through_an_outage(self):
        """One account's answers are empty or shortened, whatever the read is for. The next command is answered well."""
        client, kept_days = self.random.choice(self.clients), self.random.choice([None, None, 10, 395])
        fault = faults.shortened(client.today() - timedelta(kept_days)) if kept_days else faults.no_rows()
        commands = [["sync"], ["sync"], ["sync", "--reset", self.random.choice(list(COLUMNS))], ["verify", "--repair"]]
        for command in self.random.choices(commands, k=2):
            self.command(*command, outage=(client.id, fault))
        self.command("sync")

    def sync_with_a_wrong_clock(self):
        with wrong_clock(timedelta(days=self.random.choice([365, 20, -5, -365]))):
            self.command("sync", is_clock_right=False)
        self.was_clock_wrong = True
        self.read_through.clear()
        self.is_history_touched = True  # a version that was dated wrongly is sent again

    def sync_and_die(self):
        reset = ["--reset", FILTERED] * (self.owes_reset and self.random.random() < 0.5)
        self.command("sync", *reset, dies_after=self.random.randrange(25))

    def reset(self):
        self.command("sync", "--reset", self.random.choice([*COLUMNS, FIGURES]), dies_after=self.random.randrange(40))

    def repair(self):
        self.command("verify", "--repair", dies_after=self.random.randrange(20))

    def settle(self):
        """A week brings the weekly read and a new try of lost fields, whose days the sync after that owes."""
        self.google.clock.advance(timedelta(days=8))
        self.command("sync", *["--reset", FILTERED] * self.owes_reset)
        self.google.clock.advance(timedelta(days=3))  # days that were truly dropped may be in doubt until then
        self.command("sync", must_succeed=True)
        self.command("sync", must_succeed=True)
        self.owes_reset = False
        if self.edited - self.away:
            self.command("verify", "--repair", must_succeed=True)
            self.edited &= self.away
        tables = self.tables()
        self.tampered &= self.away
        self.remember_the_figures(tables)
        self.check_figures(tables[FIGURES])
        for client in (each for each in self.clients if each.id not in self.away):
            own = {name: [row for row in tables[name] if row["account"] == client.id] for name in COLUMNS}
            self.check_reports(client, own)
            self.check_entities(client, own)
        statuses = {row["account"]: row["status"] for row in tables["customer"]}
        for client in (each for each in self.clients if each.id not in self.excluded):
            assert statuses[client.id] == client.customer.get("status")

    def command(
        self, name, *arguments, failing=None, outage=None, dies_after=None, must_succeed=False, is_clock_right=True
    ):
        google, before = self.google, self.tables()
        google.clock.advance(timedelta(hours=1))
        # A custom query stops at a retired field, so its author takes that out.
        fields = "campaign.id, campaign.name, metrics.cost_micros" + ", metrics.conversions_value" * (
            not self.is_retired
        )
        self.query["query"] = f"SELECT {fields} FROM campaign WHERE {FILTERS[self.filter]}"
        said = "Unrecognized field in the query: 'metrics.conversions'."
        google.inject(
            faults.ads_error("queryError", "UNRECOGNIZED_FIELD", said),
            lambda each: each.customer_id in self.refusing and re.search(r"metrics\.conversions\b", each.query or ""),
        )
        google.inject(faults.bare(500), lambda each: failing and each.customer_id == failing)
        if outage:
            google.inject(outage[1], lambda each: each.customer_id == outage[0] and each.resource != "change_status")
        for number in range(1, self.shards + 1):
            self.user.config["shard"] = f"{number}/{self.shards}"
            with nullcontext() if dies_after is None else dying(dies_after):
                outcome = run(google, name, *self.user._options(), *arguments)
                print(" ", name, *arguments, "exits with", outcome.code, *re.findall("\n(?:Warn|Err).*", outcome.text))
                assert not re.search(r"Error: \w+Error", outcome.text), outcome.text
                is_idle = name == "verify" and "nothing to compare" in outcome.text
                is_behind = outcome.code == 3 and "is cancelled" in outcome.text and self.cancelled - self.excluded
                assert outcome.code == 0 or not must_succeed or is_idle or is_behind, outcome.text
        google.clear_faults()
        after = self.tables()
        self.check_nothing_is_lost(before, after, outage and outage[0])
        if is_clock_right:
            self.remember_the_figures(after)

    # What must hold.

    def check_nothing_is_lost(self, before, after, in_outage):
        served = {client.id: self.served(client) for client in self.clients}
        # An outage may take a day or two, which look like any that Google drops. They are read again.
        lost_days = {name: set() for name in before}
        assert {row["id"] for row in before.pop(FIGURES)} <= {row["id"] for row in after[FIGURES]}
        del before["through"]
        for name, rows in before.items():
            for row in rows:
                same = [each for each in after[name] if each["id"] == row["id"]]
                age = (self.clients[0].today() - row["day"]).days if "day" in row else 0
                if name == "customer":
                    assert same, row
                elif name in (HISTORY, "set aside") or row["account"] in self.away or age > SURELY_GONE:
                    kept = [*same, *after["set aside"] * (name == FILTERED)]
                    assert any(row.items() <= each.items() for each in kept), (name, row)
                elif name == "campaign":
                    assert same and all(each["name"] for each in same) >= bool(row["name"]), row
                elif name != "label" and (row["campaign"], row["day"]) in served[row["account"]]:
                    if name == FILTERED and after["set aside"].count(row) > before["set aside"].count(row):
                        continue
                    if not same and row["account"] == in_outage:
                        lost_days[name].add(row["day"])
                        assert len(lost_days[name]) < 3, (name, row)
                        continue
                    assert same, (name, row)
                    twins = [each for each in rows if each["id"] == row["id"]]
                    for column in {"note", *self.lost_columns(row["account"])} & row.keys():
                        assert same[0][column] in [each[column] for each in twins], (name, column, row)

    def remember_the_figures(self, tables):
        """After any run, even one that died, note the table's cost on the days that had ended when they were read."""
        today = self.clients[0].today()
        self.read_through |= dict(tables["through"])
        for account_id, through in self.read_through.items():
            if account_id not in self.tampered:
                days = (account_id, str(today - timedelta(SURELY_SERVED)), str(through))
                costs = Counter()
                for row in tables[PLAIN]:
                    costs[row["account"], str(row["day"])] += row["cost"]
                self.costs_at[self.google.clock.now(), days] = on_days(costs, *days)

    def check_figures(self, versions):
        for (moment, days), costs in self.costs_at.items():
            assert on_days(as_of(versions, moment, "metrics_cost_micros"), *days) == costs, moment
        last_figures = {}
        for version in sorted(versions, key=valid_from):
            row_id = version["id"].rpartition("|")[0]
            figures = [value for name, value in version.items() if name.startswith("metrics_")]
            assert self.was_clock_wrong or figures != last_figures.get(row_id), "a version that changes nothing"
            last_figures[row_id] = figures

    def check_reports(self, client, tables):
        served, first = self.served(client), client.today() - timedelta(SURELY_SERVED)
        enabled = {each.id for each in client.all("campaign") if each.get("status") == "ENABLED"}
        for name in (PLAIN, SPEND, FILTERED):
            rows = [row for row in tables[name] if row["day"] >= first]
            stored = sorted((row["campaign"], row["day"]) for row in rows)
            owed = {key for key in served if key[1] >= first}
            if name == FILTERED:
                owed = {key for key in owed if key[0] in enabled or key in stored}
            assert stored == sorted(owed), name
            for row in rows:
                truth = served[row["campaign"], row["day"]]
                columns = (truth.keys() & row.keys()) - self.lost_columns(client.id)
                assert {each: row[each] for each in columns} == {each: truth[each] for each in columns}, (name, row)
            if name == FILTERED:
                names = {(row["campaign"], row["name"]) for row in rows}
                assert len(names) == len(dict(names)), "a campaign has two names"

    def check_entities(self, client, tables):
        campaigns = sorted((each.get("name"), each.get("status")) for each in client.all("campaign"))
        live = [(row["name"], row["status"]) for row in tables["campaign"] if row["status"] != "REMOVED"]
        assert sorted(live) == campaigns
        assert [row["name"] for row in tables["label"]] == [each.get("name") for each in client.all("label")]
        last = {row["campaign"]: (row["name"], row["status"]) for row in tables[HISTORY]}
        assert sorted(each for each in last.values() if each[1] != "REMOVED") == campaigns
        versions = [(row["campaign"], row["name"], row["status"]) for row in tables[HISTORY]]
        assert self.is_history_touched or len(set(versions)) == len(versions), "a version that changes nothing"

    # Helpers.

    @property
    def away(self):
        return self.cancelled | self.excluded

    def lost_columns(self, account_id):
        return {*["worth"] * self.is_retired, *["conversions"] * (account_id in self.refusing)}

    def new_name(self):
        return f"Name {next(self.numbers)}"

    def new_figures(self):
        return {name: next(self.numbers) + 1 for name in ("cost_micros", "conversions", "conversions_value")}

    def add_fact(self, client, age):
        day, campaign = client.today() - timedelta(age), self.random.choice(client.all("campaign")[:2])
        client.add_fact(day, campaign, impressions=1, **self.new_figures())
        self.days.add(day)

    def served(self, client):
        found = {}
        for fact in (fact for day in self.days for fact in client.facts(day)):
            sums = found.setdefault((fact.line.campaign.id, fact.day), {"cost": 0, "conversions": 0, "worth": 0})
            for name, figure in zip(sums, (fact.cost_micros, fact.conversions, fact.conversions_value), strict=True):
                sums[name] += figure
        return found

    def tables(self):
        """Read the tables as plain SQL sees them."""
        found = {name: [] for name in (*COLUMNS, FIGURES, "set aside", "through")}
        with closing(self.user.connect()) as connection:
            listed = connection.execute(
                "select table_name::text, array_agg(column_name::text) from information_schema.columns "
                f"where table_schema = '{self.user.target['schema']}' group by 1"
            )
            for table, present in listed.fetchall():
                if table == FIGURES:
                    found[table] = self.versions(connection)
                elif table == "sync_status":
                    is_read = (
                        f"stream = '{FIGURES}' and status = 'ok' and last_success_at = '{self.google.clock.now()}'"
                    )
                    through = f"select customer_id, synced_through from sync_status where {is_read}"
                    found["through"] = connection.execute(through).fetchall()
                elif (name := "set aside" if table.startswith(f"{FILTERED}_before") else table) in found:
                    wanted = {"id": "id", "customer_id": "account"} | COLUMNS.get(name, COLUMNS[FILTERED])
                    names = {column: short for column, short in wanted.items() if column in present}
                    order = " order by valid_from" * (name == HISTORY)
                    rows = connection.execute(f"select {', '.join(names)} from {table}{order}").fetchall()
                    found[name] += [dict(zip(names.values(), row, strict=True)) for row in rows]
        for row in found[SPEND]:
            row["campaign"], row["cost"] = int(row["campaign"]), row["cost"] * 1_000_000
        return found

    def versions(self, connection):
        names = ["id", "customer_id", "campaign_id", "segments_date", "segments_device"]
        names += ["metrics_cost_micros", "metrics_conversions", "metrics_conversions_value"]
        rows = connection.execute(f"select {', '.join(names)} from {FIGURES}").fetchall()
        return [dict(zip(names, row, strict=True), valid_from=row[0].rpartition("|")[2]) for row in rows]


WEIGHTS = {
    Life.change_a_day: 6,
    Life.change_an_entity: 5,
    Life.retire_or_restore_a_field: 1,
    Life.refuse_or_allow_a_field: 1,
    Life.cancel_or_reopen_a_client: 1,
    Life.suspend_or_restore_a_client: 1,
    Life.let_time_pass: 2,
    Life.edit_the_config: 3,
    Life.tamper: 4,
    Life.lose_state: 2,
    Life.sync: 2,
    Life.sync_with_a_failing_account: 1,
    Life.sync_through_an_outage: 2,
    Life.sync_with_a_wrong_clock: 1,
    Life.sync_and_die: 3,
    Life.reset: 1,
    Life.repair: 1,
    Life.settle: 0.5,
}


def seeds():
    first, _, last = os.environ.get("LIVES", "2").rpartition("-")
    return range(int(first or 1), int(last) + 1)


@pytest.mark.parametrize("seed", seeds())
def test_the_tables_come_to_equal_google_and_nothing_else_is_lost(google, user, monkeypatch, seed):
    monkeypatch.setattr(loader, "time", SimpleNamespace(monotonic=count(step=0.125).__next__))
    life = Life(google, user, f"{user.target['type']} {seed}")
    for step in [*life.random.choices(list(WEIGHTS), WEIGHTS.values(), k=26), Life.settle]:
        print(step.__name__)
        step(life)
