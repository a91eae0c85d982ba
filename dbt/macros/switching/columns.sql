{#
    Reads a view's columns from data such as {'campaign_': {'text': 'name status', 'id': 'base_campaign_id=base_campaign'}}.

    - A name is read from the stream's column of that name, or of the name after `=`, with the prefix before it.
    - A prefix such as 'ad_group.ad_group_' reads from that other stream. The prefix none stands for data that we lack.
    - A name that comes several times takes the first of its values that is not null.

    Gives `types` and `values` by the view's names, and `stored`: the columns to read, with their types, by stream.
#}
{% macro view_columns(stream, groups) %}
    {% set kinds = source_google_ads.column_kinds() %}
    {% set types, choices, stored = {}, {}, {stream: {}} %}
    {% for group in groups %}
        {% for prefix, names_by_kind in group.items() %}
            {% set other_stream, _, start = (prefix or '').rpartition('.') %}
            {% for kind, names in names_by_kind.items() %}
                {% set type, stored_type, template = kinds.get(kind, (kind, kind, '{0}')) %}
                {% for entry in names.split() %}
                    {% set name, column = entry.split('=')[0], start ~ entry.split('=')[-1] %}
                    {% do types.update({name: type}) %}
                    {% if prefix is none %}
                        {% do choices.update({name: [source_google_ads.as_type('null', type)]}) %}
                    {% else %}
                        {% set alias = source_google_ads.joined_name(other_stream, column) %}
                        {% do choices.setdefault(name, []).append(template.replace('{0}', 'known.' ~ alias)) %}
                        {% do stored.setdefault(other_stream or stream, {}).update({column: stored_type}) %}
                    {% endif %}
                {% endfor %}
            {% endfor %}
        {% endfor %}
    {% endfor %}
    {% set values = {} %}
    {% for name, options in choices.items() %}
        {% do values.update({name: options[0] if options | length == 1 else 'coalesce(' ~ options | join(', ') ~ ')'}) %}
    {% endfor %}
    {{ return({'types': types, 'values': values, 'stored': stored}) }}
{% endmacro %}

{# What a column of another stream is called beside the stream's own. #}
{% macro joined_name(other_stream, column) %}
    {{ return(column if column.startswith(other_stream) else other_stream ~ '_' ~ column) }}
{% endmacro %}

{# The kinds of column that are more than a type of the dialect's: the view's type, the stream's, and the conversion. #}
{% macro column_kinds() %}
    {% set as_type = source_google_ads.as_type %}
    {% set filled = "nullif({0}, '')" %}
    {{ return({
        'filled': ('text', 'text', filled),
        'specified': ('text', 'text', 'nullif(' ~ filled ~ ", 'UNSPECIFIED')"),
        'amount': ('integer', 'integer', 'nullif({0}, 0)'),
        'ratio': ('float', 'float', 'nullif({0}, 0)'),
        'id': ('integer', 'text', as_type(source_google_ads.captured('{0}', '([0-9]+)$'), 'integer')),
        'ad_group': ('text', 'integer', "'customers/' || " ~ as_type('known.customer_id', 'text')
            ~ " || '/adGroups/' || " ~ as_type('{0}', 'text')),
        'day': ('date', 'text', as_type('left(' ~ filled ~ ', 10)', 'date')),
        'local_time': ('datetime', 'text', as_type(filled, 'datetime')),
        'day_text': ('text', 'text', 'left(' ~ filled ~ ', 10)'),
        'last_day_text': ('text', 'text', 'coalesce(left(' ~ filled ~ ", 10), '2037-12-30')"),
        'bare_list': ('text', 'text', "'[' || nullif(" ~ source_google_ads.spelled('joined_list', '{0}') ~ ", '') || ']'"),
        'bare_enums': ('text', 'text', "replace(replace(replace({0}, '\"', ''), ' ', ''), ',', ', ')"),
    }) }}
{% endmacro %}

{# Those of some columns that their streams' tables have, as they do once `extra_fields` names them. #}
{% macro synced_among(stream, group) %}
    {% set kept = {} %}
    {% for prefix, names_by_kind in group.items() %}
        {% set other_stream, _, start = prefix.rpartition('.') %}
        {% set synced = source_google_ads.columns_of(source('source_google_ads', other_stream or stream)) %}
        {% for kind, names in names_by_kind.items() %}
            {% set entries = [] %}
            {% for entry in names.split() if start ~ entry.split('=')[-1] in synced %}
                {% do entries.append(entry) %}
            {% endfor %}
            {% do kept.setdefault(prefix, {}).update({kind: entries | join(' ')}) %}
        {% endfor %}
    {% endfor %}
    {{ return(kept) }}
{% endmacro %}
