{%- set streams = [
    'customer', 'campaign', 'campaign_budget', 'campaign_criterion', 'ad_group', 'ad_group_ad', 'ad_group_criterion',
    'ad_group_bid_modifier', 'shared_set', 'campaign_shared_set', 'asset', 'customer_asset', 'campaign_asset',
    'ad_group_asset', 'asset_group', 'asset_set', 'campaign_asset_set', 'combined_audience', 'bidding_strategy',
    'conversion_action',
] -%}
{%- set campaign_id = 'coalesce(changes.campaign_id, ad_groups.campaign_id, sole_campaigns.campaign_id)' -%}

with accounts as ({{ source_google_ads.account_days() }}),

compared as (
{%- for stream in streams %}
    {{ source_google_ads.changes_of(stream) }}
    {{ 'union all' if not loop.last }}
{%- endfor %}
),

-- Each warehouse writes a decimal with its own number of zeros, and Google has several ways to say "not set".
tidied as (
    select customer_id, valid_from, entity, resource_name, entity_name, campaign_id, ad_group_id, event, setting
    {%- for value in ('old_value', 'new_value') %},
        case
            when is_number and {{ source_google_ads.position(value, "'.'") }} > 0 then rtrim(rtrim({{ value }}, '0'), '.')
            when {{ value }} not in ('', 'UNSPECIFIED', '[]') then {{ value }}
        end as {{ value }}
    {%- endfor %}
    from compared
),

changes as (
    select *
    from tidied
    where event <> 'CHANGED' or (
        old_value is distinct from new_value
        -- A default in place of a null is no change, but a bid modifier of 0 turns a device off.
        and ((old_value is not null and new_value is not null)
            or coalesce(old_value, new_value) not in ('0', 'false')
            or setting = 'bid_modifier')
    )
),

-- A campaign points to its budget and its portfolio strategy by resource name.
linked as (
    select id as resource_name, nullif(campaign_budget_name, '') as name
    from ({{ source_google_ads.select_typed(source('source_google_ads', 'campaign_budget'), {
        'id': 'text', 'campaign_budget_name': 'text',
    }) }}) as budgets
    union all
    {{ source_google_ads.strategy_names() }}
),

-- A budget's change is its campaign's, unless it has had several.
sole_campaigns as (
    select campaign_campaign_budget as resource_name, min(campaign_id) as campaign_id
    from ({{ source_google_ads.select_typed(source('source_google_ads', 'campaign_history'), {
        'campaign_id': 'integer', 'campaign_campaign_budget': 'text',
    }) }}) as versions
    group by campaign_campaign_budget
    having count(distinct versions.campaign_id) = 1
)

select
    changes.customer_id,
    {{ source_google_ads.client_key('changes') }},
    accounts.account_name,
    changes.valid_from as changed_at,
    {{ source_google_ads.spelled('day_in_zone', 'changes.valid_from', 'accounts.time_zone') }} as change_date,
    {{ campaign_id }} as campaign_id,
    campaigns.campaign_name,
    changes.ad_group_id,
    ad_groups.ad_group_name,
    changes.entity,
    changes.resource_name,
    changes.entity_name,
    changes.event,
    changes.setting,
    coalesce(old_links.name, changes.old_value) as old_value,
    coalesce(new_links.name, changes.new_value) as new_value,
    accounts.currency
from changes
{{ source_google_ads.join_client_keys('changes') }}
left join accounts on accounts.customer_id = changes.customer_id
left join {{ ref('google_ads__ad_groups') }} as ad_groups
    on ad_groups.customer_id = changes.customer_id and ad_groups.ad_group_id = changes.ad_group_id
left join sole_campaigns on sole_campaigns.resource_name = changes.resource_name
left join {{ ref('google_ads__campaigns') }} as campaigns
    on campaigns.customer_id = changes.customer_id
    and campaigns.campaign_id = {{ campaign_id }}
{%- for side in ('old', 'new') %}
left join linked as {{ side }}_links on {{ side }}_links.resource_name = changes.{{ side }}_value
{%- endfor %}
