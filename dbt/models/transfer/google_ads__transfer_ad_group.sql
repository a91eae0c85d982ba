{{ source_google_ads.transfer_snapshots('AdGroup', 'ad_group', parents=['campaign'], columns={
    '': {
        'integer': 'ad_group_cpc_bid_micros ad_group_cpm_bid_micros ad_group_cpv_bid_micros
            ad_group_effective_target_cpa_micros ad_group_id campaign_id',
        'float': 'ad_group_effective_target_roas',
        'text': 'ad_group_ad_rotation_mode ad_group_display_custom_bid_dimension ad_group_effective_target_cpa_source
            ad_group_effective_target_roas_source ad_group_name ad_group_status ad_group_tracking_url_template ad_group_type
            ad_group_url_custom_parameters',
    },
    'campaign.': {
        'boolean': 'campaign_manual_cpc_enhanced_cpc_enabled',
        'text': 'campaign_bidding_strategy campaign_bidding_strategy_type',
    },
}, optional={
    'campaign.': {'boolean': 'campaign_percent_cpc_enhanced_cpc_enabled'},
}, figures=('ad_group_stats', ['ad_group_id'])) }}
