{{ source_google_ads.fivetran_stats('keyword_stats', {
    '': {'integer': 'ad_group_criterion_criterion_id ad_group_id campaign_id'},
    'campaign.': {'text': 'campaign_base_campaign'},
    'ad_group.': {'text': 'ad_group_base_ad_group'},
}) }}
