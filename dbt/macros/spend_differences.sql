{# One stream's spend, by account, day and the given ids. #}
{% macro spend_by(stream, ids) %}
    {%- if stream == 'ad_spend_daily' -%}
        {#- The merged table rather than its source, so that a fault in the merge shows too. -#}
        {%- set table, filter = ref('agency__ad_spend_daily'), "platform = 'google_ads'" -%}
        {%- set names = {'customer_id': 'account_id', 'ad_group_id': 'adgroup_id', 'ad_group_ad_ad_id': 'ad_id',
            'segments_date': 'stat_date', 'metrics_cost': 'spend'} -%}
    {%- else -%}
        {%- set table, filter, names = ref('google_ads__' ~ stream), 'true', {} -%}
    {%- endif -%}
    {%- set types = dict({'customer_id': 'integer', 'segments_date': 'date', 'metrics_cost': 'decimal'},
        **dict.fromkeys(ids, 'integer')) -%}
    {%- set columns = source_google_ads.columns_of(table) -%}
    select
    {%- for name, type in types.items() %}
        {%- set column = names.get(name, name) %}
        {{ source_google_ads.as_type(column if column in columns else 'null', type) }} as {{ name }}{{ ',' if not loop.last }}
    {%- endfor %}
    from {{ table }}
    where {{ filter }}
{% endmacro %}

{#
    By account, the first day that a stream holds and the last whose figures had stopped moving when it was read. An
    account that is no longer synced is left out, since no sync would ever mend it.
#}
{% macro settled_days(stream, rows) %}
    {{ source_google_ads.still_synced('(' ~ source_google_ads.held_days(stream, rows) ~ ')') }}
{% endmacro %}

{% macro held_days(stream, rows) %}
    select
        customer_id,
        min(segments_date) as first_day,
        coalesce(max(synced_through), max(segments_date))
            - {{ source_google_ads.whole_number_setting('google_ads_provisional_days', 2) }} as last_day,
        max(is_behind) as is_behind
    from (
        select customer_id, segments_date, cast(null as date) as synced_through, 0 as is_behind from {{ rows }}
        union all
        select customer_id, cast(null as date), synced_through, case when status = 'ok' then 0 else 1 end
        from {{ ref('google_ads__sync_status') }}
        where stream = '{{ stream }}'
    ) as evidence
    group by customer_id
{% endmacro %}

{# The settled days on which two streams disagree, within the history that both have. #}
{% macro spend_differences(one, other, ids=[]) %}
{%- set keys = (['customer_id', 'segments_date'] + ids) | join(', ') -%}
with one_rows as ({{ source_google_ads.spend_by(one, ids) }}),
other_rows as ({{ source_google_ads.spend_by(other, ids) }}),
one_days as ({{ source_google_ads.settled_days(one, 'one_rows') }}),
other_days as ({{ source_google_ads.settled_days(other, 'other_rows') }}),

sums as (
    select {{ keys }}, sum(one_spend) as {{ one }}, sum(other_spend) as {{ other }}
    from (
        select {{ keys }}, metrics_cost as one_spend, 0 as other_spend from one_rows
        union all
        select {{ keys }}, 0, metrics_cost from other_rows
    ) as both_streams
    {#- What is spent outside any ad has no counterpart in a report of ads. #}
    where {{ ids[-1] if ids else 'customer_id' }} is not null
    group by {{ keys }}
)

select sums.*
from sums
inner join one_days on one_days.customer_id = sums.customer_id
inner join other_days on other_days.customer_id = sums.customer_id
where sums.{{ one }} <> sums.{{ other }}
{%- for days in ('one_days', 'other_days') %}
    and sums.segments_date <= {{ days }}.last_day
    and (sums.segments_date >= {{ days }}.first_day or ({{ days }}.first_day is null and {{ days }}.is_behind = 0))
{%- endfor %}
{% endmacro %}
