{# Spend against each budget, by month. It starts in the month of the account's `today`, or of its `first_day`. #}
{% macro budget_pacing(since) %}
{%- set budget_key = 'customer_id, campaign_budget_id, stat_month' -%}
{%- set is_cut_short = '(accounts.is_stopped and months.stat_month >= '
    ~ source_google_ads.month_of('least(accounts.today, accounts.last_day)') ~ ')' -%}

with accounts as ({{ source_google_ads.account_days() }}),
figures as ({{ source_google_ads.daily_figures('campaign_performance', {'campaign_id': 'integer'}) }}),
reported as ({{ source_google_ads.reported_days('figures', 'campaign_performance') }}),

-- An account is stopped if Google has stopped its ads, or if we can no longer tell what it spends.
read_accounts as (
    select
        accounts.*,
        reported.first_day,
        reported.last_day,
        coalesce(accounts.account_status in ('CANCELED', 'CLOSED', 'SUSPENDED'), false)
            or synced.customer_id is null
            or (refused.customer_id is not null and reported.last_day < accounts.today) as is_stopped
    from accounts
    inner join reported on reported.customer_id = accounts.customer_id
    left join ({{ source_google_ads.still_synced('accounts') }}) as synced on synced.customer_id = accounts.customer_id
    left join (
        select distinct customer_id
        from {{ ref('google_ads__sync_status') }}
        where stream = 'campaign_performance' and status = 'refused'
    ) as refused on refused.customer_id = accounts.customer_id
),

-- A campaign that Google has suspended still has the status ENABLED.
suspended as (
    select customer_id, campaign_id
    from ({{ source_google_ads.select_typed(source('source_google_ads', 'campaign'), {
        'customer_id': 'integer', 'campaign_id': 'integer', 'campaign_serving_status': 'text',
    }) }}) as present
    where campaign_serving_status = 'SUSPENDED'
),

campaigns as (
    select versions.*, {{ source_google_ads.last_budget_id() }}
    from ({{ source_google_ads.versions_for_all_time('campaign', {
        'campaign_id': 'integer', 'campaign_status': 'text', 'campaign_budget_id': 'integer',
        'campaign_start_date_time': 'text', 'campaign_end_date_time': 'text',
    }) }}) as versions
),

budgets as ({{ source_google_ads.versions_for_all_time('campaign_budget', {
    'campaign_budget_id': 'integer', 'campaign_budget_name': 'text', 'campaign_budget_amount': 'decimal',
    'campaign_budget_explicitly_shared': 'boolean',
}, micros=['campaign_budget_amount']) }}),

days as (
    select
        customer_id,
        segments_date,
        {{ source_google_ads.month_of('segments_date') }} as stat_month,
        {{ source_google_ads.spelled('end_of_day', 'segments_date', 'time_zone') }} as day_end,
        -- A day was read to its end only if a later one was read too.
        segments_date < least(today, last_day) as is_whole
    from ({{ source_google_ads.with_each_day(
        'select * from read_accounts',
        source_google_ads.month_of(since), source_google_ads.spelled('month_end', 'today'), 'segments_date'
    ) }}) as account_days
    -- A past month that was never read did not spend nothing.
    where segments_date >= first_day
        and (segments_date <= last_day or not is_stopped)
        and ({{ source_google_ads.month_of('segments_date') }} <= last_day or segments_date >= {{ source_google_ads.month_of('today') }})
),

campaign_days as (
    select
        days.*,
        campaigns.last_budget_id as campaign_budget_id,
        listed.campaign_id,
        coalesce(figures.spend, 0) as spend,
        case when campaigns.known_from >= days.day_end then 1 else 0 end as is_assumed,
        -- Where its status on a day is not known, only its traffic says that it ran.
        figures.impressions > 0 or figures.spend > 0 or (
            campaigns.campaign_status = 'ENABLED'
            and campaigns.known_from < days.day_end
            and (days.is_whole or suspended.campaign_id is null)
            and {{ source_google_ads.as_type('days.segments_date', 'text') }}
                between coalesce(left(campaigns.campaign_start_date_time, 10), '')
                and coalesce(nullif(left(campaigns.campaign_end_date_time, 10), ''), '9999-12-31')
        ) as is_running
    from days
    inner join (
        select customer_id, campaign_id from campaigns
        union distinct
        select customer_id, campaign_id from figures
    ) as listed on listed.customer_id = days.customer_id
    left join campaigns
        on campaigns.customer_id = listed.customer_id
        and campaigns.campaign_id = listed.campaign_id
        and {{ source_google_ads.held_at('campaigns', 'days.day_end') }}
    left join suspended on suspended.customer_id = listed.customer_id and suspended.campaign_id = listed.campaign_id
    left join figures
        on figures.customer_id = listed.customer_id
        and figures.campaign_id = listed.campaign_id
        and figures.segments_date = days.segments_date
),

-- One row for a budget's day, however many campaigns drew on it.
budget_days as (
    select {{ budget_key }}, is_whole, segments_date, day_end, sum(spend) as spend, max(is_assumed) as is_assumed
    from campaign_days
    where is_running
    group by {{ budget_key }}, is_whole, segments_date, day_end
),

months as (
    select
        budget_days.customer_id,
        budget_days.campaign_budget_id,
        budget_days.stat_month,
        sum(spend) as spend,
        sum(case when is_whole then spend else 0 end) as spend_to_yesterday,
        sum(case when is_whole then 1 else 0 end * nullif(campaign_budget_amount, 0)) as budget_to_yesterday,
        sum(nullif(campaign_budget_amount, 0)) as month_budget,
        count(case when budgets.known_from >= day_end or is_assumed = 1 then 1 end) as assumed_days
    from budget_days
    left join budgets
        on budgets.customer_id = budget_days.customer_id
        and budgets.campaign_budget_id = budget_days.campaign_budget_id
        and {{ source_google_ads.held_at('budgets', 'budget_days.day_end') }}
    group by budget_days.customer_id, budget_days.campaign_budget_id, budget_days.stat_month
)

select
    months.customer_id,
    {{ source_google_ads.client_key('months') }},
    accounts.account_name,
    months.stat_month,
    months.campaign_budget_id,
    budgets.campaign_budget_name as budget_name,
    budgets.campaign_budget_explicitly_shared as is_budget_shared,
    accounts.currency,
    nullif(budgets.campaign_budget_amount, 0) as daily_budget,
    months.month_budget,
    months.spend,
    months.budget_to_yesterday,
    months.spend_to_yesterday,
    {{ source_google_ads.ratio('months.spend_to_yesterday', 'months.budget_to_yesterday') }} as pace,
    case when not {{ is_cut_short }} then {{ source_google_ads.ratio(
        source_google_ads.as_type('months.spend_to_yesterday', 'float') ~ ' * months.month_budget', 'months.budget_to_yesterday'
    ) }} end as projected_spend,
    months.assumed_days,
    {{ is_cut_short }} as is_stopped
from months
{{ source_google_ads.join_client_keys('months') }}
inner join read_accounts as accounts on accounts.customer_id = months.customer_id
left join budgets
    on budgets.customer_id = months.customer_id
    and budgets.campaign_budget_id = months.campaign_budget_id
    and {{ source_google_ads.held_at('budgets', source_google_ads.spelled(
        'end_of_day', source_google_ads.spelled('month_end', 'months.stat_month'), 'accounts.time_zone'
    )) }}
{% endmacro %}
