{#- It has nothing of any client's, so each may read it without any right to the user's own table. -#}
{%- set setting = 'agency_exchange_rates_table' -%}
{{ config(enabled=true if var(setting, none) else false) }}

{%- if var(setting, none) %}
{%- set table = source_google_ads.named_table(var(setting), setting) %}
{%- set columns = source_google_ads.required_columns_of(table, ['rate_date', 'currency', 'rate']) %}
{%- set reporting = "'" ~ source_google_ads.reporting_currency() ~ "'" %}
{%- set max_age = source_google_ads.whole_number_setting('agency_rate_max_age_days', 0) %}

with rates as (
    select
        upper(currency) as currency,
        rate_date,
        -- Two different rates for one day are no rate, and a repeated one must not repeat the spend.
        case when min(rate) = max(rate) then min(rate) end as rate
    from ({{ source_google_ads.select_typed(table, {
        'rate_date': 'date', 'currency': 'text', 'to_currency': 'text', 'rate': 'float', '_ab_cdc_deleted_at': 'text',
    }) }}) as typed
    where rate > 0 and _ab_cdc_deleted_at is null {{ 'and upper(to_currency) = ' ~ reporting if 'to_currency' in columns }}
    group by 1, 2
)

select
    rates.*,
    least(
        rate_date + {{ max_age }},
        coalesce(lead(rate_date) over (partition by currency order by rate_date) - 1, rate_date + {{ max_age }})
    ) as last_day
from rates
where currency <> {{ reporting }}
{%- endif %}
