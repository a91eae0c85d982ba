{#
    A report as Fivetran's table. `own` gives each column that not all of them share: its type, and the report's column
    or an expression. An account's day comes whole from one side: from the report if that was read, or else from Fivetran.
#}
{% macro fivetran_stats(name, own, stream=none) %}
    {{- source_google_ads.as_fivetran_view(name) -}}
    {%- set stream = stream or name -%}
    {%- set columns = dict({
        '_fivetran_id': ('text', 'id'),
        '_fivetran_synced': ('timestamp', 'synced_at'),
        'customer_id': ('integer', 'customer_id'),
        'date': ('date', 'segments_date'),
    }, **own) -%}
    {%- for type, metrics in {
        'integer': [
            'clicks', 'impressions', 'cost_micros', 'view_through_conversions', 'interactions', 'active_view_impressions',
            'active_view_measurable_impressions', 'active_view_measurable_cost_micros',
        ],
        'float': [
            'conversions', 'conversions_value', 'all_conversions', 'all_conversions_value', 'active_view_measurability',
            'active_view_viewability',
        ],
    }.items() -%}
        {%- for metric in metrics -%}
            {%- do columns.update({metric: (type, 'metrics_' ~ metric)}) -%}
        {%- endfor -%}
    {%- endfor -%}

    {#- Any other metric that both tools have is kept too, so `extra_fields` can restore one that a dashboard reads. -#}
    {%- set table = source_google_ads.synced_table(stream, ['id', 'customer_id', 'segments_date', 'revision', '_ab_cdc_deleted_at']) -%}
    {%- set old_table = source_google_ads.old_fivetran_table(name) -%}
    {%- set old_columns = source_google_ads.columns_of(old_table) if old_table else [] -%}
    {%- set others = old_columns | reject('in', columns) | list -%}
    {%- for column in (adapter.get_columns_in_relation(table) if others else []) -%}
        {%- set metric = column.name | lower -%}
        {%- if metric.startswith('metrics_') and metric[8:] in others -%}
            {%- do columns.update({metric[8:]: (source_google_ads.kind_of(column), metric)}) -%}
        {%- endif -%}
    {%- endfor -%}

    {%- set stored, types = {'revision': 'integer', '_ab_cdc_deleted_at': 'timestamp'}, {} -%}
    {%- for column, (type, value) in columns.items() -%}
        {%- do types.update({column: type}) -%}
        {%- do stored.update({value: type}) if value.isidentifier() -%}
    {%- endfor -%}
    {%- set rows = source_google_ads.select_typed(table, stored) %}
    {%- set old_rows = source_google_ads.old_fivetran_rows(name, types, ['customer_id', 'date']) %}
    {%- set statuses = ref('google_ads__sync_status') %}

{% if old_columns -%}
-- Deletions count here, since they show that a day was read.
with days_with_rows as (select distinct customer_id, segments_date from ({{ rows }}) as stored),
read_days as ({{ source_google_ads.read_days('days_with_rows', statuses, stream) }})
{% endif -%}

select
{%- for column, (_, value) in columns.items() %}
    {{ value }} as {{ column }}{{ ',' if not loop.last }}
{%- endfor %}
from ({{ source_google_ads.current_rows(rows, 'customer_id, segments_date') }}) as report
{%- if old_columns %}

union all

select fivetran.*
from ({{ old_rows }}) as fivetran
left join read_days on read_days.customer_id = fivetran.customer_id
left join days_with_rows
    on days_with_rows.customer_id = fivetran.customer_id and days_with_rows.segments_date = fivetran.date
where days_with_rows.customer_id is null
    and not coalesce(fivetran.date between read_days.first_day and read_days.last_day, false)
{%- endif %}
{% endmacro %}

{#
    Each account's span of days in which no row means no traffic. Google also answers with no rows for days that it no
    longer keeps, so an empty start counts only if it is under 32 days long and under 3 years old.
#}
{% macro read_days(days_with_rows, statuses, stream) %}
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
            select customer_id, max(synced_from) as synced_from, max(synced_through) as synced_through
            from {{ statuses }}
            where stream = '{{ stream }}'
            group by customer_id
        ) as statuses using (customer_id)
        group by customer_id
    ) as spans
{% endmacro %}

{% macro fivetran_stats_by_device_and_network(name, own) %}
    {{ source_google_ads.fivetran_stats(name, dict(
        own, device=('text', 'segments_device'), ad_network_type=('text', 'segments_ad_network_type')
    )) }}
{% endmacro %}
