{#- A campaign has one budget at a time, so the version of its last one ends when it takes another. -#}
{{ source_google_ads.fivetran_history('campaign_budget_history', 'campaign', key='campaign_id', parents=['campaign_budget'], columns={
    '': {'integer': 'id=campaign_budget_id campaign_id'},
    'campaign_budget.campaign_budget_': {
        'filled': 'name status type period delivery_method',
        'integer': 'amount_micros reference_count',
        'amount': 'total_amount_micros recommended_budget_amount_micros',
        'boolean': 'explicitly_shared has_recommended_budget',
    },
}) }}
