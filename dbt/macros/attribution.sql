{# Whether a group of agency__monthly_spend rows counts conversions in more than one way; `over` makes it a window. #}
{% macro has_mixed_attribution(over='') -%}
    (min(attribution_setting) {{ over }} <> max(attribution_setting) {{ over }}
        or min(attribution_setting) {{ over }} = 'mixed')
{%- endmacro %}
