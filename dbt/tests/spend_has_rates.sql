{{ config(enabled=true if var('agency_exchange_rates_table', none) else false) }}

select currency, stat_date, sum(spend) as spend
from {{ ref('agency__converted_spend') }}
where rate is null
group by currency, stat_date
