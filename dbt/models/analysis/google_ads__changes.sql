{{ source_google_ads.dashboard_model() }}
{%- set streams = [
    'customer', 'campaign', 'campaign_budget', 'campaign_criterion', 'ad_group', 'ad_group_ad', 'ad_group_criterion',
    'ad_group_bid_modifier', 'shared_set', 'campaign_shared_set', 'asset', 'customer_asset', 'campaign_asset',
    'ad_group_asset', 'asset_group', 'asset_set', 'campaign_asset_set', 'combined_audience', 'bidding_strategy',
    'conversion_action',
] -%}
{%- set entity_type = 'coalesce(listed.entity_type, lists.list_type)' -%}
{%- set campaign_id = 'coalesce(listed.campaign_id, ad_groups.campaign_id, sole_campaigns.campaign_id)' -%}

with accounts as ({{ source_google_ads.account_days() }}),

compared as (
{%- for stream in streams %}
    {{ source_google_ads.changes_of(stream) }}
    {{ 'union all' if not loop.last }}
{%- endfor %}
),

-- Each warehouse writes a decimal with its own number of zeros, and Google has several ways to say "not set".
tidied as (
    select customer_id, valid_from, entity, resource_name, entity_name, campaign_id, ad_group_id, event, setting,
        entity_type, match_type, is_negative, previous_from
    {%- for value in ('old_value', 'new_value') %},
        case
            when is_number and {{ source_google_ads.position(value, "'.'") }} > 0 then rtrim(rtrim({{ value }}, '0'), '.')
            when {{ value }} not in ('', 'UNSPECIFIED', '[]') then {{ value }}
        end as {{ value }}
    {%- endfor %}
    from compared
),

differences as (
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

-- Of several edits between two versions, the last made the value that we saw.
attributed as (
    select
        differences.*,
        edits.changed_by,
        edits.changed_through,
        row_number() over (
            partition by differences.customer_id, differences.entity, differences.resource_name, differences.valid_from,
                differences.setting
            order by edits.edited_at desc, edits.id desc
        ) as place
    from differences
    left join ({{ source_google_ads.edits() }}) as edits on {{ source_google_ads.is_cause_of('edits', 'differences') }}
),

-- A campaign's link to a list has neither the list's name nor its type. The list may be a manager's.
lists as (
    select shared_set_id, shared_set_name as name, shared_set_type as list_type
    from (
        select versions.*, row_number() over (partition by shared_set_id order by valid_from desc) as place
        from ({{ source_google_ads.versions_for_all_time('shared_set', {
            'shared_set_id': 'integer', 'shared_set_name': 'text', 'shared_set_type': 'text',
        }) }}) as versions
        where shared_set_name <> ''
    ) as ranked
    where place = 1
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
    listed.customer_id,
    {{ source_google_ads.client_key('listed') }},
    accounts.account_name,
    listed.valid_from as changed_at,
    {{ source_google_ads.spelled('day_in_zone', 'listed.valid_from', 'accounts.time_zone') }} as change_date,
    {{ campaign_id }} as campaign_id,
    campaigns.campaign_name,
    listed.ad_group_id,
    ad_groups.ad_group_name,
    listed.entity,
    listed.resource_name,
    coalesce(listed.entity_name, lists.name) as entity_name,
    nullif({{ entity_type }}, 'UNSPECIFIED') as entity_type,
    coalesce(listed.is_negative, {{ entity_type }} like '%NEGATIVE%', false) as is_negative,
    nullif(listed.match_type, 'UNSPECIFIED') as match_type,
    listed.event,
    listed.setting,
    coalesce(old_links.name, listed.old_value) as old_value,
    coalesce(new_links.name, listed.new_value) as new_value,
    accounts.currency,
    listed.changed_by,
    listed.changed_through
from attributed as listed
{{ source_google_ads.join_client_keys('listed') }}
left join accounts on accounts.customer_id = listed.customer_id
left join {{ ref('google_ads__ad_groups') }} as ad_groups
    on ad_groups.customer_id = listed.customer_id and ad_groups.ad_group_id = listed.ad_group_id
left join lists on lists.shared_set_id = {{ source_google_ads.as_type(
    source_google_ads.captured('listed.resource_name', '/campaignSharedSets/[0-9]+~([0-9]+)$'), 'integer'
) }}
left join sole_campaigns on sole_campaigns.resource_name = listed.resource_name
left join {{ ref('google_ads__campaigns') }} as campaigns
    on campaigns.customer_id = listed.customer_id
    and campaigns.campaign_id = {{ campaign_id }}
{%- for side in ('old', 'new') %}
left join linked as {{ side }}_links on {{ side }}_links.resource_name = listed.{{ side }}_value
{%- endfor %}
where listed.place = 1
