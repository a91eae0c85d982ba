{{ config(enabled=true if var('agency_conversions_table', none) else false) }}
{{ source_google_ads.dashboard_model() }}

with claimed as (
    select
        client_key,
        stat_month,
        platform,
        sum(conversions) as conversions,
        case when {{ source_google_ads.has_mixed_attribution() }} then 'mixed' else min(attribution_setting) end
            as attribution_setting
    from {{ ref('agency__monthly_spend') }}
    group by client_key, stat_month, platform
),

actual as (
    select client_key, stat_month, sum(conversions) as conversions
    from {{ ref('agency__actual_conversions') }}
    group by client_key, stat_month
)

{%- set client_month = 'over (partition by claimed.client_key, claimed.stat_month)' %}

select
    claimed.client_key,
    claimed.stat_month,
    claimed.platform,
    claimed.conversions as claimed_conversions,
    actual.conversions as actual_conversions,
    credited.conversions as credited_conversions,
    {{ source_google_ads.ratio('claimed.conversions', 'actual.conversions') }} as claimed_to_actual,
    {{ source_google_ads.ratio('sum(claimed.conversions) ' ~ client_month, 'actual.conversions') }} as all_claimed_to_actual,
    claimed.attribution_setting,
    {{ source_google_ads.has_mixed_attribution(client_month) }} as has_mixed_attribution
from claimed
left join actual on actual.client_key = claimed.client_key and actual.stat_month = claimed.stat_month
left join {{ ref('agency__actual_conversions') }} as credited
    on credited.client_key = claimed.client_key
    and credited.stat_month = claimed.stat_month
    and credited.platform = claimed.platform
