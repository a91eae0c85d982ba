{# One history's changes: a row for each setting that differs from the version before, and for each addition and removal. #}
{% macro changes_of(stream) %}
    {%- set view = ref('google_ads__' ~ stream ~ '_history') -%}
    {%- set dialect = source_google_ads.dialect() -%}
    {%- set types = {} -%}
    {%- for column in adapter.get_columns_in_relation(view) if execute -%}
        {%- do types.update({column.name | lower: source_google_ads.kind_of(column)}) -%}
    {%- endfor -%}

    {#- Ids never change, and the rest only follow a change that is listed elsewhere. -#}
    {%- set unlisted = stream ~ '_(resource_name|(budget_|criterion_|ad_)?id|display_name|effective_.*|reference_count|.*campaign_count)' -%}
    {%- set settings, numbers = {}, [] -%}
    {%- for column, type in types.items() if column.startswith(stream ~ '_') and not modules.re.fullmatch(unlisted, column) -%}
        {%- do settings.update({column: "'" ~ column[stream | length + 1:] ~ "'"}) -%}
        {%- do numbers.append(settings[column]) if type != 'text' -%}
    {%- endfor -%}

    {%- set parents = {} -%}
    {%- for parent in ('campaign', 'ad_group') -%}
        {%- set column = [parent ~ '_id', stream ~ '_' ~ parent] | select('in', types) | first -%}
        {%- do parents.update({parent: source_google_ads.id_in(column) if column else 'cast(null as ' ~ dialect['integer'] ~ ')'}) -%}
    {%- endfor -%}
    {%- set name = source_google_ads.first_filled(source_google_ads.naming_columns(stream) | select('in', types) | list) -%}
    {#- What kind of criterion or list it is, and whether it keeps ads away. -#}
    {%- set has_type = stream.endswith('_criterion') or stream == 'shared_set' -%}
    {%- set traits = {
        'entity_type': (stream ~ '_type' if has_type else none, 'text'),
        'match_type': (stream ~ '_keyword_match_type' if has_type else none, 'text'),
        'is_negative': (stream ~ '_negative', 'boolean'),
    } -%}
    {%- set in_order = 'over (partition by customer_id, resource_name order by valid_from)' -%}
    {%- set no_text = 'cast(null as ' ~ dialect['text'] ~ ')' -%}

    select
        customer_id, valid_from, '{{ stream }}' as entity, resource_name, entity_name, campaign_id, ad_group_id, event,
        {{ traits | join(', ') }},
        previous_from,
        nullif(setting, '') as setting,
        {{ 'setting in (' ~ numbers | join(', ') ~ ')' if numbers else 'false' }} as is_number
    {%- for side in ('old', 'new') %},
        case setting
            when '' then {{ no_text }}
        {%- for setting in settings.values() %}
            {%- set value = side ~ '_' ~ loop.index %}
            {%- if setting in numbers %}
                {%- set value = 'cast(' ~ value ~ ' as ' ~ dialect['decimal'] ~ ')' %}
            {%- elif setting.endswith(("_headlines'", "_descriptions'")) %}
                {#- Beside each text, Google keeps a rating that it recomputes. #}
                {%- set value = dialect['joined_texts'].format('nullif(' ~ value ~ ", '')") %}
            {%- endif %}
            when {{ setting }} then cast({{ value }} as {{ dialect['text'] }})
        {%- endfor %}
        end as {{ side }}_value
    {%- endfor %}
    from (
        select
            customer_id,
            resource_name,
            valid_from,
            lag(valid_from) {{ in_order }} as previous_from,
            {#- An entity that Google no longer returns has lost these. #}
            coalesce({{ name }}, lag({{ name }}) {{ in_order }}) as entity_name,
        {%- for parent, id in parents.items() %}
            coalesce({{ id }}, lag({{ id }}) {{ in_order }}) as {{ parent }}_id,
        {%- endfor %}
        {%- for trait, (column, type) in traits.items() %}
            {{ 'coalesce(' ~ column ~ ', lag(' ~ column ~ ') ' ~ in_order ~ ')' if column in types
                else source_google_ads.as_type('null', type) }} as {{ trait }},
        {%- endfor %}
        {%- for column in settings %}
            lag({{ column }}) {{ in_order }} as old_{{ loop.index }},
            {{ column }} as new_{{ loop.index }},
        {%- endfor %}
            case
                when is_removed then case when not lag(is_removed) {{ in_order }} then 'REMOVED' end
                when is_added or lag(is_removed) {{ in_order }} then 'ADDED'
                when lag(valid_from) {{ in_order }} is not null then 'CHANGED'
            end as event
        from {{ view }}
    ) as versions
    {#- The empty setting stands for the entity as a whole. #}
    cross join {{ dialect['each_of'].format((["''"] + settings.values() | list) | join(', '), 'setting') }}
    {#- Not `is not null`: PostgreSQL would expect nearly all rows, and spend seconds compiling the query for them. #}
    where event in ('ADDED', 'CHANGED', 'REMOVED') and (event = 'CHANGED') = (setting <> '')
{% endmacro %}
