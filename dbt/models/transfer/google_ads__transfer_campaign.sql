{{ source_google_ads.transfer_snapshots('Campaign', 'campaign', parents=['campaign_budget', 'bidding_strategy'], columns={
    '': {
        'integer': 'campaign_id',
        'float': 'campaign_maximize_conversion_value_target_roas',
        'boolean': 'campaign_manual_cpc_enhanced_cpc_enabled',
        'text': 'campaign_advertising_channel_sub_type campaign_advertising_channel_type campaign_bidding_strategy
            campaign_bidding_strategy_type campaign_campaign_budget campaign_experiment_type campaign_name
            campaign_serving_status campaign_status campaign_tracking_url_template campaign_url_custom_parameters',
        'local_time': 'campaign_start_date_time campaign_end_date_time',
        'day': 'campaign_start_date=campaign_start_date_time campaign_end_date=campaign_end_date_time',
    },
    'bidding_strategy.': {'text': 'bidding_strategy_name'},
    'campaign_budget.': {
        'integer': 'campaign_budget_amount_micros campaign_budget_recommended_budget_amount_micros
            campaign_budget_total_amount_micros',
        'boolean': 'campaign_budget_explicitly_shared campaign_budget_has_recommended_budget',
        'text': 'campaign_budget_period',
    },
    'accessible_bidding_strategy.accessible_': {'text': 'bidding_strategy_name'},
}, optional={
    '': {'boolean': 'campaign_percent_cpc_enhanced_cpc_enabled'},
}, figures=('campaign_stats', ['campaign_id'])) }}
