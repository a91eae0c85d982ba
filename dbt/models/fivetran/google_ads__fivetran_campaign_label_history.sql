{{ source_google_ads.fivetran_history(
    'campaign_label_history', 'campaign_label', key='campaign_id label_id',
    listed_under='campaign', columns={'': {'integer': 'campaign_id label_id'}}
) }}
