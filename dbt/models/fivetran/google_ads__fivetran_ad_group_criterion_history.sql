{{ source_google_ads.fivetran_history('ad_group_criterion_history', 'ad_group_criterion', key='id ad_group_id', columns={
    'ad_group_criterion_': {
        'integer': 'id=criterion_id cpc_bid_micros cpm_bid_micros cpv_bid_micros',
        'filled': 'type status display_name keyword_text placement_url mobile_application_app_id mobile_application_name
            youtube_channel_id=youtube_channel_channel_id youtube_video_id=youtube_video_video_id
            approval_status system_serving_status final_url_suffix tracking_url_template webpage_conditions',
        'specified': 'keyword_match_type age_range_type gender_type income_range_type parental_status_type',
        'boolean': 'negative',
        'float': 'bid_modifier',
        'id': 'topic_constant_id=topic_topic_constant user_interest_id=user_interest_user_interest_category
            user_list_id=user_list_user_list
            mobile_app_category_constant_id=mobile_app_category_mobile_app_category_constant
            audience_id=audience_audience combined_audience_id=combined_audience_combined_audience
            custom_audience_id=custom_audience_custom_audience
            parent_ad_group_criterion_id=listing_group_parent_ad_group_criterion',
        'bare_list': 'final_urls final_mobile_urls disapproval_reasons',
    },
    'ad_group_criterion_quality_info_': {
        'integer': 'quality_info_score=quality_score',
        'specified': 'quality_info_creative_score=creative_quality_score quality_info_post_click_score=post_click_quality_score
            quality_info_search_predicted_ctr=search_predicted_ctr',
    },
    'ad_group_criterion_position_estimates_': {
        'amount': 'first_page_cpc_micros first_position_cpc_micros top_of_page_cpc_micros',
    },
    'campaign.': {'id': 'base_campaign_id=campaign_base_campaign'},
    '': {'integer': 'ad_group_id base_campaign_id=campaign_id'},
}) }}
