-- Runs on the merge's input, so that `dbt build` stops before a repeated id reaches the table.
select id, count(*) as copies
from {{ ref('agency__current_spend') }}
group by id
having id is null
    or count(*) > 1
    or count(stat_date) = 0
    or count(client_key) = 0
    or count(currency) = 0
    or count(spend) = 0
