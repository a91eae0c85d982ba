{{ source_google_ads.fivetran_stats('ad_group_stats', {
    '': {'integer': 'id=ad_group_id campaign_id'},
    'campaign.': {'text': 'campaign_base_campaign'},
    'ad_group.ad_group_': {'text': 'base_ad_group'},
}) }}
