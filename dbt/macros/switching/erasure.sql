{#
    Prints the statements that delete an account from the old tools' schemas, which `purge` never touches. It runs none.

    dbt run-operation source_google_ads.print_erasure --args '{account: 123-456-7890}'
#}
{% macro print_erasure(account) %}
    {% do print(source_google_ads.erasure(account)) %}
{% endmacro %}

{% macro erasure(account) %}
    {% set id = source_google_ads.checked(account | string | replace('-', ''), '[0-9]{10}', 'account', 'a ten-digit id') %}
    {% if not (source_google_ads.old_schema('fivetran') or source_google_ads.old_schema('transfer')) %}
        {{ exceptions.raise_compiler_error('Set google_ads_old_fivetran_schema or google_ads_old_transfer_schema.') }}
    {% endif %}
    {% set lines = source_google_ads.erasure_of('fivetran', id) + source_google_ads.erasure_of('transfer', id) %}
    {{ return(lines | join('\n')) }}
{% endmacro %}

{# Many of Fivetran's tables name only an ad group or a campaign. They go first, while those can still be looked up. #}
{% macro erasure_of(tool, account) %}
    {% set tables = {} %}
    {% for relation in source_google_ads.old_relations(tool) | rejectattr('is_view') | sort(attribute='identifier') %}
        {% if tool == 'fivetran' or modules.re.match('(p_)?ads_', relation.identifier | lower) %}
            {% do tables.update({relation.identifier | lower: relation}) %}
        {% endif %}
    {% endfor %}
    {% set conditions = {'customer_id': '= ' ~ account} %}
    {% for column, parent, pointer in (
        ('campaign_id', 'campaign_history', 'customer_id'), ('ad_group_id', 'ad_group_history', 'campaign_id')
    ) if parent in tables and pointer in conditions %}
        {% do conditions.update({column: 'in (select id from ' ~ tables[parent] ~ ' where ' ~ pointer ~ ' ' ~ conditions[pointer] ~ ')'}) %}
    {% endfor %}
    {% set lines = {'unmatched': [], 'ad_group_id': [], 'campaign_id': [], 'customer_id': []} %}
    {% for name, relation in tables.items() %}
        {% set columns = source_google_ads.quoted_columns(relation) %}
        {% do columns.update({'customer_id': columns['id']}) if name == 'account_history' %}
        {% set column = conditions | select('in', columns) | first %}
        {% if column %}
            {% do lines[column].append('delete from ' ~ relation ~ ' where ' ~ columns[column] ~ ' ' ~ conditions[column] ~ ';') %}
        {% else %}
            {% do lines.unmatched.append('-- Look through ' ~ relation ~ ' yourself: no column of it leads to an account.') %}
        {% endif %}
    {% endfor %}
    {{ return(lines.values() | sum(start=[])) }}
{% endmacro %}
