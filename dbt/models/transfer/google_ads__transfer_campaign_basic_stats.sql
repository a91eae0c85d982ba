{{ source_google_ads.transfer_stats('CampaignBasicStats', 'campaign_stats', {
    '': {'integer': 'campaign_id'},
    'campaign.': {'text': 'campaign_base_campaign'},
}) }}
