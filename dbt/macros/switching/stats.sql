{#
    A report's rows with a view's columns, and the `old_rows` of the days that it lacks. Those have the same columns,
    with their day in `old_day`. An account's day comes whole from one side: from the report if that was read.
#}
{% macro stats_of_both_tools(tool, stream, columns, old_rows, old_day) %}
    {%- set keys = {
        'id': 'text', 'customer_id': 'integer', 'segments_date': 'date', 'revision': 'integer', '_ab_cdc_deleted_at': 'timestamp',
    } -%}
    {%- set table = source_google_ads.synced_table(tool, stream, keys) -%}
    {%- set rows = source_google_ads.select_typed(table, dict(source_google_ads.own_columns(stream, columns.stored), **keys)) -%}
    {%- set current = source_google_ads.current_rows(rows, 'customer_id, segments_date') -%}
    {%- set statuses = ref('google_ads__sync_status') %}

{% if old_rows -%}
-- Deletions count here, since they show that a day was read.
with days_with_rows as (select distinct customer_id, segments_date from ({{ rows }}) as stored),
read_days as ({{ source_google_ads.read_days('days_with_rows', statuses, stream) }})
{% endif -%}

select
{%- for name, value in columns['values'].items() %}
    {{ value }} as {{ name }}{{ ',' if not loop.last }}
{%- endfor %}
from ({{ source_google_ads.with_present_values(current, columns.stored, columns.stored | reject('eq', stream) | list) }}) as known
{%- if old_rows %}

union all

select {% for name in columns.types %}loaded.{{ name }}{{ ', ' if not loop.last }}{% endfor %}
from ({{ old_rows }}) as loaded
left join read_days on read_days.customer_id = loaded.customer_id
left join days_with_rows
    on days_with_rows.customer_id = loaded.customer_id and days_with_rows.segments_date = loaded.{{ old_day }}
where days_with_rows.customer_id is null
    and not coalesce(loaded.{{ old_day }} between read_days.first_day and read_days.last_day, false)
{%- endif %}
{% endmacro %}

{#
    Each account's span of days in which no row means no traffic. Google also answers with no rows for days that it no
    longer keeps, so an empty start counts only if it is under 32 days long and under 3 years old.
#}
{% macro read_days(days_with_rows, statuses, stream) %}
    {%- set last_gap = source_google_ads.as_type("right(nullif(gaps, ''), 10)", 'date') -%}
    {%- set after_gaps = source_google_ads.spelled('days_after', last_gap, 1) %}
    select
        customer_id,
        case
            when coalesce(first_row, last_day) <= {{ source_google_ads.spelled('days_after', 'synced_from', 31) }}
                and last_day <= {{ source_google_ads.spelled('days_after', 'synced_from', 3 * 365) }}
                then synced_from
            else first_row
        end as first_day,
        last_day
    from (
        select
            customer_id,
            max(synced_from) as synced_from,
            -- A day that was repaired apart may lie before days that the backfill has yet to reach.
            min(case when synced_from is null or segments_date >= synced_from then segments_date end) as first_row,
            coalesce(max(synced_through), max(segments_date)) as last_day
        from {{ days_with_rows }}
        full join (
            select
                customer_id,
                -- `gaps` lists days that were never read, and ends with the last of them.
                max(case when {{ last_gap }} >= synced_from then {{ after_gaps }} else synced_from end) as synced_from,
                max(synced_through) as synced_through
            from {{ statuses }}
            where stream = '{{ stream }}'
            group by customer_id
        ) as statuses using (customer_id)
        group by customer_id
    ) as spans
{% endmacro %}
