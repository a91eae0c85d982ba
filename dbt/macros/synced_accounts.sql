{#
    The rows of sync_status that syncs still write. Under Airbyte a deselected stream leaves its last rows behind, which
    shows in any of those accounts that a later sync has written.
#}
{% macro live_statuses() %}
    {%- set columns = source_google_ads.columns_of(source('source_google_ads', 'sync_status')) -%}
    {%- set statuses = ref('google_ads__sync_status') -%}
    {%- if '_airbyte' in columns | join(' ') %}
    select *
    from (
        select dated.*, max(case when synced_at < last_sync_at then 1 else 0 end) over (partition by stream, synced_at) as is_left_behind
        from (select statuses.*, max(synced_at) over (partition by customer_id) as last_sync_at from {{ statuses }} as statuses) as dated
    ) as judged
    where is_left_behind = 0
    {%- else %}
    select * from {{ statuses }}
    {%- endif %}
{% endmacro %}

{#
    Those of `rows` whose account is still synced. The connector takes an account out of sync_status once the config
    leaves it out, so there is no second list to keep. Without sync_status, only the setting can tell.
#}
{% macro still_synced(rows) %}
    {%- set retired = source_google_ads.retired_accounts() -%}
    select judged_rows.*
    from {{ rows }} as judged_rows
    cross join (select count(*) as statuses from {{ ref('google_ads__sync_status') }}) as counted
    left join (select distinct customer_id from ({{ source_google_ads.live_statuses() }}) as statuses) as live
        on live.customer_id = judged_rows.customer_id
    where (live.customer_id is not null or counted.statuses = 0)
    {%- if retired %} and judged_rows.customer_id not in ({{ retired | join(', ') }}){% endif %}
{% endmacro %}
