{{ source_google_ads.dashboard_model() }}
{%- set days = source_google_ads.whole_number_setting('google_ads_search_term_days', 30) -%}
{%- set multiple = source_google_ads.whole_number_setting('google_ads_wasted_cpa_multiple', 5) -%}
{%- set campaign_term = 'customer_id, campaign_id, search_term' -%}
{%- set term = {'campaign_id': 'integer', 'ad_group_id': 'integer', 'search_term_view_search_term': 'text'} -%}
{%- set keyword = {'segments_keyword_info_text': 'text', 'segments_keyword_info_match_type': 'text'} -%}
{%- set figures = ['spend', 'impressions', 'clicks', 'conversions', 'all_conversions'] -%}
{%- set no_text = source_google_ads.as_type('null', 'text') -%}
{%- set day = 'customer_id, campaign_id, segments_date' -%}
{%- set match = 'customer_id, campaign_id, ad_group_id, search_term, keyword_text, keyword_match_type' -%}
{%- set today_in_utc = source_google_ads.spelled('day_in_zone', source_google_ads.as_of(), "'UTC'") -%}
{%- set before_window = 'coalesce(accounts.today, ' ~ today_in_utc ~ ') - ' ~ days -%}

with accounts as ({{ source_google_ads.account_days() }}),
by_keyword as ({{ source_google_ads.daily_figures('search_term_keyword_view', dict(term, **keyword)) }}),
by_ad_group as ({{ source_google_ads.daily_figures('search_term_view', term) }}),
by_campaign as ({{ source_google_ads.daily_figures(
    'campaign_search_term_view', {'campaign_id': 'integer', 'campaign_search_term_view_search_term': 'text'}
) }}),

-- The three reports overlap, so each adds only what the finer ones lack.
matches as (
    select
        {{ day }},
        ad_group_id,
        search_term_view_search_term as search_term,
        segments_keyword_info_text as keyword_text,
        segments_keyword_info_match_type as keyword_match_type,
        {{ figures | join(', ') }}
    from by_keyword

    union all

    select {{ day }}, ad_group_id, search_term_view_search_term, {{ no_text }}, {{ no_text }}
    {%- for name in figures %}, greatest(sum(sign * {{ name }}), 0){% endfor %}
    from (
        select {{ day }}, ad_group_id, search_term_view_search_term, 1 as sign, {{ figures | join(', ') }} from by_ad_group
        union all
        select {{ day }}, ad_group_id, search_term_view_search_term, -1, {{ figures | join(', ') }} from by_keyword
    ) as signed
    group by {{ day }}, ad_group_id, search_term_view_search_term
    having count(conversions) = count(*)

    union all

    select {{ day }}, {{ source_google_ads.as_type('null', 'integer') }}, campaign_search_term_view_search_term,
        {{ no_text }}, {{ no_text }}, {{ figures | join(', ') }}
    from by_campaign
    where
    {%- for finer in ('by_ad_group', 'by_keyword') %}
        {{ 'and ' if not loop.first }}not exists (
            select 1 from {{ finer }} as finer
            where finer.customer_id = by_campaign.customer_id
                and finer.campaign_id = by_campaign.campaign_id
                and finer.segments_date = by_campaign.segments_date
        )
    {%- endfor %}
),

recent as (
    select {{ match }}{% for name in figures %}, sum({{ name }}) as {{ name }}{% endfor %}
    from (
        select matches.*
        from matches
        left join accounts on accounts.customer_id = matches.customer_id
        where matches.segments_date > {{ before_window }}
    ) as in_window
    group by {{ match }}
),

-- A term is judged in its whole campaign. The campaign's own report has matches that the finer ones lack.
terms as (
    select {{ campaign_term }}, max(spend) as spend, max(conversions) as conversions
    from (
        select {{ campaign_term }}, sum(spend) as spend, sum(conversions) as conversions from recent group by {{ campaign_term }}
        union all
        select by_campaign.customer_id, campaign_id, campaign_search_term_view_search_term, sum(spend), sum(conversions)
        from by_campaign
        left join accounts on accounts.customer_id = by_campaign.customer_id
        where by_campaign.segments_date > {{ before_window }}
        group by by_campaign.customer_id, campaign_id, campaign_search_term_view_search_term
    ) as both_counts
    group by {{ campaign_term }}
),

costs as (
    select
        {{ campaign_term }},
        conversions,
        {{ source_google_ads.ratio('spend', 'conversions') }} as term_cpa,
        -- Less than one conversion is too little to compare with.
        case when other_conversions >= 1 then {{ source_google_ads.ratio('nullif(other_spend, 0)', 'other_conversions') }} end
            as other_terms_cpa
    from (
        select
            terms.*,
            sum(spend) over (partition by customer_id, campaign_id) - spend as other_spend,
            sum(conversions) over (partition by customer_id, campaign_id) - conversions as other_conversions
        from terms
    ) as compared
),

wasted as (
    select recent.*, costs.term_cpa, costs.other_terms_cpa
    from recent
    inner join costs
        on costs.customer_id = recent.customer_id
        and costs.campaign_id = recent.campaign_id
        and costs.search_term = recent.search_term
    where recent.spend > 0 and coalesce(costs.term_cpa > {{ multiple }} * costs.other_terms_cpa, costs.conversions < 0.1)
)

select
    wasted.customer_id,
    {{ source_google_ads.client_key('wasted') }},
    accounts.account_name,
    wasted.campaign_id,
    campaigns.campaign_name,
    wasted.ad_group_id,
    ad_groups.ad_group_name,
    wasted.search_term,
    wasted.keyword_text,
    wasted.keyword_match_type,
    accounts.currency,
    wasted.spend,
    wasted.impressions,
    wasted.clicks,
    wasted.all_conversions,
    wasted.conversions,
    wasted.term_cpa,
    wasted.other_terms_cpa
from wasted
{{ source_google_ads.join_client_keys('wasted') }}
left join accounts on accounts.customer_id = wasted.customer_id
left join {{ ref('google_ads__campaigns') }} as campaigns
    on campaigns.customer_id = wasted.customer_id and campaigns.campaign_id = wasted.campaign_id
left join {{ ref('google_ads__ad_groups') }} as ad_groups
    on ad_groups.customer_id = wasted.customer_id and ad_groups.ad_group_id = wasted.ad_group_id
left join ({{ source_google_ads.blocked_terms('recent') }}) as blocked
    on blocked.customer_id = wasted.customer_id
    and blocked.campaign_id = wasted.campaign_id
    and coalesce(blocked.ad_group_id, 0) = coalesce(wasted.ad_group_id, 0)
    and blocked.search_term = wasted.search_term
where blocked.search_term is null
