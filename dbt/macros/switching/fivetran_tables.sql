{# A report as Fivetran's table. `own` has the columns that not all of them share. #}
{% macro fivetran_stats(table, own, stream=none, is_by_network=true) %}
    {%- if not source_google_ads.stand_in_for('fivetran', table) -%}
        {{ return('') }}
    {%- endif -%}
    {%- set stream = stream or table -%}
    {%- set groups = [
        {'': {'text': '_fivetran_id=id', 'timestamp': '_fivetran_synced=synced_at', 'integer': 'customer_id', 'date': 'date=segments_date'}},
        own,
        {'metrics_': {
            'integer': 'clicks impressions cost_micros view_through_conversions interactions active_view_impressions
                active_view_measurable_impressions active_view_measurable_cost_micros',
            'float': 'conversions conversions_value all_conversions all_conversions_value active_view_measurability
                active_view_viewability',
        }},
    ] -%}
    {%- if is_by_network -%}
        {%- do groups.append({'segments_': {'text': 'device ad_network_type'}, 'metrics_': {'bare_enums': 'interaction_event_types'}}) -%}
    {%- endif -%}
    {%- set old = source_google_ads.old_table('fivetran', table, ['customer_id', 'date']) -%}
    {%- if old -%}
        {%- do groups.extend(source_google_ads.other_metrics(stream, old, source_google_ads.view_columns(stream, groups).types)) -%}
    {%- endif -%}
    {%- set columns = source_google_ads.view_columns(stream, groups) -%}
    {{ source_google_ads.stats_of_both_tools(
        'fivetran', stream, columns, old_rows=old and source_google_ads.old_rows(old, columns.types), old_day='date'
    ) }}
{% endmacro %}

{# Any other metric that both tools have is kept too, so `extra_fields` can restore one that a dashboard reads. #}
{% macro other_metrics(stream, old, shown) %}
    {% set groups = [] %}
    {% for column in adapter.get_columns_in_relation(source('source_google_ads', stream)) %}
        {% set prefix, _, metric = (column.name | lower).partition('_') %}
        {% if prefix == 'metrics' and metric in old.columns and metric not in shown %}
            {% do groups.append({'metrics_': {source_google_ads.kind_of(column): metric}}) %}
        {% endif %}
    {% endfor %}
    {{ return(groups) }}
{% endmacro %}

{#
    An entity's versions as Fivetran's table, after those that Fivetran saw before them. `key` names the entity.

    optional: Fivetran's other columns, which are shown once the stream has them.
    parents: the streams whose changes also make a version. A version that repeats the last one is then left out.
    listed_under: for a stream that has no history and loses its rows, the stream that they belong to.
#}
{% macro fivetran_history(table, stream, key, columns, optional={}, parents=[], listed_under=none) %}
    {%- if not source_google_ads.stand_in_for('fivetran', table) -%}
        {{ return('') }}
    {%- endif -%}
    {%- set view = source_google_ads.view_columns(stream, [columns, source_google_ads.synced_among(stream, optional)]) -%}
    {%- set names, entity = view.types | join(', '), 'partition by ' ~ key.split() | join(', ') -%}
    {%- set has_history = not listed_under -%}
    {#- dbt looks for a model's parents before it knows whether there is an old table. -#}
    {%- do ref('google_ads__sync_status') if listed_under -%}
    {%- do source_google_ads.synced_table('fivetran', stream ~ '_history' if has_history else stream, ['id', 'customer_id']) -%}
    {%- set old = source_google_ads.old_table('fivetran', table, key.split() + ['updated_at']) -%}
    {%- set next_start = 'lead(_fivetran_start) over (' ~ entity ~ ' order by _fivetran_start, _fivetran_synced)' %}

with versions as (
    select
    {%- for name, value in view['values'].items() %}
        {{ value }} as {{ name }},
    {%- endfor %}
        known.known_from as updated_at,
        known.synced_at as _fivetran_synced
    from ({{ source_google_ads.view_versions(
        stream, view.stored, parents, is_present_a_version=false, has_history=has_history
    ) }}) as known
    where known.known_from < known.valid_to
),

both_tools as (
    select
        {{ names }},
        updated_at,
        _fivetran_synced,
        updated_at as _fivetran_start,
        {{ source_google_ads.as_type('null', 'timestamp') }} as loaded_end,
        true as is_ours,
        true as may_be_active
    from {{ '(' ~ source_google_ads.without_repeats('versions', view.types, entity) ~ ') as changes' if parents else 'versions' }}
    {%- if old %}

    union all

    {{ source_google_ads.fivetrans_versions(old, view.types, stream, listed_under) }}
    {%- endif %}
),

kept as (
    select
        dated.*,
        {{ next_start }} as next_start,
        row_number() over (
            {{ entity }} order by is_ours desc, may_be_active desc, updated_at desc, _fivetran_start desc, _fivetran_synced desc
        ) = 1 and may_be_active as _fivetran_active
    from (
        select both_tools.*, min(case when is_ours then updated_at end) over ({{ entity }}) as first_of_ours
        from both_tools
    ) as dated
    where is_ours or first_of_ours is null or (updated_at < first_of_ours and _fivetran_start < first_of_ours)
)

select
    {{ names }},
    updated_at,
    _fivetran_synced,
    _fivetran_start,
    case
        when _fivetran_active then {{ source_google_ads.as_type("'9999-12-31 23:59:59.999+00:00'", 'timestamp') }}
        when loaded_end < coalesce(next_start, {{ source_google_ads.end_of_time() }}) then loaded_end
        else coalesce({{ source_google_ads.spelled('millisecond_before', 'next_start') }}, _fivetran_synced, _fivetran_start)
    end as _fivetran_end,
    _fivetran_active
from kept
{% endmacro %}

{% macro without_repeats(versions, names, entity) %}
    select *
    from (
        select
            {{ versions }}.*,
            {%- for name in names %}
            {{ 'or ' if not loop.first }}({{ name }} is distinct from lag({{ name }}) over ({{ entity }} order by updated_at))
            {%- endfor %} as is_change
        from {{ versions }}
    ) as compared
    where is_change
{% endmacro %}

{# The versions that Fivetran loaded. A label that was taken off since leaves no row of ours to end Fivetran's. #}
{% macro fivetrans_versions(old, types, stream, listed_under) %}
    select
        {% for name in types %}loaded.{{ name }}, {% endfor %}
        loaded.updated_at,
        loaded._fivetran_synced,
        coalesce(loaded._fivetran_start, loaded.updated_at),
        loaded._fivetran_end,
        false,
        coalesce(loaded._fivetran_active, true){{ ' and owners.id is null' if listed_under }}
    from ({{ source_google_ads.old_rows(old, dict(
        types, updated_at='timestamp', _fivetran_synced='timestamp', _fivetran_start='timestamp', _fivetran_end='timestamp',
        _fivetran_active='boolean',
    )) }}) as loaded
    {%- if listed_under %}
    {%- set id = listed_under ~ '_id' %}
    left join (
        select distinct {{ id }} as id
        from ({{ source_google_ads.present_rows(listed_under, {id: 'integer'}) }}) as present
        where customer_id in (
            select customer_id from {{ ref('google_ads__sync_status') }} where stream = '{{ stream }}' and last_success_at is not null
            union all
            select customer_id from ({{ source_google_ads.present_rows(stream, {}) }}) as listed
        )
    ) as owners on owners.id = loaded.{{ id }}
    {%- endif %}
{% endmacro %}

{# A table with one row for each `id` and no versions: ours, or else Fivetran's. #}
{% macro fivetran_list(table, stream, columns) %}
    {%- if not source_google_ads.stand_in_for('fivetran', table) -%}
        {{ return('') }}
    {%- endif -%}
    {%- set view = source_google_ads.view_columns(stream, [columns, {'': {'timestamp': '_fivetran_synced=synced_at'}}]) -%}
    {%- do source_google_ads.synced_table('fivetran', stream, ['id', 'customer_id']) -%}
    {%- set old = source_google_ads.old_table('fivetran', table, ['id']) %}

select {{ view.types | join(', ') }}
from (
    select both_tools.*, row_number() over (partition by id order by is_ours desc, _fivetran_synced desc) as place
    from (
        select {% for name, value in view['values'].items() %}{{ value }} as {{ name }}, {% endfor %}true as is_ours
        from ({{ source_google_ads.present_rows(stream, view.stored[stream]) }}) as known
        {%- if old %}
        union all
        select loaded.*, false from ({{ source_google_ads.old_rows(old, view.types) }}) as loaded
        {%- endif %}
    ) as both_tools
) as ranked
where place = 1
{% endmacro %}
