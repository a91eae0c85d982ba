{#
    The views that stand in for another tool's tables. Each model in models/fivetran and models/transfer is data: a
    stream, and its columns as columns.sql reads them. stats.sql builds the reports of both tools. versions.sql gives an
    entity's versions, which fivetran_tables.sql shows as rows and transfer_views.sql as a snapshot for each day.
#}

{# A tool's settings. `any_table` is a pattern for the names by which its schema is recognised. #}
{% macro old_tool(tool) %}
    {{ return({
        'fivetran': {
            'views_setting': 'google_ads_fivetran_views_schema',
            'old_setting': 'google_ads_old_fivetran_schema',
            'any_table': '(account|campaign|ad|keyword)\\w*_(history|stats)',
            'not_found': "Fivetran's account_history is not in {0}, nor is any other of its tables. Check {1}.",
        },
        'transfer': {
            'views_setting': 'google_ads_transfer_views_schema',
            'old_setting': 'google_ads_old_transfer_schema',
            'any_table': 'ads_\\w+_{id}',
            'not_found': 'No view named ads_..._{id} is in {0}. Check {1} and google_ads_transfer_id.',
        },
    }[tool]) }}
{% endmacro %}

{% macro transfer_id() %}
    {% set setting = 'google_ads_transfer_id' %}
    {% set expected = "the ten-digit id that the transfer's names end in" %}
    {{ return(source_google_ads.checked(var(setting, '') | string | replace('-', '') | replace(' ', ''), '[0-9]{10}', setting, expected)) }}
{% endmacro %}

{# Puts a model in the schema of a tool's views, under that tool's name for it. Gives that name, or none if it is off. #}
{% macro stand_in_for(tool, table) %}
    {% set setting = source_google_ads.old_tool(tool).views_setting %}
    {% if not var(setting, none) %}
        {% do config(enabled=false) %}
        {{ return(none) }}
    {% endif %}
    {% set name = 'ads_' ~ table ~ '_' ~ source_google_ads.transfer_id() if tool == 'transfer' else table %}
    {% set schema = source_google_ads.checked(var(setting), '\\w+', setting, "a schema's name") %}
    {% do config(enabled=true, schema=schema, alias=name, tags=['google_ads_' ~ tool]) %}
    {% if execute %}
        {% do source_google_ads.refuse_to_replace_tables(tool) %}
    {% endif %}
    {{ return(name) }}
{% endmacro %}

{# dbt would drop whatever is in a view's way, and that may be the only copy of its rows. #}
{% macro refuse_to_replace_tables(tool) %}
    {% set advice = 'Set ' ~ source_google_ads.old_tool(tool).views_setting ~ ' to a new schema.' %}
    {% set ours, theirs = source('source_google_ads', 'campaign_history'), source_google_ads.old_schema(tool) %}
    {% set taken = [theirs, ours] if tool == 'fivetran' else [theirs] %}
    {% for other in taken if other and source_google_ads.is_same_schema(other, this) %}
        {{ exceptions.raise_compiler_error('The views would replace the tables in ' ~ this.schema ~ '. ' ~ advice) }}
    {% endfor %}
    {% set has_fivetrans_names = tool == 'fivetran' and ours.identifier | lower == 'campaign_history' %}
    {% if theirs and has_fivetrans_names and source_google_ads.is_same_schema(ours, theirs) %}
        {{ exceptions.raise_compiler_error(
            "The connector's tables cannot be in Fivetran's schema, " ~ theirs.schema
            ~ '. Set google_ads_schema under source_google_ads in vars.'
        ) }}
    {% endif %}
    {% set in_the_way = load_relation(this) %}
    {% if in_the_way and not in_the_way.is_view and config.get('materialized') == 'view' %}
        {{ exceptions.raise_compiler_error('A view would replace the table ' ~ this ~ '. ' ~ advice) }}
    {% endif %}
    {% if in_the_way and tool == 'transfer' and load_relation(this.replace_path(identifier='p_' ~ this.identifier)) %}
        {{ exceptions.raise_compiler_error("A view would replace the transfer's own " ~ this ~ '. ' ~ advice) }}
    {% endif %}
{% endmacro %}

{% macro is_same_schema(one, other) %}
    {{ return((one.database ~ '.' ~ one.schema) | lower == (other.database ~ '.' ~ other.schema) | lower) }}
{% endmacro %}

{# The schema that a tool loaded, or none if it was not given. #}
{% macro old_schema(tool) %}
    {% set setting = source_google_ads.old_tool(tool).old_setting %}
    {% if not var(setting, none) %}
        {{ return(none) }}
    {% endif %}
    {% set parts = source_google_ads.checked(var(setting), '[\\w-]+(\\.[\\w-]+)?', setting, 'schema or database.schema').split('.') %}
    {{ return(api.Relation.create(parts[0] if parts | length == 2 else target.database, parts[-1])) }}
{% endmacro %}

{# All that is in a tool's schema. One table may be missing, but a wrong schema would lose years without a word. #}
{% macro old_relations(tool) %}
    {% set schema, settings = source_google_ads.old_schema(tool), source_google_ads.old_tool(tool) %}
    {% if not (schema and execute) %}
        {{ return([]) }}
    {% endif %}
    {% set id = source_google_ads.transfer_id() if tool == 'transfer' else none %}
    {% set relations = adapter.dispatch('relations_in', 'source_google_ads')(schema) %}
    {% for relation in relations if modules.re.fullmatch(settings.any_table.format(id=id), relation.identifier | lower) %}
        {{ return(relations) }}
    {% endfor %}
    {{ exceptions.raise_compiler_error(
        settings.not_found.format(schema.database ~ '.' ~ schema.schema, settings.old_setting, id=id)
    ) }}
{% endmacro %}

{% macro default__relations_in(schema) %}
    {{ return(source_google_ads.as_relations(list_relations_without_caching(schema))) }}
{% endmacro %}

{% macro bigquery__relations_in(schema) %}
    {{ return(adapter.list_relations_without_caching(schema)) }}
{% endmacro %}

{% macro snowflake__relations_in(schema) %}
    {{ return(source_google_ads.as_relations(run_query(
        'select table_catalog, table_name, table_schema, table_type from ' ~ schema.include(schema=false)
        ~ ".information_schema.tables where upper(table_schema) = '" ~ schema.schema | upper ~ "'"
    ))) }}
{% endmacro %}

{% macro as_relations(rows) %}
    {% set relations = [] %}
    {% for database, name, schema, type in rows %}
        {% set relation = api.Relation.create(database, schema, name, type='view' if 'view' in type | lower else 'table') %}
        {% do relations.append(relation.quote(database=true, schema=true, identifier=true)) %}
    {% endfor %}
    {{ return(relations) }}
{% endmacro %}

{#
    A table that a tool loaded, or none: its `relation`, and its `columns`, quoted, by their names in lower case. A copy
    in another warehouse may have changed the letter case of any name.
#}
{% macro old_table(tool, name, required) %}
    {% set relations = source_google_ads.old_relations(tool) %}
    {% for relation in relations if relation.identifier | lower == name | lower %}
        {% set columns = source_google_ads.quoted_columns(relation) %}
        {% if '_fivetran_start' in columns %}
            {# Some of Fivetran's histories, such as those of labels, date a version by this alone. #}
            {% do columns.setdefault('updated_at', columns['_fivetran_start']) %}
        {% endif %}
        {% set missing = required | reject('in', columns) | join(', ') %}
        {% if missing %}
            {{ exceptions.raise_compiler_error(relation ~ ' lacks ' ~ missing ~ '.') }}
        {% endif %}
        {{ return({'relation': relation, 'columns': columns}) }}
    {% endfor %}
    {% if relations %}
        {% do log(name ~ ' is not in ' ~ relations[0].schema ~ ', so its view has no older rows.', info=true) %}
    {% endif %}
    {{ return(none) }}
{% endmacro %}

{% macro quoted_columns(relation) %}
    {% set columns = {} %}
    {% for column in adapter.get_columns_in_relation(relation) %}
        {% do columns.update({column.name | lower: adapter.quote(column.name)}) %}
    {% endfor %}
    {{ return(columns) }}
{% endmacro %}

{# An old table's rows. A column that it lacks is null. #}
{% macro old_rows(old, types) %}
    {%- set dialect = source_google_ads.dialect() -%}
    select
    {%- for name, type in types.items() %}
        cast({{ old.columns.get(name | lower, 'null') }} as {{ dialect[type] }}) as {{ name }}{{ ',' if not loop.last }}
    {%- endfor %}
    from {{ old.relation }}
{% endmacro %}

{# The connector's table behind a view. #}
{% macro synced_table(tool, stream, required) %}
    {% set table = source('source_google_ads', stream) %}
    {% if execute and not source_google_ads.stream_columns(table, required) %}
        {% do log(table ~ ' does not exist. Add the preset ' ~ tool ~ ' to the resources, and sync.', info=true) %}
    {% endif %}
    {{ return(table) }}
{% endmacro %}
