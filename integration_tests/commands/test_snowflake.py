"""What `sync` asks of Snowflake, whose warehouse is billed while it is awake."""

import subprocess

from snowflake.connector.cursor import SnowflakeCursor

from dev.sandbox import seed_account


def test_a_quiet_hour_takes_few_statements_and_a_sync_prints_no_warning(google, on_snowflake, monkeypatch):
    on_snowflake.configure(seed_account(google.add_account(1112223333), days=3, full=False), "overview")
    with on_snowflake.start_sync(stderr=subprocess.PIPE) as process:
        assert (process.communicate()[1], process.returncode) == ("", 0)
    sent, send = [], SnowflakeCursor._execute_helper

    def recorded(cursor, statement, *more, **options):
        sent.append(statement)
        return send(cursor, statement, *more, **options)

    monkeypatch.setattr(SnowflakeCursor, "_execute_helper", recorded)
    on_snowflake.sync(hours=1)
    assert sent.count("commit") == 1
    assert len(sent) <= 61
