{%- set table = source('source_google_ads', 'campaign_performance_history') -%}
{%- set keys = {'id': 'text', 'customer_id': 'integer', 'segments_date': 'date'} -%}
{%- set columns = source_google_ads.stream_columns(table, keys) -%}
{#- `revision` hides nothing here: versions from before a cleared state are still true. -#}
{%- set bookkeeping = ['valid_from', 'synced_at', 'revision'] + keys | list -%}
{%- set figures = [] -%}
{%- set labels = [] -%}
{%- for column in columns if not (column.startswith('_') or column in bookkeeping) -%}
    {%- do (figures if column.startswith('metrics_') else labels).append(column) -%}
{%- endfor -%}
{%- set in_order = 'over (partition by customer_id, row_id order by valid_from)' -%}

with stored as (
    select
        {{ (keys | list + labels + figures) | join(', ') }},
        {#- The row's own id has bars in it too. The id's time has its offset, which some loaders drop from the column. #}
        {{ source_google_ads.captured('id', '^(.*)[|]') }} as row_id,
        {{ source_google_ads.as_type(source_google_ads.captured('id', '[|]([^|]*)$'), 'timestamp') }} as valid_from
    from {{ table if columns else '(' ~ source_google_ads.select_typed(table, keys) ~ ')' }} as history
),

-- A version that repeats the last is folded into it.
compared as (
    select
        stored.*,
        row_number() {{ in_order }} = 1
        {%- for column in figures %}
        or ({{ column }} is distinct from lag({{ column }}) {{ in_order }})
        {%- endfor %} as is_change
    from stored
    -- One that a wrong clock dated in the future would pass for the latest.
    where {{ source_google_ads.spelled('hours_before', 'valid_from', 1) }} <= {{ source_google_ads.as_of() }}
),

versions as (
    select compared.*, lead(valid_from) {{ in_order }} as valid_to
    from compared
    where is_change
)

select
    versions.id,
    versions.customer_id,
    versions.row_id,
    versions.valid_from,
    versions.valid_to,
    versions.valid_to is null as is_current,
    versions.segments_date,
{%- for column in labels + figures %}
    {{ source_google_ads.in_units('versions', column) }},
{%- endfor %}
{%- set is_given_a_name = 'campaign_id' in labels and 'campaign_name' not in labels %}
{%- if is_given_a_name %}
    campaigns.campaign_name,
{%- endif %}
    accounts.account_name,
    {{ source_google_ads.client_key('versions') }}
from versions
{%- if is_given_a_name %}
left join {{ ref('google_ads__campaigns') }} as campaigns
    on campaigns.customer_id = versions.customer_id and campaigns.campaign_id = versions.campaign_id
{%- else %}
-- depends_on: {{ ref('google_ads__campaigns') }}
{%- endif %}
left join {{ ref('google_ads__accounts') }} as accounts on accounts.customer_id = versions.customer_id
{{ source_google_ads.join_client_keys('versions') }}
