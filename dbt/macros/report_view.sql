{# A report's current rows. Columns are read from the table, so those that were deselected are simply absent. #}
{% macro report_view(stream) %}
    {%- set table = source('google_ads', stream) -%}
    {%- set accounts = ref('google_ads__accounts') -%}
    {%- set campaigns = ref('google_ads__campaigns') -%}
    {%- set ad_groups = ref('google_ads__ad_groups') -%}
    {%- set keys = {
        'id': 'text', 'customer_id': 'integer', 'segments_date': 'date', 'revision': 'integer',
        '_ab_cdc_deleted_at': 'timestamp',
    } -%}
    {%- set columns = google_ads.columns_of(table) -%}
    {%- set rows = 'select * from ' ~ table if columns else google_ads.select_typed(table, keys) -%}
    {%- set missing = keys | reject('in', columns) | join(', ') -%}
    {%- if columns and missing -%}
        {{ exceptions.raise_compiler_error(table ~ ' lacks ' ~ missing ~ '. Select these columns in the connection.') }}
    {%- endif -%}
    {#- Google gives these in micros without saying so in their names. -#}
    {%- set averages = ['metrics_average_cpc', 'metrics_average_cpm', 'metrics_active_view_cpm'] -%}

select
{%- for name in columns or keys if not name.startswith('_') %}
    {%- if name.endswith('_micros') or name in averages %}
    {{ google_ads.from_micros('report.' ~ name) }} as {{ name | replace('_micros', '') }},
    {%- else %}
    report.{{ name }},
    {%- endif %}
{%- endfor %}
{%- if 'campaign_id' in columns %}
    campaigns.campaign_name,
{%- endif %}
{%- if 'ad_group_id' in columns %}
    ad_groups.ad_group_name,
{%- endif %}
    accounts.account_name
from ({{ google_ads.current_rows(rows, 'customer_id, segments_date') }}) as report
left join {{ accounts }} as accounts on accounts.customer_id = report.customer_id
{%- if 'campaign_id' in columns %}
left join {{ campaigns }} as campaigns
    on campaigns.customer_id = report.customer_id and campaigns.campaign_id = report.campaign_id
{%- endif %}
{%- if 'ad_group_id' in columns %}
left join {{ ad_groups }} as ad_groups
    on ad_groups.customer_id = report.customer_id and ad_groups.ad_group_id = report.ad_group_id
{%- endif %}
{% endmacro %}
