{{ source_google_ads.fivetran_stats('campaign_stats', {
    '': {'integer': 'id=campaign_id'},
    'campaign.campaign_': {'text': 'base_campaign'},
}) }}
