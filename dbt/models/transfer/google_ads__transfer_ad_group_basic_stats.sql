{{ source_google_ads.transfer_stats('AdGroupBasicStats', 'ad_group_stats', {
    '': {'integer': 'campaign_id ad_group_id'},
    'campaign.': {'text': 'campaign_base_campaign'},
    'ad_group.': {'text': 'ad_group_base_ad_group'},
}) }}
