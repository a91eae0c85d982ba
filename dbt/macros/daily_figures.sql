{# A report's figures by account, day and the given columns. It has no rows if the stream is not synced. #}
{% macro daily_figures(stream, by, where='true', filtered_on={}) %}
    {%- set keys = dict({'customer_id': 'integer', 'segments_date': 'date'}, **by) -%}
    {%- set figures = {
        'metrics_cost': 'decimal', 'metrics_impressions': 'integer', 'metrics_clicks': 'integer',
        'metrics_conversions': 'decimal', 'metrics_conversions_value': 'decimal', 'metrics_all_conversions': 'decimal',
    } -%}
    select
        {{ keys | join(', ') }}
    {%- for name, type in figures.items() %},
        {{ google_ads.as_type('sum(' ~ name ~ ')', type) }} as {{ 'spend' if name == 'metrics_cost' else name | replace('metrics_', '') }}
    {%- endfor %}
    from ({{ google_ads.select_typed(ref('google_ads__' ~ stream), dict(dict(keys, **filtered_on), **figures)) }}) as typed
    where {{ where }}
    group by {{ keys | join(', ') }}
{% endmacro %}
