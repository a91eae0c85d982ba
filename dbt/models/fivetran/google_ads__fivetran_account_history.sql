{{ source_google_ads.fivetran_history('account_history', 'customer', key='id', columns={
    'customer_': {
        'integer': 'id',
        'filled': 'descriptive_name currency_code time_zone final_url_suffix tracking_url_template',
        'boolean': 'auto_tagging_enabled manager test_account',
        'float': 'optimization_score',
        'bare_enums': 'pay_per_conversion_eligibility_failure_reasons',
    },
    'customer_client.': {'integer': 'manager_customer_id=customer_id', 'boolean': 'hidden=customer_client_hidden'},
}) }}
