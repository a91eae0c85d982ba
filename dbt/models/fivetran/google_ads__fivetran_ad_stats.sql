{{ source_google_ads.fivetran_stats('ad_stats', {
    '': {'integer': 'ad_id=ad_group_ad_ad_id ad_group_id campaign_id', 'ad_group': 'ad_group=ad_group_id'},
    'campaign.': {'text': 'campaign_base_campaign'},
    'ad_group.': {'text': 'ad_group_base_ad_group'},
    none: {'text': 'keyword_ad_group_criterion'},
}) }}
