{{ source_google_ads.fivetran_history(
    'ad_group_label_history', 'ad_group_label', key='ad_group_id label_id',
    listed_under='ad_group', columns={'': {'integer': 'ad_group_id label_id'}}
) }}
