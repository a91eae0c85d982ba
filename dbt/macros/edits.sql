{# The edits in change_event, with who made each. `fields` has the edited ones, each between commas. #}
{% macro edits() %}
    {%- set is_of_ad = "change_event_change_resource_type = 'AD'" -%}
    {%- set fields = "',' || replace(" ~ source_google_ads.bare_name('change_event_changed_fields') ~ ", 'micros', '')" -%}
    select
        customer_id,
        id,
        change_event_change_resource_name as resource_name,
        {{ is_of_ad }} as is_of_ad,
        {{ source_google_ads.edited_thing('change_event_change_resource_name') }} as thing,
        {#- The id has the exact time. It is cut to the second, since a version's time may be. #}
        {{ source_google_ads.spelled(
            'from_epoch', source_google_ads.as_type(source_google_ads.captured('id', '/([0-9]+)[0-9]{6}~'), 'integer')
        ) }} as edited_at,
        change_event_resource_change_operation as operation,
        replace({{ fields }}, ',', case when {{ is_of_ad }} then ',ad' else ',' end) || ',' as fields,
        nullif(change_event_user_email, '') as changed_by,
        nullif(change_event_client_type, 'UNSPECIFIED') as changed_through
    from ({{ source_google_ads.select_typed(source('source_google_ads', 'change_event'), {
        'id': 'text', 'customer_id': 'integer', 'change_event_change_resource_name': 'text',
        'change_event_change_resource_type': 'text', 'change_event_resource_change_operation': 'text',
        'change_event_changed_fields': 'text', 'change_event_user_email': 'text', 'change_event_client_type': 'text',
    }) }}) as events
{% endmacro %}

{# A resource name, or for an ad only its id: change_event names an ad with its ad group or without. #}
{% macro edited_thing(resource_name) -%}
    {%- set with_ad_group = 'replace(' ~ resource_name ~ ", '/ads/', '/adGroupAds/0~')" -%}
    coalesce({{ source_google_ads.captured(with_ad_group, '/adGroupAds/[0-9]+~([0-9]+)$') }}, {{ resource_name }})
{%- endmacro %}

{# A field's name in a form that `target_cpa_target_cpa` and `targetCpa.targetCpa` share. #}
{% macro bare_name(name) -%}
    replace(replace(lower({{ name }}), '_', ''), '.', '')
{%- endmacro %}

{# Whether `edit` can have made `change`: it came between the two versions, and touched that setting. #}
{% macro is_cause_of(edit, change) -%}
    {%- set fields = edit ~ '.fields' -%}
    {{ edit }}.customer_id = {{ change }}.customer_id
    and {{ edit }}.thing = {{ source_google_ads.edited_thing(change ~ '.resource_name') }}
    and ({{ edit }}.is_of_ad or {{ edit }}.resource_name = {{ change }}.resource_name)
    and {{ edit }}.edited_at <= {{ change }}.valid_from
    and ({{ change }}.previous_from is null or {{ edit }}.edited_at > {{ change }}.previous_from)
    and case
        when {{ change }}.event = 'ADDED' then {{ edit }}.operation = 'CREATE'
        when {{ change }}.event = 'REMOVED' then {{ edit }}.operation = 'REMOVE'
        {#- Nobody sets this one. It follows the strategy whose fields were set. #}
        when {{ change }}.setting = 'bidding_strategy_type' then
            {{ source_google_ads.position(fields, "',' || " ~ source_google_ads.bare_name(change ~ '.new_value')) }} > 0
            or {{ source_google_ads.position(fields, "',biddingstrategy'") }} > 0
        else {{ source_google_ads.position(fields, "',' || " ~ source_google_ads.bare_name(change ~ '.setting') ~ " || ','") }} > 0
    end
{%- endmacro %}
