{{ config(enabled=true if var('agency_conversions_table', none) else false) }}
{{ source_google_ads.dashboard_model() }}

with spent as (
    select
        client_key,
        stat_month,
        currency,
        sum(spend) as spend,
        sum(conversions) as claimed_conversions,
        count(*) over (partition by client_key, stat_month) > 1 as has_mixed_currencies,
        {{ source_google_ads.has_mixed_attribution() }} as has_mixed_attribution
    from {{ ref('agency__monthly_spend') }}
    group by client_key, stat_month, currency
),

actual as (
    select client_key, stat_month, sum(conversions) as conversions
    from {{ ref('agency__actual_conversions') }}
    group by client_key, stat_month
)

select
    spent.client_key,
    spent.stat_month,
    spent.currency,
    spent.spend,
    spent.claimed_conversions,
    actual.conversions as actual_conversions,
    -- One currency's share of the spend over all of the conversions would flatter the client.
    case when not spent.has_mixed_currencies then {{ source_google_ads.ratio('spent.spend', 'actual.conversions') }} end
        as blended_cpa,
    spent.has_mixed_currencies,
    spent.has_mixed_attribution
from spent
left join actual on actual.client_key = spent.client_key and actual.stat_month = spent.stat_month
