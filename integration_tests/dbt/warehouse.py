"""A warehouse under test, and the figures that it should hold."""

import json
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

from dev.host.client import PACKAGE
from dev.host.values import address_of
from integration_tests.commands import user

SPEND_FIGURES = "sum(spend), sum(impressions), sum(clicks), sum(conversions), sum(conversion_value)"
REPORT_FIGURES = (
    "sum(metrics_cost), sum(metrics_impressions), sum(metrics_clicks), sum(metrics_conversions), "
    "sum(metrics_conversions_value)"
)


class Warehouse:
    def __init__(self, host, target, **settings):
        self.host = host
        self.target = target
        self.project = PACKAGE
        self.settings = settings
        self.loader = "PyAirbyte"
        self.model_settings = {}

    def sync(self, google, config, code=0):
        if self.loader == "sync":
            done = self._run_sync(google, config)
            assert done.code == code, done.text
            return done
        sync = self.host.sync(google, config, self.target)
        assert not sync.error, sync.error
        return sync

    def _run_sync(self, google, config):
        """In this process, since a new one spends longer on its imports than on a small sync."""
        self.host.release()
        environment = {"GOOGLE_ADS_WAREHOUSE": address_of(self.target)}
        if self.target["type"] == "bigquery":
            environment["BIGQUERY_EMULATOR_HOST"] = self.target["api_endpoint"]
        with TemporaryDirectory() as folder:
            (path := Path(folder, "config.json")).write_text(json.dumps(config))
            return user.run(google, "sync", "--config", path, "--schema", self.target["schema"], env=environment)

    def query(self, sql):
        return self.host.query(self.target, sql, keep_open=True)

    @contextmanager
    def changed(self, table, sql):
        """Run `sql`, and put the table's rows back afterwards."""
        self.query(f"create table kept_{table} as select * from {table}; {sql}")
        try:
            yield
        finally:
            self.query(f"delete from {table}; insert into {table} select * from kept_{table}; drop table kept_{table}")

    def dbt(self, *arguments, **settings):
        return self.host.dbt(self.target, *arguments, project=self.project, **self.settings | settings)

    def succeed(self, *arguments, **settings):
        run = self.dbt(*arguments, **settings)
        assert run.nodes or run.error
        assert not run.problems, run.problems
        return run

    def by_day(self, sql):
        """Key a query's rows by account and day, leaving out days of zeros."""
        return {(int(account), day): _to_micros(rest) for account, day, *rest in self.query(sql) if any(rest)}

    def spend(self, table="agency__ad_spend_daily"):
        return self.by_day(f"select account_id, stat_date, {SPEND_FIGURES} from {table} group by 1, 2")

    def report(self, stream):
        sql = f"select customer_id, segments_date, {REPORT_FIGURES} from google_ads__{stream} group by 1, 2"
        return self.by_day(sql)


def facts_of(*accounts):
    return {
        (account.id, day): _to_micros(
            [Decimal(t.cost_micros).scaleb(-6), t.impressions, t.clicks, t.conversions, t.conversions_value]
        )
        for account in accounts
        for day, t in account.totals().items()
    }


def config_of(google, manager, *resources, **settings):
    return {
        "credentials": google.credentials("refresh_token"),
        "customer_id": str(manager.id),
        "include_client_accounts": True,
        "resources": list(resources),
        "retry_backoff_ms": 0,
        **settings,
    }


def _to_micros(figures):
    """Round doubles; a decimal has to be exact."""
    return tuple(round(Decimal(figure), 6) if isinstance(figure, float) else figure for figure in figures)
