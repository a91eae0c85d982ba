{# Whether a history's column is one that Google works out anew all the time, as in the connector's histories.py. #}
{% macro is_recomputed(stream, column) %}
    {{ return(modules.re.match(
        stream ~ '_(optimization_score|primary_status|serving_status|system_serving_status'
        ~ '|bidding_strategy_system_status|quality_info_|position_estimates_|ad_strength|action_items|has_recommended_budget'
        ~ '|recommended_budget_|attribution_model_settings_data_driv|pay_per_conversion_eligibility)',
        column,
    ) is not none) }}
{% endmacro %}

{# Each version of a stream's rows, with the time that it ended. One that repeats the last is folded into it. #}
{% macro history_view(stream) %}
    {%- set table = source('source_google_ads', stream ~ '_history') -%}
    {%- set keys = {'id': 'text', 'customer_id': 'integer'} -%}
    {%- set columns = source_google_ads.stream_columns(table, keys) -%}
    {#- `revision` hides nothing here: versions from before a cleared state are still true. -#}
    {%- set bookkeeping = ['id', 'customer_id', 'valid_from', 'synced_at', 'revision', 'changed_at',
        'change_status_last_change_date_time', 'change_status_resource_status'] -%}
    {%- set settings = [] -%}
    {%- for column in columns if not (column.startswith('_') or column in bookkeeping) -%}
        {%- do settings.append(column) if not source_google_ads.is_recomputed(stream, column) -%}
    {%- endfor -%}
    {%- set status = [stream ~ '_status', 'change_status_resource_status'] | select('in', columns) | list -%}
    {%- set in_order = 'over (partition by customer_id, resource_name order by valid_from)' -%}
    {%- set bar = source_google_ads.position('id', "'|'") -%}

with stored as (
    select
        stored.*,
        substr(id, 1, {{ bar }} - 1) as resource_name,
        {#- The id's time has its offset, which some loaders drop from the column. #}
        {{ source_google_ads.as_type('substr(id, ' ~ bar ~ ' + 1)', 'timestamp') }} as valid_from,
        {{ 'min(synced_at) over (partition by customer_id)' if 'synced_at' in columns else source_google_ads.as_type('null', 'timestamp') }}
            as first_read,
        {{ 'coalesce(' ~ status[0] ~ " = 'REMOVED', false)" if status else 'false' }} as is_removed
    from (
        {{ 'select ' ~ ((keys | list + settings + status + ['synced_at'] | select('in', columns) | list) | unique | join(', ')) ~ ' from ' ~ table
            if columns else source_google_ads.select_typed(table, keys) }}
    ) as stored
),

compared as (
    select
        stored.*,
        {#- The first version has no lag, so it differs at least in is_removed. #}
        {%- for column in ['is_removed'] + settings %}
        {{ 'or ' if not loop.first }}({{ column }} is distinct from lag({{ column }}) {{ in_order }})
        {%- endfor %} as is_change
    from stored
)

select
    id,
    customer_id,
    resource_name,
    valid_from,
    lead(valid_from) {{ in_order }} as valid_to,
    lead(valid_from) {{ in_order }} is null as is_current,
    {#- An entity's first read may span syncs, so a late first version is an addition only if the feed listed it. #}
    row_number() {{ in_order }} = 1 and coalesce(
        {%- if 'change_status_resource_status' in columns -%}
        change_status_resource_status = 'ADDED' or change_status_resource_status = 'CHANGED' and {% endif -%}
        valid_from > first_read, false
    ) as is_added,
    is_removed
    {%- for column in settings %},
    {{ source_google_ads.in_units('compared', column) }}
    {%- endfor %}
from compared
where is_change
{% endmacro %}

{# These columns of a history's view, with the times between which they held. #}
{% macro versions(stream, types) %}
    {{ source_google_ads.select_typed(ref('google_ads__' ~ stream ~ '_history'), dict(
        {'customer_id': 'integer', 'valid_from': 'timestamp', 'valid_to': 'timestamp'}, **types
    )) }}
{% endmacro %}

{# Whether a version is the one that a day ended with. Two plain comparisons, so that the join stays a hash join. #}
{% macro held_at(version, day_end) -%}
    {{ version }}.valid_from < {{ day_end }}
    and coalesce({{ version }}.valid_to, {{ source_google_ads.as_type("'9000-01-01 00:00:00+00:00'", 'timestamp') }}) >= {{ day_end }}
{%- endmacro %}

{#
    Versions for all time, with or without a history: the entity's own table has the newest, and the oldest stands in
    for the time before `known_from`. `types` names columns as the view does, and `micros` those that it converts.
#}
{% macro versions_for_all_time(stream, types, micros=[]) %}
    {%- set key = 'customer_id, resource_name' -%}
    {%- set stored = {'id': 'text', 'customer_id': 'integer', 'changed_at': 'timestamp'} -%}
    {%- for name, type in types.items() -%}
        {%- do stored.update({name ~ '_micros' if name in micros else name: type}) -%}
    {%- endfor -%}
    {%- set in_order = 'over (partition by ' ~ key ~ ' order by known_from)' -%}
    select
        known.*,
        case
            when row_number() {{ in_order }} = 1 then {{ source_google_ads.as_type("'1970-01-01 00:00:00+00:00'", 'timestamp') }}
            else known_from
        end as valid_from,
        lead(known_from) {{ in_order }} as valid_to
    from (
        select both_tables.*, max(case when is_recorded then known_from end) over (partition by {{ key }}) as last_recorded
        from (
            select customer_id, resource_name, valid_from as known_from, true as is_recorded, is_added, {{ types | join(', ') }}
            from ({{ source_google_ads.versions(stream, dict(types, resource_name='text', is_added='boolean')) }}) as recorded
            union all
            select customer_id, id, coalesce(changed_at, {{ source_google_ads.as_of() }}), false, false
            {%- for name in types %}, {{ source_google_ads.from_micros(name ~ '_micros') if name in micros else name }}{% endfor %}
            from ({{ source_google_ads.select_typed(source('source_google_ads', stream), stored) }}) as present
        ) as both_tables
    ) as known
    where is_recorded or last_recorded is null or known_from > last_recorded
{% endmacro %}

{# A campaign that Google no longer returns has lost its budget, yet spent from it until then. #}
{% macro last_budget_id() -%}
    coalesce(campaign_budget_id, lag(campaign_budget_id) over (
        partition by customer_id, campaign_id order by valid_from
    )) as last_budget_id
{%- endmacro %}
