{% macro report_view(stream) %}
    {{ source_google_ads.dashboard_model() }}
    {{ source_google_ads.current_view(source('source_google_ads', stream), is_dated=true) }}
{% endmacro %}

{% macro reread_view(stream) %}
    {{ source_google_ads.current_view(source('source_google_ads', stream), is_dated=false) }}
{% endmacro %}

{# The view of a custom query, for a model in the user's project. `name` is the query's, without `custom_`. #}
{% macro custom_report_view(name) %}
    {%- set name = source_google_ads.checked(name, '[A-Za-z0-9_]{1,56}', "A custom query's name", 'letters, digits and _') -%}
    {#- Settings that are scoped to this package are hidden from the user's model, but a source knows them. -#}
    {%- set sibling = source('source_google_ads', 'customer') -%}
    {%- set start = sibling.identifier[:-('customer' | length)] ~ 'custom_' -%}
    {%- set as_typed = sibling.replace_path(identifier=start ~ name) -%}
    {#- `sync` keeps a name's capitals, and some destinations do not. -#}
    {%- set has_capitals = name != name | lower and sibling.quote_policy.identifier and source_google_ads.columns_of(as_typed) -%}
    {%- set table = as_typed if has_capitals else sibling.replace_path(identifier=start ~ name | lower) -%}
    {%- set columns = source_google_ads.columns_of(table) -%}
    {%- if execute and not columns -%}
        {%- do log(table ~ ' does not exist, so ' ~ this.identifier ~ ' is empty.', info=true) -%}
    {%- endif -%}
    {#- An as_written query has no ids, and its table is replaced whole. -#}
    {{ source_google_ads.current_view(
        table, is_dated='segments_date' in columns or not columns, is_keyed='synced_at' in columns or not columns
    ) }}
{% endmacro %}

{# A table's current rows. Columns are read from the table, so those that were deselected are simply absent. #}
{% macro current_view(table, is_dated, is_keyed=true) %}
    {%- set parents = [
        ('campaign_name', 'campaign_id', ref('google_ads__campaigns')),
        ('ad_group_name', 'ad_group_id', ref('google_ads__ad_groups')),
        ('account_name', 'customer_id', ref('google_ads__accounts')),
    ] -%}
    {%- set scope = dict({'customer_id': 'integer'}, **({'segments_date': 'date'} if is_dated else {})) -%}
    {%- set keys = dict(dict({'id': 'text'}, **scope), revision='integer', _ab_cdc_deleted_at='timestamp') -%}
    {%- set columns = source_google_ads.stream_columns(table, keys if is_keyed else []) -%}
    {%- set rows = 'select * from ' ~ table if columns else source_google_ads.select_typed(table, keys) -%}
    {%- set shown = columns or keys -%}
    {%- set joined = parents | selectattr(1, 'in', shown) | rejectattr(0, 'in', shown) | list if 'customer_id' in shown else [] -%}
    {%- set is_given_a_key = 'customer_id' in shown and 'client_key' not in shown -%}
    {%- set looked_up = [] -%}
    {%- for name, (stream, pointers) in source_google_ads.name_lookups().items() if 'customer_id' in shown and name not in shown -%}
        {%- for column in (pointers | select('in', shown) | list)[:1] -%}
            {%- do looked_up.append((name, stream, column)) -%}
        {%- endfor -%}
    {%- endfor -%}

select
{%- for column in shown if not column.startswith('_') %}
    {{ source_google_ads.in_units('report', column) }}{{ ',' if not loop.last }}
{%- endfor %}
{%- for name, _, _ in joined %},
    {{ name }}s.{{ name }}
{%- endfor %}
{%- for name, _, _ in looked_up %},
    {{ name }}s.name as {{ name }}
{%- endfor %}
{%- if is_given_a_key %},
    {{ source_google_ads.client_key('report') }}
{%- endif %}
from ({{ source_google_ads.current_rows(rows, scope | join(', ')) if is_keyed else rows }}) as report
{%- for name, key, parent in joined %}
left join {{ parent }} as {{ name }}s on {{ name }}s.customer_id = report.customer_id
    {%- if key != 'customer_id' %} and {{ name }}s.{{ key }} = report.{{ key }}{% endif %}
{%- endfor %}
{%- for name, stream, column in looked_up %}
{{ source_google_ads.join_name(name ~ 's', stream, 'report', column) }}
{%- endfor %}
{{ source_google_ads.join_client_keys('report') if is_given_a_key }}
{% endmacro %}
