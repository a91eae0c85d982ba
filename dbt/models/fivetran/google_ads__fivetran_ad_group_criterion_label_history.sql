{{ source_google_ads.fivetran_history(
    'ad_group_criterion_label_history', 'ad_group_criterion_label', key='ad_group_id criterion_id label_id',
    listed_under='ad_group', columns={'': {'integer': 'ad_group_id criterion_id=ad_group_criterion_criterion_id label_id'}}
) }}
