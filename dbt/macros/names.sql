{# The select list's `client_key`, for the rows of `table`. It needs `join_client_keys`. #}
{% macro client_key(table) -%}
    coalesce(client_keys.client_key, {{ source_google_ads.as_type(table ~ '.customer_id', 'text') }}) as client_key
{%- endmacro %}

{% macro join_client_keys(table) -%}
    left join {{ ref('google_ads__client_keys') }} as client_keys on client_keys.customer_id = {{ table }}.customer_id
{%- endmacro %}

{# The id that a resource name ends with. A column that already holds an id is left as it is. #}
{% macro id_in(column) -%}
    {{ column if column.endswith('_id') else source_google_ads.as_type(source_google_ads.captured(column, '/([0-9]+)$'), 'integer') }}
{%- endmacro %}

{# Each name that a report can be given: the stream that has it, and the report's columns that can point there. #}
{% macro name_lookups() %}
    {{ return({
        'ad_name': ('ad_group_ad', ['ad_group_ad_ad_id']),
        'asset_group_name': ('asset_group', ['asset_group_id']),
        'asset_name': ('asset', ['asset_id']),
        'conversion_action_name': ('conversion_action', ['segments_conversion_action']),
        'user_list_name': ('user_list', [
            'ad_group_criterion_user_list_user_list', 'campaign_criterion_user_list_user_list', 'click_view_user_list',
        ]),
        'country_name': ('geo_target_constant', [
            'geographic_view_country_criterion_id', 'user_location_view_country_criterion_id',
            'click_view_location_of_presence_country',
        ]),
        'location_name': ('geo_target_constant', ['campaign_criterion_location_geo_target_constant']),
        'region_name': ('geo_target_constant', ['segments_geo_target_region', 'click_view_location_of_presence_region']),
        'city_name': ('geo_target_constant', ['segments_geo_target_city', 'click_view_location_of_presence_city']),
    }) }}
{% endmacro %}

{# The columns that can name a stream's row, best first. Most assets and criteria have no name of their own. #}
{% macro naming_columns(stream) %}
    {{ return({
        'customer': ['customer_descriptive_name'],
        'ad_group_ad': ['ad_group_ad_ad_name'],
        'asset': [
            'asset_name', 'asset_text_asset_text', 'asset_sitelink_asset_link_text', 'asset_callout_asset_callout_text',
            'asset_structured_snippet_asset_header', 'asset_youtube_video_asset_youtube_video_title',
        ],
        'geo_target_constant': ['geo_target_constant_canonical_name'],
    }.get(stream, [stream ~ '_name', stream ~ '_keyword_text', stream ~ '_display_name'])) }}
{% endmacro %}

{% macro first_filled(columns) -%}
    coalesce({% for column in columns %}nullif({{ column }}, ''), {% endfor %}{{ source_google_ads.as_type('null', 'text') }})
{%- endmacro %}

{# Joins `<alias>.name` from a stream's table. It is grouped by its key, so it never repeats a row of `table`. #}
{% macro join_name(alias, stream, table, column) -%}
    {%- set id = 'ad_group_ad_ad_id' if stream == 'ad_group_ad' else stream ~ '_id' -%}
    {%- set account = [] if stream == 'geo_target_constant' else ['customer_id'] -%}
    {%- set names = source_google_ads.naming_columns(stream) -%}
    {%- set types = dict(dict.fromkeys(account + [id], 'integer'), **dict.fromkeys(names, 'text')) -%}
    left join (
        select {{ (account + [id]) | join(', ') }}, max({{ source_google_ads.first_filled(names) }}) as name
        from ({{ source_google_ads.select_typed(source('source_google_ads', stream), types) }}) as named
        group by {{ (account + [id]) | join(', ') }}
    ) as {{ alias }} on {{ alias }}.{{ id }} = {{ source_google_ads.id_in(table ~ '.' ~ column) }}
    {%- if account %} and {{ alias }}.customer_id = {{ table }}.customer_id{% endif %}
{%- endmacro %}

{# Each portfolio strategy's name today, by resource name. It may be a manager's, and the manager may not be synced. #}
{% macro strategy_names() -%}
    {%- set shared = 'accessible_bidding_strategy' -%}
    select resource_name, max(nullif(named.name, '')) as name
    from (
        select id as resource_name, bidding_strategy_name as name
        from ({{ source_google_ads.select_typed(source('source_google_ads', 'bidding_strategy'), {
            'id': 'text', 'bidding_strategy_name': 'text',
        }) }}) as owned
        union all
        select 'customers/' || {{ shared }}_owner_customer_id || '/biddingStrategies/' || {{ shared }}_id, {{ shared }}_name
        from ({{ source_google_ads.select_typed(source('source_google_ads', shared), {
            shared ~ '_owner_customer_id': 'text', shared ~ '_id': 'text', shared ~ '_name': 'text',
        }) }}) as shared
    ) as named
    group by resource_name
{%- endmacro %}
