{#- Fivetran's `end_date` is 2037-12-30 for a campaign with no end. -#}
{{ source_google_ads.fivetran_history('campaign_history', 'campaign', key='id', columns={
    'campaign_': {
        'integer': 'id',
        'filled': 'name status serving_status advertising_channel_type advertising_channel_sub_type
            advertising_channel_subtype=advertising_channel_sub_type ad_serving_optimization_status experiment_type
            payment_mode final_url_suffix tracking_url_template frequency_caps',
        'id': 'base_campaign_id=base_campaign',
        'float': 'optimization_score',
        'day_text': 'start_date=start_date_time',
        'last_day_text': 'end_date=end_date_time',
        'local_time': 'start_date_time end_date_time',
    },
    'customer.customer_': {'filled': 'video_brand_safety_suitability'},
    '': {'integer': 'customer_id'},
}, optional={
    'campaign_vanity_pharma_': {'filled': 'vanity_pharma_display_url_mode vanity_pharma_text'},
}) }}
