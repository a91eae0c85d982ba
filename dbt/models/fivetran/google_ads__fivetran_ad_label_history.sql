{{ source_google_ads.fivetran_history(
    'ad_label_history', 'ad_group_ad_label', key='ad_group_id ad_id label_id',
    listed_under='ad_group', columns={'': {'integer': 'ad_group_id ad_id=ad_group_ad_ad_id label_id'}}
) }}
