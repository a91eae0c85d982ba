{#
    Marks a model that dashboards read, which `google_ads_dashboard_tables` makes a table. Without that setting it
    configures nothing, so a project's own `+materialized` still holds.
#}
{% macro dashboard_model() %}
    {%- set setting = 'google_ads_dashboard_tables' -%}
    {%- set value = source_google_ads.checked(var(setting, false), '(?i)true|false', setting, 'true or false') -%}
    {#- The data tests compare these with the spend table. A copy would agree with it however stale both were. -#}
    {%- set reconciled = [
        'google_ads__customer_performance', 'google_ads__campaign_performance', 'google_ads__ad_group_ad_performance',
    ] -%}
    {%- if value | lower == 'true' and model.name not in reconciled -%}
        {{ config(materialized='table') }}
        {%- if target.type == 'postgres' -%}
            {#- Compiling the widest models takes PostgreSQL far longer than running them. -#}
            {{ config(pre_hook='set local jit = off') }}
        {%- endif -%}
    {%- endif -%}
{% endmacro %}
