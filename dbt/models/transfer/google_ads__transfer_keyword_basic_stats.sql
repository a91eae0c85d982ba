{{ source_google_ads.transfer_stats('KeywordBasicStats', 'keyword_stats', {
    '': {'integer': 'campaign_id ad_group_id ad_group_criterion_criterion_id'},
    'campaign.': {'text': 'campaign_base_campaign'},
    'ad_group.': {'text': 'ad_group_base_ad_group'},
}) }}
