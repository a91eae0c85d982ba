{% macro end_of_time() -%}
    {{ source_google_ads.as_type("'9000-01-01 00:00:00+00:00'", 'timestamp') }}
{%- endmacro %}

{#
    An entity's versions with the columns that a view needs. A version also ends where one of its `parents` changes.
    The columns of any other stream are today's.
#}
{% macro view_versions(stream, stored, parents, is_present_a_version, has_history=true) %}
    {%- set types = source_google_ads.own_columns(stream, stored) -%}
    {%- set built = namespace(
        rows=source_google_ads.entity_versions(stream, types, is_present_a_version, has_history),
        columns=types | reject('eq', 'customer_id') | list,
    ) -%}
    {%- for parent in parents -%}
        {%- set built.rows = source_google_ads.with_parent(built.rows, built.columns, parent, stored[parent], is_present_a_version) -%}
        {%- set built.columns = built.columns + stored[parent] | list -%}
    {%- endfor -%}
    {{ source_google_ads.with_present_values(built.rows, stored, stored | reject('in', [stream] + parents) | list) }}
{% endmacro %}

{#
    Each version of a stream's rows, from `valid_from` up to `valid_to`. The least `read_at` is the account's first read.

    A new column, or a value that Google recomputes such as a quality score, makes no version. So a row of the stream's
    own table that was written after the last version follows it if `is_present_a_version`, and otherwise takes its
    place. A row that has no history is its only version.
#}
{% macro entity_versions(stream, types, is_present_a_version, has_history=true) %}
    {%- set columns = types | reject('eq', 'customer_id') | list -%}
    {%- set entity = 'partition by customer_id, resource_name' -%}
    {%- set start = 'seen_at' if is_present_a_version
        else 'case when is_recorded then seen_at else coalesce(last_recorded, seen_at) end' -%}
    select
        customer_id,
        resource_name,
        valid_from,
        valid_from as known_from,
        coalesce(lead(valid_from) over ({{ entity }} order by valid_from), {{ source_google_ads.end_of_time() }}) as valid_to,
        case when is_recorded or last_recorded is null then read_at end as read_at,
        synced_at
        {#- An entity that Google no longer returns has only its key, yet its spend still needs its name and its parent. #}
        {%- for column in columns %},
        case
            when is_removal and {{ column }} is null
                then first_value({{ column }}) over ({{ entity }}, whole_versions order by valid_from)
            else {{ column }}
        end as {{ column }}
        {%- endfor %}
    from (
        select
            compared.*,
            {{ start }} as valid_from,
            count(case when not is_removal then 1 end) over ({{ entity }} order by seen_at) as whole_versions
        from (
            select
                both_tables.*,
                max(case when is_recorded then seen_at end) over ({{ entity }}) as last_recorded,
                max(seen_at) over ({{ entity }}) as last_seen
            from ({{ source_google_ads.recorded_and_present(stream, types, has_history) }}) as both_tables
        ) as compared
        where case
            when not is_recorded then last_recorded is null or seen_at > last_recorded
            else {{ 'true' if is_present_a_version else 'seen_at < last_recorded or seen_at = last_seen' }}
        end
    ) as ordered
{% endmacro %}

{# The rows of a stream's own table, and those of its history, which are `is_recorded`. #}
{% macro recorded_and_present(stream, types, has_history) %}
    {%- set stored = dict(types, id='text', customer_id='integer', synced_at='timestamp', change_status_resource_status='text') -%}
    {%- set shared = "synced_at, coalesce(change_status_resource_status = 'REMOVED', false) as is_removal, "
        ~ dict(types, customer_id='integer') | join(', ') -%}
    select id as resource_name, synced_at as seen_at, synced_at as read_at, false as is_recorded, {{ shared }}
    from ({{ source_google_ads.present_rows(stream, stored) }}) as present
    {%- if has_history %}
    {%- set bar = source_google_ads.position('id', "'|'") %}
    {#- The id's time has its offset, which some loaders drop from the column. #}
    {%- set valid_from = source_google_ads.as_type('substr(id, ' ~ bar ~ ' + 1)', 'timestamp') %}
    union all
    select
        substr(id, 1, {{ bar }} - 1),
        {{ valid_from }},
        {#- A version that the change feed listed is dated by the change, which may be weeks before the first read.
            The others are dated by the read, which may be a day after the start of their sync. #}
        coalesce(
            min(case when change_status_resource_status is null then {{ valid_from }} end) over (partition by customer_id, synced_at),
            synced_at
        ),
        true,
        {{ shared }}
    from ({{ source_google_ads.select_typed(source('source_google_ads', stream ~ '_history'), stored) }}) as recorded
    {%- endif %}
{% endmacro %}

{#
    Versions, split wherever a parent's changed, with the parent's columns. The parent's first version stands in for the
    time before it, and `known_from` says from when no value is such a stand-in.
#}
{% macro with_parent(rows, columns, parent, parent_types, is_present_a_version) %}
    {%- set link, types = source_google_ads.link_to(parent), dict(parent_types) -%}
    {%- for key, (type, _) in link['keys'].items() if key != 'resource_name' -%}
        {%- do types.update({key: type}) -%}
    {%- endfor -%}
    select
        own.customer_id,
        own.resource_name,
        greatest(own.valid_from, coalesce(parents.stands_from, own.valid_from)) as valid_from,
        greatest(own.known_from, coalesce(parents.valid_from, own.known_from)) as known_from,
        least(own.valid_to, coalesce(parents.valid_to, own.valid_to)) as valid_to,
        own.read_at,
        greatest(own.synced_at, coalesce(parents.synced_at, own.synced_at)) as synced_at
        {%- for column in columns %}, own.{{ column }}{% endfor %}
        {%- for column in parent_types %}, parents.{{ column }}{% endfor %}
    from ({{ rows }}) as own
    left join (
        select
            parent_versions.*,
            coalesce(
                lag(valid_to) over (partition by customer_id, resource_name order by valid_from),
                {{ source_google_ads.as_type("'1970-01-01 00:00:00+00:00'", 'timestamp') }}
            ) as stands_from
        from ({{ source_google_ads.entity_versions(parent, types, is_present_a_version) }}) as parent_versions
    ) as parents
        on parents.stands_from < own.valid_to and own.valid_from < parents.valid_to
        {%- for key, (_, pointer) in link['keys'].items() %} and parents.{{ key }} = {{ pointer }}{% endfor %}
{% endmacro %}
