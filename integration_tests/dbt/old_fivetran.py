"""What Fivetran left behind for September's clients, small enough to work out on paper."""

from datetime import date

FORMER_CLIENT = 7778889999
# Fivetran ran from before the connector's first day to after it. Each of its days cost 7 micros.
OLD_DAYS = [date(2026, 8, day) for day in range(22, 29)]
OLD_COST = 7
TAKEN_OFF_LABEL = 99


def old_tables(schema, boots):
    """Give the SQL for 6 of Fivetran's tables. They lack some of its columns, as older ones do."""
    campaign = boots.first("campaign").id
    days = ", ".join(
        f"('old {account} {day}', {account}, '{day}', {id}, 'MOBILE', {OLD_COST}, 0.5)"
        for account, id in ((boots.id, campaign), (FORMER_CLIENT, 1))
        for day in OLD_DAYS
    )
    keys = "_fivetran_id text, customer_id bigint, date date, id bigint, device text"
    stats = f"{keys}, cost_micros bigint, ctr decimal(20, 12)"
    version = "id bigint, updated_at timestamp, _fivetran_active boolean"
    return f"""
        create schema {schema};
        create table {schema}.account_stats ({stats});
        create table {schema}.campaign_stats ({stats});
        insert into {schema}.account_stats values {days};
        insert into {schema}.campaign_stats values {days};
        create table {schema}.account_history ({version}, descriptive_name text);
        insert into {schema}.account_history values ({FORMER_CLIENT}, '2025-01-01 12:00:00', true, 'Former');
        create table {schema}.campaign_history ({version}, customer_id bigint, name text);
        insert into {schema}.campaign_history values
            ({campaign}, '2025-01-01 12:00:00', false, {boots.id}, 'First name'),
            ({campaign}, '2026-01-01 12:00:00', true, {boots.id}, 'Second name'),
            ({campaign}, '2026-09-20 12:00:00', true, {boots.id}, 'Seen by both'),
            (1, '2025-01-01 12:00:00', true, {FORMER_CLIENT}, 'Former, at first'),
            (1, '2025-06-01 12:00:00', true, {FORMER_CLIENT}, 'Former, at last');
        create table {schema}.label (id bigint, name text);
        insert into {schema}.label values ({TAKEN_OFF_LABEL}, 'Old');
        create table {schema}.campaign_label_history (campaign_id bigint, label_id bigint, _fivetran_start timestamp);
        insert into {schema}.campaign_label_history values
            ({campaign}, {TAKEN_OFF_LABEL}, '2026-01-01 12:00:00'), (1, {TAKEN_OFF_LABEL}, '2026-01-01 12:00:00');
    """
