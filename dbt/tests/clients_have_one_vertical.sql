{%- set setting = 'agency_verticals_table' -%}
{{ config(enabled=true if var(setting, none) else false) }}

{%- if var(setting, none) %}
-- depends_on: {{ ref('agency__vertical_benchmarks') }}
select client, verticals
from ({{ source_google_ads.client_verticals() }}) as listed
where verticals > 1
{%- endif %}
