{{ source_google_ads.dashboard_model() }}
{#- A campaign and a portfolio strategy name their targets alike. -#}
{%- set targets = {
    'target_cpa': (['TARGET_CPA', 'MAXIMIZE_CONVERSIONS'], ['target_cpa_target_cpa', 'maximize_conversions_target_cpa']),
    'target_roas': (
        ['TARGET_ROAS', 'MAXIMIZE_CONVERSION_VALUE'], ['target_roas_target_roas', 'maximize_conversion_value_target_roas']
    ),
    'target_impression_share': (['TARGET_IMPRESSION_SHARE'], ['target_impression_share_location_fraction']),
} -%}
{%- set of_campaign = {
    'campaign_id': 'integer', 'campaign_name': 'text', 'campaign_status': 'text', 'campaign_budget_id': 'integer',
    'campaign_bidding_strategy': 'text', 'campaign_bidding_strategy_type': 'text', 'is_removed': 'boolean',
} -%}
{%- set of_strategy = {'resource_name': 'text', 'bidding_strategy_name': 'text'} -%}
{%- for _, columns in targets.values() -%}
    {%- for column in columns -%}
        {%- do of_campaign.update({'campaign_' ~ column: 'decimal'}) -%}
        {%- do of_strategy.update({'bidding_strategy_' ~ column: 'decimal'}) -%}
    {%- endfor -%}
{%- endfor -%}

with accounts as ({{ source_google_ads.account_days() }}),
campaigns as (
    select
        versions.*,
        {{ source_google_ads.last_budget_id() }},
        lag(campaign_name) over (partition by customer_id, campaign_id order by valid_from) as name_before,
        row_number() over (partition by customer_id, campaign_id order by valid_from) = 1 as is_first
    from ({{ source_google_ads.versions('campaign', of_campaign) }}) as versions
),
strategies as ({{ source_google_ads.versions('bidding_strategy', of_strategy) }}),
budgets as ({{ source_google_ads.versions('campaign_budget', {
    'campaign_budget_id': 'integer', 'campaign_budget_amount': 'decimal', 'campaign_budget_total_amount': 'decimal',
    'campaign_budget_explicitly_shared': 'boolean',
}) }}),
figures as ({{ source_google_ads.daily_figures('campaign_performance', {'campaign_id': 'integer'}) }}),
reported as ({{ source_google_ads.reported_days('figures', 'campaign_performance') }}),

lives as (
    select
        campaigns.customer_id,
        campaigns.campaign_id,
        {{ source_google_ads.spelled('day_in_zone', 'campaigns.valid_from', 'accounts.time_zone') }} as first_day,
        least(accounts.today, coalesce(
            {{ source_google_ads.spelled('day_in_zone', 'campaigns.valid_to', 'accounts.time_zone') }}, accounts.today
        )) as last_day
    from campaigns
    inner join accounts on accounts.customer_id = campaigns.customer_id
    where not campaigns.is_removed
),

days as (
    select
        listed.*,
        accounts.account_name,
        accounts.currency,
        {{ source_google_ads.spelled('end_of_day', 'listed.segments_date', 'accounts.time_zone') }} as day_end
    from (
        select customer_id, campaign_id, segments_date from figures
        union distinct
        select customer_id, campaign_id, segments_date
        from ({{ source_google_ads.with_each_day('select * from lives', 'first_day', 'last_day', 'segments_date') }}) as lived
    ) as listed
    left join accounts on accounts.customer_id = listed.customer_id
)

select
    days.customer_id,
    {{ source_google_ads.client_key('days') }},
    days.account_name,
    days.campaign_id,
    days.segments_date,
    campaigns.campaign_id is not null as has_history,
    coalesce(campaigns.campaign_name, campaigns.name_before, earliest.campaign_name, present.campaign_name)
        as campaign_name,
    campaigns.campaign_status,
    campaigns.last_budget_id as campaign_budget_id,
    nullif(budgets.campaign_budget_amount, 0) as daily_budget,
    nullif(budgets.campaign_budget_total_amount, 0) as total_budget,
    budgets.campaign_budget_explicitly_shared as is_budget_shared,
    campaigns.campaign_bidding_strategy_type as bidding_strategy_type,
    coalesce(strategies.bidding_strategy_name, strategy_names.name) as portfolio_strategy_name,
{%- for name, (types, columns) in targets.items() %}
    case
        when campaigns.campaign_bidding_strategy_type not in ('{{ types | join("', '") }}') then null
        when campaigns.campaign_bidding_strategy is null
            then coalesce({% for column in columns %}nullif(campaigns.campaign_{{ column }}, 0), {% endfor %}null)
        else coalesce({% for column in columns %}nullif(strategies.bidding_strategy_{{ column }}, 0), {% endfor %}null)
    end as {{ name }},
{%- endfor %}
    days.currency,
{%- for name in ('spend', 'impressions', 'clicks', 'conversions', 'conversions_value') %}
    case
        when figures.campaign_id is not null then figures.{{ name }}
        when days.segments_date between reported.first_day and reported.last_day then 0
    end as {{ name }}{{ ',' if not loop.last }}
{%- endfor %}
from days
{{ source_google_ads.join_client_keys('days') }}
left join reported on reported.customer_id = days.customer_id
left join figures
    on figures.customer_id = days.customer_id
    and figures.campaign_id = days.campaign_id
    and figures.segments_date = days.segments_date
left join campaigns
    on campaigns.customer_id = days.customer_id
    and campaigns.campaign_id = days.campaign_id
    and {{ source_google_ads.held_at('campaigns', 'days.day_end') }}
-- A day before the history has no settings, but without a name it would be grouped with other campaigns' days.
left join campaigns as earliest
    on earliest.customer_id = days.customer_id and earliest.campaign_id = days.campaign_id and earliest.is_first
left join {{ ref('google_ads__campaigns') }} as present
    on present.customer_id = days.customer_id and present.campaign_id = days.campaign_id
left join budgets
    on budgets.customer_id = days.customer_id
    and budgets.campaign_budget_id = campaigns.last_budget_id
    and {{ source_google_ads.held_at('budgets', 'days.day_end') }}
left join strategies
    on strategies.resource_name = campaigns.campaign_bidding_strategy
    and {{ source_google_ads.held_at('strategies', 'days.day_end') }}
left join ({{ source_google_ads.strategy_names() }}) as strategy_names
    on strategy_names.resource_name = campaigns.campaign_bidding_strategy
