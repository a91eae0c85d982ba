{# All that the package spells differently from one warehouse to another. #}
{% macro dialect() %}
    {{ return(adapter.dispatch('dialect', 'google_ads')()) }}
{% endmacro %}

{% macro default__dialect() %}
    {{ return({
        'text': 'text',
        'integer': 'bigint',
        'decimal': 'decimal(38, 9)',
        'date': 'date',
        'timestamp': 'timestamp with time zone',
        'month_of': "cast(date_trunc('month', {0}) as date)",
        'hours_before': "{0} - interval '{1} hours'",
        'partition_by': none,
        'cluster_by': none,
    }) }}
{% endmacro %}

{% macro bigquery__dialect() %}
    {{ return({
        'text': 'string',
        'integer': 'int64',
        'decimal': 'numeric',
        'date': 'date',
        'timestamp': 'timestamp',
        'month_of': 'date_trunc({0}, month)',
        'hours_before': 'timestamp_sub({0}, interval {1} hour)',
        'partition_by': {'field': 'stat_date', 'data_type': 'date'},
        'cluster_by': ['platform', 'client_key'],
    }) }}
{% endmacro %}

{% macro as_type(expression, type) -%}
    cast({{ expression }} as {{ google_ads.dialect()[type] }})
{%- endmacro %}

{% macro month_of(day) -%}
    {{ google_ads.dialect()['month_of'].format(day) }}
{%- endmacro %}
