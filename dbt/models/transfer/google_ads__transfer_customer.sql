{#- A manager's transfer has its clients, and no row for a manager. -#}
{{ source_google_ads.transfer_snapshots('Customer', 'customer', only=('customer_manager', 'boolean', 'is distinct from true'), columns={
    '': {
        'boolean': 'customer_auto_tagging_enabled customer_manager customer_test_account',
        'text': 'customer_currency_code customer_descriptive_name customer_time_zone',
    },
}) }}
