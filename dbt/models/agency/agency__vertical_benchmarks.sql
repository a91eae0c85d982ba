{#- A table, so that a client's login can read its benchmark without reading its peers' rows. -#}
{%- set setting = 'agency_verticals_table' -%}
{{ config(materialized='table', enabled=true if var(setting, none) else false) }}

{%- if var(setting, none) %}
{{ source_google_ads.benchmarks(by_vertical=true) }}
{%- endif %}
