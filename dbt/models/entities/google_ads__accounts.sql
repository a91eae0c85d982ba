{{ source_google_ads.require_any_stream() }}
{%- set rows = source_google_ads.select_typed(source('source_google_ads', 'customer'), {
    'id': 'text', 'customer_id': 'integer', 'customer_descriptive_name': 'text', 'customer_currency_code': 'text',
    'customer_time_zone': 'text', 'customer_status': 'text', 'revision': 'integer', '_ab_cdc_deleted_at': 'timestamp',
}) %}

select
    customer_id,
    customer_descriptive_name as account_name,
    customer_currency_code as currency,
    customer_time_zone as time_zone,
    customer_status as account_status
from ({{ source_google_ads.current_rows(rows, 'customer_id') }}) as accounts
