{# All that the package spells differently from one warehouse to another. #}
{% macro dialect() %}
    {# A project's own dialect need only give what differs. #}
    {{ return(dict(source_google_ads.default__dialect(), **adapter.dispatch('dialect', 'source_google_ads')())) }}
{% endmacro %}

{% macro default__dialect() %}
    {{ return({
        'text': 'text',
        'integer': 'bigint',
        'decimal': 'decimal(38, 9)',
        'float': 'double precision',
        'boolean': 'boolean',
        'date': 'date',
        'timestamp': 'timestamp with time zone',
        'datetime': 'timestamp',
        'millisecond_before': "{0} - interval '1 millisecond'",
        'month_of': "cast(date_trunc('month', {0}) as date)",
        'hours_before': "{0} - interval '{1} hours'",
        'month_end': "cast(date_trunc('month', {0}) + interval '1 month' - interval '1 day' as date)",
        'day_in_zone': 'cast({0} at time zone {1} as date)',
        'end_of_day': '(cast({0} + 1 as timestamp) at time zone {1})',
        'each_day': "lateral (select cast(midnight as date) as {2} from generate_series("
            ~ "cast({0} as timestamp), cast({1} as timestamp), interval '1 day') as series (midnight)) as calendar",
        'listed_day': '{2}',
        'each_of': 'unnest(array[{0}]) as listed ({1})',
        'days_after': '{0} + {1}',
        'days_between': '({1} - {0})',
        'from_epoch': 'to_timestamp({0})',
        'position': 'strpos({0}, {1})',
        'word_at': "split_part({0}, ' ', cast({1} as integer))",
        'plain_group': '(?:',
        'captured': "substring({0} from '{1}')",
        'percent_decoded': "(select convert_from(string_agg(case when length(piece[1]) = 3"
            ~ " then decode(substr(piece[1], 2), 'hex') else convert_to(piece[1], 'UTF8') end, '' order by place), 'UTF8')"
            ~ " from regexp_matches({0}, '%..|.', 'g') with ordinality as pieces (piece, place))",
        'joined_list': "(select string_agg(item, ', ' order by place)"
            ~ " from json_array_elements_text(cast({0} as json)) with ordinality as items (item, place))",
        'joined_texts': "(select string_agg(item ->> 'text', ' | ' order by place)"
            ~ " from json_array_elements(cast({0} as json)) with ordinality as items (item, place))",
        'partition_by': none,
        'cluster_by': none,
    }) }}
{% endmacro %}

{% macro duckdb__dialect() %}
    {{ return({
        'captured': "regexp_extract({0}, '{1}', 1)",
        'percent_decoded': 'url_decode({0})',
        'joined_list': "array_to_string(json_extract_string({0}, '$[*]'), ', ')",
        'joined_texts': "array_to_string(json_extract_string({0}, '$[*].text'), ' | ')",
    }) }}
{% endmacro %}

{% macro bigquery__dialect() %}
    {{ return({
        'text': 'string',
        'integer': 'int64',
        'decimal': 'numeric',
        'float': 'float64',
        'boolean': 'bool',
        'date': 'date',
        'timestamp': 'timestamp',
        'datetime': 'datetime',
        'millisecond_before': 'timestamp_sub({0}, interval 1 millisecond)',
        'month_of': 'date_trunc({0}, month)',
        'hours_before': 'timestamp_sub({0}, interval {1} hour)',
        'month_end': 'last_day({0}, month)',
        'day_in_zone': 'date({0}, {1})',
        'end_of_day': 'timestamp(datetime(date_add({0}, interval 1 day)), {1})',
        'each_day': 'unnest(generate_date_array({0}, {1})) as {2}',
        'each_of': 'unnest([{0}]) as {1}',
        'days_after': 'date_add({0}, interval {1} day)',
        'days_between': 'date_diff({1}, {0}, day)',
        'from_epoch': 'timestamp_seconds({0})',
        'word_at': "coalesce(split({0}, ' ')[safe_ordinal({1})], '')",
        'captured': "regexp_extract({0}, '{1}')",
        'percent_decoded': "(select string_agg(if(starts_with(piece, '%'),"
            ~ " safe_convert_bytes_to_string(from_hex(replace(piece, '%', ''))), piece), '' order by place)"
            ~ " from unnest(regexp_extract_all({0}, '(?:%..)+|[^%]+')) as piece with offset as place)",
        'joined_list': "array_to_string(json_value_array({0}), ', ')",
        'joined_texts': "(select string_agg(json_value(item, '$.text'), ' | ' order by place)"
            ~ " from unnest(json_query_array({0})) as item with offset as place)",
        'partition_by': {'field': 'stat_date', 'data_type': 'date'},
        'cluster_by': ['platform', 'client_key'],
    }) }}
{% endmacro %}

{# Nothing here depends on the session's time zone, which is Los Angeles unless an account sets another. #}
{% macro snowflake__dialect() %}
    {%- set epoch = "cast('1970-01-01 00:00:00+00:00' as timestamp_tz)" -%}
    {#- By position, since the emulator cannot take parsed JSON for an array. -#}
    {%- set items = 'array_to_string(transform(array_generate_range(0, cast(array_size(parse_json({0})) as integer)),'
        ~ ' place integer -> ' -%}
    {{ return({
        'timestamp': 'timestamp_tz',
        'datetime': 'timestamp_ntz',
        'millisecond_before': 'dateadd(millisecond, -1, {0})',
        'hours_before': 'dateadd(hour, -{1}, {0})',
        'month_end': 'last_day({0})',
        'day_in_zone': 'cast(convert_timezone({1}, {0}) as date)',
        'end_of_day': "dateadd(second, date_part(epoch_second,"
            ~ " convert_timezone({1}, 'UTC', cast(dateadd(day, 1, {0}) as timestamp_ntz))), " ~ epoch ~ ')',
        'each_day': 'lateral flatten(input => array_generate_range(0, datediff(day, {0}, {1}) + 1)) as calendar',
        'listed_day': 'cast(dateadd(day, cast(calendar.value as integer), {0}) as date)',
        'each_of': '(select cast(value as text) as {1} from table(flatten(input => array_construct({0})))) as listed',
        'days_after': 'cast(dateadd(day, {1}, {0}) as date)',
        'days_between': 'datediff(day, {0}, {1})',
        'from_epoch': 'dateadd(second, {0}, ' ~ epoch ~ ')',
        'position': 'charindex({1}, {0})',
        'plain_group': '(',
        'captured': "regexp_substr({0}, '{1}', 1, 1, 'e', 1)",
        'percent_decoded': "hex_decode_string(array_to_string(transform(regexp_substr_all({0}, '%..|[^%]+'),"
            ~ " piece text -> iff(startswith(piece, '%'), substr(piece, 2), hex_encode(piece))), ''))",
        'joined_list': items ~ "cast(array_construct(parse_json({0})[place])[0] as text)), ', ')",
        'joined_texts': items ~ "cast(parse_json({0})[place]:text as text)), ' | ')",
    }) }}
{% endmacro %}

{% macro as_type(expression, type) -%}
    cast({{ expression }} as {{ source_google_ads.dialect()[type] }})
{%- endmacro %}

{# One of the dialect's expressions, with its arguments filled in. #}
{% macro spelled(expression) -%}
    {{ source_google_ads.dialect()[expression].format(*varargs) }}
{%- endmacro %}

{# Where `part` starts in `text`, from 1; 0 if it is not there. #}
{% macro position(text, part) -%}
    {{ source_google_ads.spelled('position', text, part) }}
{%- endmacro %}

{# Each of `rows` once for every day from `first` to `last`, with that day as `name`. #}
{% macro with_each_day(rows, first, last, name) -%}
    select spans.*, {{ source_google_ads.spelled('listed_day', first, last, name) }} as {{ name }}
    from ({{ rows }}) as spans
    cross join {{ source_google_ads.spelled('each_day', first, last, name) }}
{%- endmacro %}

{# Whether a column is an `integer`, a `float` (any other number) or `text` (anything else). #}
{% macro kind_of(column) %}
    {% set type = column.dtype | lower %}
    {% if 'int' in type or (type == 'number' and not column.numeric_scale) %}
        {{ return('integer') }}
    {% endif %}
    {{ return('float' if modules.re.search('dec|num|double|float|real', type) else 'text') }}
{% endmacro %}

{% macro month_of(day) -%}
    {{ source_google_ads.dialect()['month_of'].format(day) }}
{%- endmacro %}
