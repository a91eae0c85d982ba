{{ source_google_ads.transfer_snapshots('Ad', 'ad_group_ad', columns={
    '': {
        'integer': 'ad_group_id ad_group_ad_ad_id ad_group_ad_ad_image_ad_pixel_height ad_group_ad_ad_image_ad_pixel_width
            campaign_id',
        'boolean': 'ad_group_ad_ad_added_by_google_ads',
        'text': 'ad_group_ad_policy_summary_approval_status ad_group_ad_ad_app_ad_descriptions
            ad_group_ad_ad_app_ad_headlines ad_group_ad_ad_device_preference ad_group_ad_ad_display_url
            ad_group_ad_ad_expanded_dynamic_search_ad_description ad_group_ad_ad_expanded_dynamic_search_ad_description2
            ad_group_ad_ad_expanded_text_ad_description ad_group_ad_ad_expanded_text_ad_description2
            ad_group_ad_ad_expanded_text_ad_headline_part1 ad_group_ad_ad_expanded_text_ad_headline_part2
            ad_group_ad_ad_expanded_text_ad_headline_part3 ad_group_ad_ad_expanded_text_ad_path1
            ad_group_ad_ad_expanded_text_ad_path2 ad_group_ad_ad_final_mobile_urls
            ad_group_ad_ad_final_urls ad_group_ad_ad_group ad_group_ad_ad_image_ad_image_url ad_group_ad_ad_image_ad_name
            ad_group_ad_ad_name ad_group_ad_ad_responsive_display_ad_business_name
            ad_group_ad_ad_responsive_display_ad_call_to_action_text ad_group_ad_ad_responsive_display_ad_descriptions
            ad_group_ad_ad_responsive_display_ad_headlines ad_group_ad_ad_responsive_display_ad_long_headline
            ad_group_ad_ad_responsive_display_ad_marketing_images ad_group_ad_ad_responsive_search_ad_descriptions
            ad_group_ad_ad_responsive_search_ad_headlines ad_group_ad_ad_responsive_search_ad_path1
            ad_group_ad_ad_responsive_search_ad_path2 ad_group_ad_ad_strength
            ad_group_ad_ad_text_ad_description1 ad_group_ad_ad_text_ad_description2 ad_group_ad_ad_text_ad_headline
            ad_group_ad_ad_tracking_url_template ad_group_ad_ad_type ad_group_ad_ad_url_custom_parameters
            ad_group_ad_status',
    },
}, optional={
    '': {
        'boolean': 'ad_group_ad_ad_legacy_responsive_display_ad_allow_flexible_color=ad_group_ad_ad_legacy_responsive_display_ad_allow_flex_c68ea83d',
        'text': 'ad_group_ad_ad_app_ad_html5_media_bundles ad_group_ad_ad_app_ad_images ad_group_ad_ad_app_ad_mandatory_ad_text
            ad_group_ad_ad_app_ad_youtube_videos ad_group_ad_ad_image_ad_mime_type
            ad_group_ad_ad_legacy_responsive_display_ad_accent_color ad_group_ad_ad_legacy_responsive_display_ad_business_name
            ad_group_ad_ad_legacy_responsive_display_ad_call_to_action_text
            ad_group_ad_ad_legacy_responsive_display_ad_description ad_group_ad_ad_legacy_responsive_display_ad_format_setting
            ad_group_ad_ad_legacy_responsive_display_ad_logo_image ad_group_ad_ad_legacy_responsive_display_ad_long_headline
            ad_group_ad_ad_legacy_responsive_display_ad_main_color ad_group_ad_ad_legacy_responsive_display_ad_marketing_image
            ad_group_ad_ad_legacy_responsive_display_ad_price_prefix ad_group_ad_ad_legacy_responsive_display_ad_promo_text
            ad_group_ad_ad_legacy_responsive_display_ad_short_headline
            ad_group_ad_ad_legacy_responsive_display_ad_square_logo_image
            ad_group_ad_ad_legacy_responsive_display_ad_square_marketing_image=ad_group_ad_ad_legacy_responsive_display_ad_square_mar_87a0b4b7
            ad_group_ad_ad_responsive_display_ad_accent_color ad_group_ad_ad_responsive_display_ad_format_setting
            ad_group_ad_ad_responsive_display_ad_logo_images ad_group_ad_ad_responsive_display_ad_main_color
            ad_group_ad_ad_responsive_display_ad_price_prefix ad_group_ad_ad_responsive_display_ad_promo_text
            ad_group_ad_ad_responsive_display_ad_square_logo_images ad_group_ad_ad_responsive_display_ad_square_marketing_images
            ad_group_ad_ad_responsive_display_ad_youtube_videos
            ad_group_ad_ad_final_app_urls ad_group_ad_ad_system_managed_resource_source',
    },
}, figures=('ad_stats', ['ad_group_id', 'ad_group_ad_ad_id'])) }}
