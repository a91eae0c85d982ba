{{ source_google_ads.fivetran_history('ad_history', 'ad_group_ad', key='id ad_group_id', columns={
    'ad_group_ad_ad_': {
        'integer': 'id',
        'filled': 'name type display_url device_preference final_url_suffix tracking_url_template',
        'boolean': 'added_by_google_ads',
        'bare_list': 'final_urls final_mobile_urls',
    },
    'ad_group_ad_': {'filled': 'status ad_strength policy_summary_approval_status policy_summary_review_status'},
    '': {'integer': 'ad_group_id'},
}, optional={
    'ad_group_ad_ad_': {'filled': 'final_app_urls url_collections system_managed_resource_source'},
    'ad_group_ad_': {'bare_list': 'action_items'},
}) }}
