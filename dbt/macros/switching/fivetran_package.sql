{#
    Fivetran's package reads its tables as sources, so dbt would build it before or while it builds the views. A project
    that dispatches `fivetran_utils` here makes that package depend on the views. Its other packages go on as before.
#}
{% macro default__union_data() %}
    {%- set table, default_schema = varargs[0], varargs[4] -%}
    {%- if default_schema == 'google_ads' -%}
        select * from {{ ref('source_google_ads', 'google_ads__fivetran_' ~ table) }}
    {%- else -%}
        {{ fivetran_utils.default__union_data(*varargs) }}
    {%- endif -%}
{% endmacro %}

{# The same for its newer releases, which read their tables through this macro. #}
{% macro default__union_connections() %}
    {%- set source_name, table = varargs[1], varargs[2] -%}
    {%- if source_name == 'google_ads' -%}
        select * from {{ ref('source_google_ads', 'google_ads__fivetran_' ~ table) }}
    {%- else -%}
        {{ fivetran_utils.default__union_connections(*varargs) }}
    {%- endif -%}
{% endmacro %}
