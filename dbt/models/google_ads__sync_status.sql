{%- set types = {
    'customer_id': 'integer', 'stream': 'text', 'status': 'text', 'message': 'text', 'last_success_at': 'timestamp',
    'synced_through': 'date', 'synced_from': 'date', 'synced_at': 'timestamp', 'due_at': 'timestamp',
    'checked_at': 'timestamp', 'gaps': 'text',
} -%}

select {{ types | join(', ') }}
from (
    {{ source_google_ads.select_typed(source('source_google_ads', 'sync_status'), dict(types, _ab_cdc_deleted_at='timestamp')) }}
) as stored
where _ab_cdc_deleted_at is null
