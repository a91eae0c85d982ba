{{ source_google_ads.transfer_stats('AdBasicStats', 'ad_stats', {
    '': {'integer': 'campaign_id ad_group_id ad_group_ad_ad_id', 'ad_group': 'ad_group_ad_ad_group=ad_group_id'},
    'campaign.': {'text': 'campaign_base_campaign'},
    'ad_group.': {'text': 'ad_group_base_ad_group'},
}) }}
