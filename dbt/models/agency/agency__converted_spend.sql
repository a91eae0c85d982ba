{%- set setting = 'agency_exchange_rates_table' -%}
{{ config(enabled=true if var(setting, none) else false) }}
{{ source_google_ads.dashboard_model() }}

{%- if var(setting, none) %}
{%- set reporting = "'" ~ source_google_ads.reporting_currency() ~ "'" %}

with rated as (
    select
        daily.*,
        {{ reporting }} as reporting_currency,
        rates.rate_date,
        case when upper(daily.currency) = {{ reporting }} then 1 else rates.rate end as rate
    from {{ ref('agency__ad_spend_daily') }} as daily
    left join {{ ref('agency__exchange_rates') }} as rates
        on rates.currency = upper(daily.currency)
        and daily.stat_date >= rates.rate_date and daily.stat_date <= rates.last_day
)

select
    rated.*
{%- for name in ('spend', 'conversion_value') %},
    case
        when upper(currency) = reporting_currency then {{ name }}
        else round({{ source_google_ads.as_type(source_google_ads.as_type(name, 'float') ~ ' * rate', 'decimal') }}, 6)
    end as reporting_{{ name }}
{%- endfor %}
from rated
{%- endif %}
