{{ source_google_ads.fivetran_history('ad_group_history', 'ad_group', key='id', columns={
    'ad_group_': {
        'integer': 'id',
        'filled': 'name status type ad_rotation_mode display_custom_bid_dimension final_url_suffix tracking_url_template
            target_restrictions=targeting_setting_target_restrictions',
        'id': 'base_ad_group_id=base_ad_group',
    },
    '': {'integer': 'campaign_id'},
    'campaign.': {'text': 'campaign_name'},
}) }}
