{#- A table, so that a client's login can read its sums without any right to the user's own table. -#}
{%- set setting = 'agency_conversions_table' -%}
{{ config(materialized='table', enabled=true if var(setting, none) else false) }}

{%- if var(setting, none) %}
{%- set table = source_google_ads.named_table(var(setting), setting) %}
{%- do source_google_ads.required_columns_of(table, ['client_key', 'conversion_date', 'conversions']) %}

select client_key, stat_month, platform, sum(conversions) as conversions
from (
    select typed.*, {{ source_google_ads.month_of('conversion_date') }} as stat_month
    from ({{ source_google_ads.select_typed(table, {
        'client_key': 'text', 'conversion_date': 'date', 'platform': 'text', 'conversions': 'decimal',
        '_ab_cdc_deleted_at': 'text',
    }) }}) as typed
    where _ab_cdc_deleted_at is null
) as dated
group by client_key, stat_month, platform
{%- endif %}
