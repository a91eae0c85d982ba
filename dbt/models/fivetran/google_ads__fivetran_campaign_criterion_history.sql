{{ source_google_ads.fivetran_history('campaign_criterion_history', 'campaign_criterion', key='id campaign_id', columns={
    'campaign_criterion_': {
        'integer': 'id=criterion_id',
        'filled': 'type status display_name keyword_text placement_url mobile_application_app_id mobile_application_name
            youtube_channel_id=youtube_channel_channel_id youtube_video_id=youtube_video_video_id ip_block_ip_address',
        'specified': 'keyword_match_type age_range_type gender_type income_range_type parental_status_type
            device_type content_label_type',
        'boolean': 'negative',
        'float': 'bid_modifier',
        'id': 'topic_constant_id=topic_topic_constant user_interest_id=user_interest_user_interest_category
            user_list_id=user_list_user_list
            mobile_app_category_constant_id=mobile_app_category_mobile_app_category_constant
            geo_target_constant_id=location_geo_target_constant mobile_device_id=mobile_device_mobile_device_constant
            operating_system_version_id=operating_system_version_operating_system_version_constant',
    },
    '': {'integer': 'campaign_id'},
    none: {'text': 'carrier_country_code carrier_name language_code language_name mobile_app_category_constant_name'},
}) }}
