{{ source_google_ads.transfer_snapshots('Budget', 'campaign_budget', parents=['customer'], columns={
    '': {
        'integer': 'campaign_budget_amount_micros campaign_budget_id campaign_budget_recommended_budget_amount_micros
            campaign_budget_reference_count campaign_budget_total_amount_micros',
        'boolean': 'campaign_budget_explicitly_shared campaign_budget_has_recommended_budget',
        'text': 'campaign_budget_delivery_method campaign_budget_name campaign_budget_period campaign_budget_status',
    },
    'customer.': {'text': 'customer_descriptive_name'},
}) }}
