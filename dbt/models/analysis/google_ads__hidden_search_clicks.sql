{{ source_google_ads.dashboard_model() }}
{%- set campaign = {'campaign_id': 'integer'} -%}

with totals as ({{ source_google_ads.daily_figures('campaign_performance', campaign) }}),
listed as ({{ source_google_ads.daily_figures('search_term_view', campaign) }}),

-- A Search campaign may also show on the Display Network, where a click has no search term to hide.
elsewhere as ({{ source_google_ads.daily_figures(
    'campaign_network_performance', campaign,
    where="segments_ad_network_type not in ('SEARCH', 'SEARCH_PARTNERS')", filtered_on={'segments_ad_network_type': 'text'},
) }}),

-- Outside these days the terms may not have been read, and every click would seem hidden.
covered as (
    select customer_id, min(segments_date) as first_day, max(segments_date) as last_day
    from listed
    group by customer_id
),

days as (
    select
        totals.customer_id,
        {{ source_google_ads.client_key('totals') }},
        accounts.account_name,
        totals.campaign_id,
        campaigns.campaign_name,
        totals.segments_date,
        accounts.currency,
    {%- for name in ('clicks', 'spend') %}
        {%- set searched = 'totals.' ~ name ~ ' - coalesce(elsewhere.' ~ name ~ ', 0)' %}
        {{ searched }} as {{ name }},
        greatest({{ searched }} - coalesce(listed.{{ name }}, 0), 0) as hidden_{{ name }}{{ ',' if not loop.last }}
    {%- endfor %}
    from totals
    {{ source_google_ads.join_client_keys('totals') }}
    inner join covered on covered.customer_id = totals.customer_id
    inner join {{ ref('google_ads__campaigns') }} as campaigns
        on campaigns.customer_id = totals.customer_id and campaigns.campaign_id = totals.campaign_id
    left join {{ ref('google_ads__accounts') }} as accounts on accounts.customer_id = totals.customer_id
    {%- for part in ('listed', 'elsewhere') %}
    left join {{ part }}
        on {{ part }}.customer_id = totals.customer_id
        and {{ part }}.campaign_id = totals.campaign_id
        and {{ part }}.segments_date = totals.segments_date
    {%- endfor %}
    where campaigns.campaign_advertising_channel_type in ('SEARCH', 'SHOPPING')
        and totals.segments_date between covered.first_day and covered.last_day
)

select days.*, {{ source_google_ads.ratio(source_google_ads.as_type('hidden_clicks', 'decimal'), 'clicks') }} as hidden_click_share
from days
