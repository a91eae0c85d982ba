{#- The rule of the `status` command: a read was due too long ago, or was noted under a clock in the future. -#}
{%- set hours = source_google_ads.whole_number_setting('google_ads_stale_after_hours', 48) -%}
{%- set now = source_google_ads.as_of() -%}
{%- set hours_before = source_google_ads.dialect()['hours_before'] -%}

with statuses as (
    select
        live.*,
        -- For a row without due_at: when the stream was last known to be current.
        case
            when status = 'ok' and {{ hours_before.format('synced_at', 1) }} <= {{ now }} then synced_at
            else coalesce(last_success_at, synced_at)
        end as current_at
    from ({{ source_google_ads.live_statuses() }}) as live
),

report_rows as (
    {%- for stream in ('customer_performance', 'campaign_performance', 'ad_spend_daily') %}
    select * from (
        {{ source_google_ads.select_typed(source('source_google_ads', stream), {'customer_id': 'integer', 'synced_at': 'timestamp'}) }}
    ) as {{ stream }}_rows
    {{ 'union all' if not loop.last }}
    {%- endfor %}
),

due_times as (
    select
        customer_id,
        stream,
        status,
        message,
        coalesce(due_at, current_at) as due_at,
        coalesce(checked_at, current_at) as checked_at
    from statuses

    union all

    select customer_id, 'any', 'unknown', 'Without sync_status, judged by its newest row.', max(synced_at), max(synced_at)
    from report_rows
    where (select count(*) from statuses) = 0
    group by customer_id
)

select *
from ({{ source_google_ads.still_synced('due_times') }}) as synced
where due_at is null
    or due_at < {{ hours_before.format(now, hours) }}
    or {{ hours_before.format('checked_at', 1) }} > {{ now }}
