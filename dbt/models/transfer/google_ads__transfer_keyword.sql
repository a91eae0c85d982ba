{{ source_google_ads.transfer_snapshots('Keyword', 'ad_group_criterion', parents=['campaign'],
    only=('ad_group_criterion_type', 'text', "= 'KEYWORD'"), columns={
    '': {
        'integer': 'ad_group_criterion_criterion_id ad_group_criterion_effective_cpc_bid_micros
            ad_group_criterion_effective_cpm_bid_micros ad_group_criterion_position_estimates_first_page_cpc_micros
            ad_group_criterion_position_estimates_first_position_cpc_micros
            ad_group_criterion_position_estimates_top_of_page_cpc_micros ad_group_criterion_quality_info_quality_score
            ad_group_id campaign_id',
        'boolean': 'ad_group_criterion_negative',
        'text': 'ad_group_criterion_approval_status ad_group_criterion_effective_cpc_bid_source
            ad_group_criterion_final_mobile_urls ad_group_criterion_final_url_suffix ad_group_criterion_final_urls
            ad_group_criterion_keyword_match_type ad_group_criterion_keyword_text
            ad_group_criterion_quality_info_creative_quality_score ad_group_criterion_quality_info_post_click_quality_score
            ad_group_criterion_quality_info_search_predicted_ctr ad_group_criterion_status
            ad_group_criterion_system_serving_status ad_group_criterion_topic_topic_constant
            ad_group_criterion_tracking_url_template ad_group_criterion_url_custom_parameters',
    },
    'campaign.': {
        'boolean': 'campaign_manual_cpc_enhanced_cpc_enabled',
        'text': 'campaign_bidding_strategy campaign_bidding_strategy_type',
    },
}, optional={
    '': {
        'integer': 'ad_group_criterion_position_estimates_estimated_add_clicks_at_first_position_cpc=ad_group_criterion_position_estimates_estimated_add_cl_b4fa48b8
            ad_group_criterion_position_estimates_estimated_add_cost_at_first_position_cpc=ad_group_criterion_position_estimates_estimated_add_co_39980acc',
    },
    'campaign.': {'boolean': 'campaign_percent_cpc_enhanced_cpc_enabled'},
}, figures=('keyword_stats', ['ad_group_id', 'ad_group_criterion_criterion_id'])) }}
