{{ source_google_ads.fivetran_history(
    'campaign_bid_modifier_history', 'campaign_bid_modifier', key='campaign_id criterion_id', listed_under='campaign', columns={
        '': {'integer': 'campaign_id'},
        'campaign_bid_modifier_': {
            'integer': 'criterion_id',
            'float': 'bid_modifier',
            'specified': 'interaction_type=interaction_type_type',
        },
        none: {'text': 'interaction_event_types'},
    }
) }}
