{{ source_google_ads.dashboard_model() }}
{%- set setting = 'google_ads_mature_after_days' -%}
{%- set mature_after = source_google_ads.checked(var(setting, 30), '[1-9][0-9]{0,2}', setting, 'a number of days, from 1 to 999') | int -%}
{#- Campaigns and conversion actions change, so older days say less about the next ones. -#}
{%- set days_measured = 90 -%}
{%- set figures = {
    'conversions': 'metrics_conversions', 'conversions_value': 'metrics_conversions_value', 'spend': 'metrics_cost',
} -%}
{%- set types = dict({'row_id': 'text', 'segments_date': 'date'}, **dict.fromkeys(figures.values(), 'decimal')) -%}
{%- set age = source_google_ads.spelled('days_between', 'mature_days.segments_date', 'read_days.read_day') -%}
{%- set in_order = 'over (partition by customer_id, row_id order by valid_from)' %}

with accounts as ({{ source_google_ads.account_days() }}),

-- What each version adds to the one before. A row that comes late adds all that it has, and a dropped one takes it back.
steps as (
    select
        customer_id,
        segments_date,
        valid_from
    {%- for name, column in figures.items() %},
        coalesce({{ column }}, 0) - coalesce(lag({{ column }}) {{ in_order }}, 0) as {{ name }}
    {%- endfor %}
    from ({{ source_google_ads.versions('campaign_performance', types) }}) as versions
),

changes as (
    select
        customer_id,
        segments_date,
        read_day
    {%- for name in figures %},
        sum({{ name }}) as {{ name }}
    {%- endfor %}
    from (
        select
            steps.*,
            -- A day had ended when it got its first version, even if the account's zone has changed since.
            greatest(
                {{ source_google_ads.spelled('day_in_zone', 'valid_from', 'time_zone') }},
                {{ source_google_ads.spelled('days_after', 'segments_date', 1) }}
            ) as read_day
        from steps
        inner join accounts on accounts.customer_id = steps.customer_id
    ) as dated
    group by customer_id, segments_date, read_day
),

-- Each day's first sync gives yesterday its version. So a day without one is a pause, on which the figures were stale.
read_days as (
    select
        customer_id,
        read_day,
        -- How far back the backfill had come. A later day without a row had none at Google.
        min(oldest_day) over (partition by customer_id order by read_day rows unbounded preceding) as backfilled_from
    from (select customer_id, read_day, min(segments_date) as oldest_day from changes group by customer_id, read_day) as polled
),

-- A day is mature only once it was read at that age, so an account that is no longer synced gains none.
mature_days as (
    select
        changes.customer_id,
        changes.segments_date
    {%- for name in figures %},
        sum(changes.{{ name }}) as {{ name }}
    {%- endfor %}
    from changes
    inner join (
        select customer_id, max(read_day) as last_read_day from read_days group by customer_id
    ) as latest on latest.customer_id = changes.customer_id
    where {{ source_google_ads.spelled('days_between', 'changes.segments_date', 'latest.last_read_day') }}
        between {{ mature_after + 1 }} and {{ mature_after + days_measured }}
    group by changes.customer_id, changes.segments_date
),

measured as (
    select
        mature_days.customer_id,
        mature_days.segments_date,
        {{ source_google_ads.as_type(age, 'integer') }} as days_since_click
    {%- for name in figures %},
        sum(coalesce(changes.{{ name }}, 0)) over (
            partition by mature_days.customer_id, mature_days.segments_date order by read_days.read_day rows unbounded preceding
        ) as {{ name }},
        mature_days.{{ name }} as latest_{{ name }}
    {%- endfor %}
    from mature_days
    inner join read_days on read_days.customer_id = mature_days.customer_id
    left join changes
        on changes.customer_id = mature_days.customer_id
        and changes.segments_date = mature_days.segments_date
        and changes.read_day = read_days.read_day
    where {{ age }} between 1 and {{ mature_after }}
        and read_days.backfilled_from <= mature_days.segments_date
),

ages as (
    select
        customer_id,
        days_since_click,
        count(*) as measured_days,
        min(segments_date) as first_day,
        max(segments_date) as last_day
    {%- for name in figures %},
        sum({{ name }}) as {{ name }},
        sum(latest_{{ name }}) as latest_{{ name }}
    {%- endfor %}
    from measured
    group by customer_id, days_since_click
)

select
    ages.customer_id,
    {{ source_google_ads.client_key('ages') }},
    accounts.account_name,
    accounts.currency,
    ages.days_since_click,
    ages.measured_days,
    ages.first_day,
    ages.last_day
{%- for name in figures %},
    ages.{{ name }},
    ages.latest_{{ name }},
    {{ source_google_ads.ratio('ages.' ~ name, 'ages.latest_' ~ name) }} as {{ name }}_share
{%- endfor %}
from ages
inner join accounts on accounts.customer_id = ages.customer_id
{{ source_google_ads.join_client_keys('ages') }}
