{#
    A history as Fivetran's table: its versions, after those that Fivetran saw before them. `keys` and `settings` give
    each column's type and the history's column. `shown` replaces a setting of our versions with an expression, which may
    use `versions` and, with `campaign`, the present row of the campaign that this column names.
#}
{% macro fivetran_history(name, stream, keys, settings, shown={}, campaign=none) %}
    {{- source_google_ads.as_fivetran_view(name) -}}
    {%- set stored = {'id': 'text', 'customer_id': 'integer', 'synced_at': 'timestamp', 'change_status_resource_status': 'text'} -%}
    {%- set types = {} -%}
    {%- for column, (type, source_column) in dict(keys, **settings).items() -%}
        {%- do types.update({column: type}) -%}
        {%- do stored.update({source_column: type}) -%}
    {%- endfor -%}
    {%- set table = source_google_ads.synced_table(stream ~ '_history', ['id', 'customer_id'] + keys.values() | map('last') | list) -%}
    {%- set key = keys | join(', ') -%}
    {%- set bar = source_google_ads.position('stored.id', "'|'") -%}
    {%- set times = {'updated_at': 'timestamp', '_fivetran_synced': 'timestamp'} %}

with versions as (
    select
        renamed.*,
        lead(updated_at) over (partition by {{ key }} order by updated_at) is null as is_latest
    from (
        select
        {%- for column, (type, source_column) in dict(keys, **settings).items() %}
            {{ "nullif(" ~ source_column ~ ", '')" if type == 'text' else source_column }} as {{ column }},
        {%- endfor %}
            customer_id as account_id,
            {{ source_google_ads.as_type('substr(stored.id, ' ~ bar ~ ' + 1)', 'timestamp') }} as updated_at,
            synced_at as _fivetran_synced,
            coalesce(change_status_resource_status = 'REMOVED', false) as is_removal
        from ({{ source_google_ads.select_typed(table, stored) }}) as stored
    ) as renamed
),

both_tools as (
    select
    {%- for column in dict(types, **times) %}
        {{ shown.get(column, 'versions.' ~ column) }} as {{ column }},
    {%- endfor %}
        versions.is_removal,
        true as is_ours,
        true as may_be_active
    from versions
    {%- if campaign %}
    left join ({{ source_google_ads.select_typed(source('source_google_ads', 'campaign'), {
        'customer_id': 'integer', 'campaign_id': 'integer', 'campaign_name': 'text', 'campaign_serving_status': 'text',
        'campaign_base_campaign': 'text',
    }) }}) as campaigns on campaigns.customer_id = versions.account_id and campaigns.campaign_id = versions.{{ campaign }}
    {%- endif %}

    union all

    select {{ dict(types, **times) | join(', ') }}, false, false, coalesce(_fivetran_active, true)
    from ({{ source_google_ads.old_fivetran_rows(
        name, dict(dict(types, **times), _fivetran_active='boolean'), keys | list + ['updated_at']
    ) }}) as fivetran
),

kept as (
    select
        dated.*,
        count(case when not is_removal then 1 end) over (partition by {{ key }} order by updated_at) as whole_versions
    from (
        select both_tools.*, min(case when is_ours then updated_at end) over (partition by {{ key }}) as first_of_ours
        from both_tools
    ) as dated
    where is_ours or first_of_ours is null or updated_at < first_of_ours
)

select
    {{ key }},
    {#- An entity that Google no longer returns has only its key, yet its spend still needs its name and its parent. #}
{%- for column in settings %}
    case
        when is_removal and {{ column }} is null
            then first_value({{ column }}) over (partition by {{ key }}, whole_versions order by updated_at)
        else {{ column }}
    end as {{ column }},
{%- endfor %}
    updated_at,
    _fivetran_synced,
    row_number() over (
        partition by {{ key }} order by is_ours desc, may_be_active desc, updated_at desc, _fivetran_synced desc
    ) = 1 and may_be_active as _fivetran_active
from kept
{% endmacro %}
