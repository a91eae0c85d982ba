"""What `sync` asks of Snowflake, whose warehouse is billed while it is awake."""

import subprocess

from dev.sandbox import seed_account


def test_a_quiet_hour_takes_few_statements_and_a_sync_prints_no_warning(google, snowflake, on_snowflake):
    on_snowflake.configure(seed_account(google.add_account(1112223333), days=3, full=False), "overview")
    with on_snowflake.start_sync(stderr=subprocess.PIPE) as process:
        assert (process.communicate()[1], process.returncode) == ("", 0)
    with snowflake.proxy() as proxy:
        on_snowflake.to = snowflake.url_with(token="made-up-token", port=proxy.port)
        on_snowflake.sync(hours=1)
    assert proxy.summaries.count("commit") == 1
    assert len(proxy.requests) <= 64
