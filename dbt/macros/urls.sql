{#
    What a pattern's first group captures; null if that is nothing. The pattern is POSIX, as Snowflake needs, except
    that any further group is written `(?:`, as BigQuery needs.
#}
{% macro captured(text, pattern) -%}
    nullif({{ source_google_ads.spelled('captured', text, pattern | replace('(?:', source_google_ads.dialect()['plain_group'])) }}, '')
{%- endmacro %}

{# A pattern for a word in capitals or not. #}
{% macro in_any_case(word) -%}
    {% for letter in word %}{{ '[' ~ letter | lower ~ letter | upper ~ ']' if letter.isalpha() else letter }}{% endfor %}
{%- endmacro %}

{# What follows a URL's `?`, without its fragment. #}
{% macro query_of(url) -%}
    {{ source_google_ads.captured(url, '^[^?#]*[?]([^#]*)') }}
{%- endmacro %}

{# The first value that a query gives a parameter, as it is written. #}
{% macro written_parameter(query, name) -%}
    {{ source_google_ads.captured("'&' || " ~ query, '&' ~ source_google_ads.in_any_case(name) ~ '=([^&]+)') }}
{%- endmacro %}

{# Decoding anything but UTF-8 would fail the whole query, so such a value stays as it is written. #}
{% macro url_decoded(written) -%}
    {%- set value = 'replace(' ~ written ~ ", '+', ' ')" -%}
    {%- set utf8 = ('[^%]|%0[1-9a-fA-F]|%[1-7]H|%[cC][2-9a-fA-F]T|%[dD]HT|%[eE]0%[abAB]HT|%[eE][1-9abcefABCEF]TT'
        ~ '|%[eE][dD]%[89]HT|%[fF]0%[9abAB]HTT|%[fF][1-3]TTT|%[fF]4%8HTT')
        | replace('T', '%[89abAB]H') | replace('H', '[0-9a-fA-F]') -%}
    case
        when {{ source_google_ads.position(value, "'%'") }} = 0 then {{ value }}
        else coalesce(
            {{ source_google_ads.spelled('percent_decoded', source_google_ads.captured(value, '^((?:' ~ utf8 ~ ')*)$')) }},
            {{ value }}
        )
    end
{%- endmacro %}

{# The decoded value of a URL's query parameter; null if it is absent or empty. `url` is a SQL expression. #}
{% macro url_parameter(url, name) -%}
    {%- set name = source_google_ads.checked(name, '[A-Za-z0-9_-]+', "A URL parameter's name", 'letters, digits, _ and -') -%}
    {{ source_google_ads.url_decoded(source_google_ads.written_parameter(source_google_ads.query_of(url), name)) }}
{%- endmacro %}
