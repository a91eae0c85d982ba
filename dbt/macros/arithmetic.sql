{# Multiplies, since DuckDB divides decimals as doubles and would lose micros. #}
{% macro from_micros(micros) -%}
    {%- set millionth = google_ads.as_type("'0.000001'", 'decimal') -%}
    {{ google_ads.as_type(google_ads.as_type(micros, 'decimal') ~ ' * ' ~ millionth, 'decimal') }}
{%- endmacro %}

{% macro ratio(numerator, denominator) -%}
    round({{ google_ads.as_type('(' ~ numerator ~ ') / nullif(' ~ denominator ~ ', 0)', 'decimal') }}, 6)
{%- endmacro %}
