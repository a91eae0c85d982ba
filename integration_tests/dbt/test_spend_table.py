"""The incremental merge, under what a destination can do to its source."""

from datetime import date

from integration_tests.dbt.warehouse import facts_of


def merge(warehouse):
    return warehouse.succeed("run", "--select", "agency__ad_spend_daily").nodes["agency__ad_spend_daily"]


def ids(warehouse, table, where="true"):
    return sorted(id for (id,) in warehouse.query(f"select id from {table} where {where}"))


def day_of(account, day):
    return f"account_id = '{account.id}' and stat_date = '2026-09-{day}'"


def test_an_unchanged_source_gives_the_merge_no_rows(built):
    assert built.query(merge(built).sql) == []


def test_deleted_removed_and_superseded_rows_leave_the_table(agency, built):
    boots = agency.boots
    everything = set(ids(built, "ad_spend_daily"))
    (deleted, *_), (removed, *_), (resent, *superseded), (placeholder, *emptied), cleared = (
        ids(built, "ad_spend_daily", day_of(boots, day)) for day in range(18, 23)
    )
    assert superseded and emptied and cleared
    built.query(f"""
        update ad_spend_daily set spend = 0, _ab_cdc_deleted_at = synced_at where id = '{deleted}';
        delete from ad_spend_daily where id = '{removed}' or {day_of(boots, 22)};
        update ad_spend_daily set revision = revision + 1 where id in ('{resent}', '{placeholder}');
        update ad_spend_daily set id = 'customers/{boots.id}|2026-09-21|%EMPTY', spend = 0 where id = '{placeholder}';
    """)

    merge(built)

    gone = {deleted, removed, *superseded, placeholder, *emptied, *cleared}
    assert ids(built, "agency__ad_spend_daily") == sorted(everything - gone)


def test_a_sync_that_lands_in_two_parts_and_late_ends_up_whole(agency, built):
    day = day_of(agency.boots, 19)
    first, *rest = ids(built, "ad_spend_daily", day)
    resend = """
        update ad_spend_daily set revision = revision + 1, spend = spend + 1,
            synced_at = synced_at - interval 9 day, fetched_at = fetched_at - interval 9 day
    """
    built.query(f"{resend} where id = '{first}'")
    merge(built)
    assert ids(built, "agency__ad_spend_daily", day) == [first]

    built.query(f"{resend} where id <> '{first}' and {day}")
    merge(built)

    expected, key = facts_of(agency.boots, agency.tea), (agency.boots.id, date(2026, 9, 19))
    expected[key] = (expected[key][0] + 1 + len(rest), *expected[key][1:])
    assert built.spend() == expected


def test_a_change_to_or_from_null_is_merged(agency, built):
    built.query(f"update ad_spend_daily set attribution_setting = null where {day_of(agency.tea, 19)}")
    merge(built)
    changed = ids(built, "agency__ad_spend_daily", "attribution_setting is null")
    assert changed == ids(built, "ad_spend_daily", day_of(agency.tea, 19)) != []
