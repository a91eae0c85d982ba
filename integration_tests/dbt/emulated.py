"""The emulators of BigQuery and Snowflake, as warehouses under test."""

import json
import re
from math import inf

from dev.host.values import bigquery_target, snowflake_target
from integration_tests.dbt.warehouse import Warehouse

_TYPES = {r"\btext\b": "string", r"decimal\(38, 9\)": "numeric", r"decimal\(20, 12\)": "float64"}


class EmulatedBigQuery(Warehouse):
    """dbt goes through the proxy, whose `jobs` are then all that dbt sent."""

    def __init__(self, host, emulator, proxy, dataset):
        super().__init__(host, bigquery_target(emulator.url, emulator.project, dataset))
        self._emulator, self._through_proxy = emulator, bigquery_target(proxy.url, emulator.project, dataset)
        proxy.inject(lambda request: request.job is not None, _name_the_new_table, times=inf)

    def query(self, sql):
        for theirs, ours in _TYPES.items():
            sql = re.sub(theirs, ours, sql)
        return self._emulator.sql(self.target["schema"], sql)

    def dbt(self, *arguments, **settings):
        return self.host.dbt(self._through_proxy, *arguments, project=self.project, **self.settings | settings)


class EmulatedSnowflake(Warehouse):
    """A schema of Snowflake's emulator."""

    def __init__(self, host, emulator, schema):
        super().__init__(host, snowflake_target(emulator.port, schema))
        # The emulator cannot put a temporary view in a schema, so the merge gets its rows from a transient table.
        self.model_settings = {"models": {"+tmp_relation_type": "transient"}}

    def query(self, sql):
        return self.host.call("dev.host.snowflake_query:query", self.target, sql.strip())


def _name_the_new_table(request, forward):
    """The adapter reads the destination of a CREATE TABLE AS, which the emulator leaves out."""
    reply = forward()
    job = json.loads(reply.body)
    statistics = job.get("statistics", {}).get("query", {})
    if statistics.get("statementType") == "CREATE_TABLE_AS_SELECT":
        job["configuration"]["query"]["destinationTable"] = statistics["ddlTargetTable"]
    return reply._replace(body=json.dumps(job).encode())
