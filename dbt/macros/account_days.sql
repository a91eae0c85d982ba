{# Each account's zone, currency, status and present day. An account is absent unless `customer` or its history is synced. #}
{% macro account_days() %}
    select known.*, {{ source_google_ads.spelled('day_in_zone', source_google_ads.as_of(), 'time_zone') }} as today
    from (
        select customer_id, account_name, currency, time_zone, account_status
        from {{ ref('google_ads__accounts') }}
        union all
        select customer_id, customer_descriptive_name, customer_currency_code, customer_time_zone, customer_status
        from ({{ source_google_ads.versions('customer', {
            'customer_descriptive_name': 'text', 'customer_currency_code': 'text', 'customer_time_zone': 'text',
            'customer_status': 'text',
        }) }}) as recorded
        where valid_to is null and customer_id not in (select customer_id from {{ ref('google_ads__accounts') }})
    ) as known
    where time_zone <> ''
{% endmacro %}
