{#- A target is the portfolio strategy's, which only accessible_bidding_strategy has if its manager is not synced, or the campaign's. -#}
{%- set targets = 'target_cpa_micros=target_cpa_target_cpa_micros target_cpa_micros=maximize_conversions_target_cpa_micros
    location_fraction_micros=target_impression_share_location_fraction_micros
    cpc_bid_ceiling_micros=target_spend_cpc_bid_ceiling_micros cpc_bid_ceiling_micros=target_impression_share_cpc_bid_ceiling_micros' -%}
{%- set bid_limits = 'cpc_bid_ceiling_micros=target_cpa_cpc_bid_ceiling_micros cpc_bid_floor_micros=target_cpa_cpc_bid_floor_micros
    cpc_bid_ceiling_micros=target_roas_cpc_bid_ceiling_micros cpc_bid_floor_micros=target_roas_cpc_bid_floor_micros' -%}
{%- set portfolio_bid_limits = 'cpc_bid_ceiling_micros=maximize_conversions_cpc_bid_ceiling_micros
    cpc_bid_floor_micros=maximize_conversions_cpc_bid_floor_micros
    cpc_bid_ceiling_micros=maximize_conversion_value_cpc_bid_ceiling_micros
    cpc_bid_floor_micros=maximize_conversion_value_cpc_bid_floor_micros' -%}
{%- set everywhere = {
    'ratio': 'target_roas=target_roas_target_roas target_roas=maximize_conversion_value_target_roas',
    'specified': 'location=target_impression_share_location',
} -%}

{{ source_google_ads.fivetran_history(
    'campaign_bidding_strategy_history', 'campaign', key='campaign_id', parents=['bidding_strategy'], columns={
        '': {'integer': 'campaign_id'},
        'bidding_strategy.bidding_strategy_': dict(
            everywhere, filled='name status', amount=[targets, bid_limits, portfolio_bid_limits] | join(' ')
        ),
        'accessible_bidding_strategy.accessible_bidding_strategy_': dict(everywhere, filled='name', amount=targets),
        'campaign_': dict(
            everywhere,
            filled='type=bidding_strategy_type',
            amount=[targets, bid_limits, 'cpc_bid_ceiling_micros=percent_cpc_cpc_bid_ceiling_micros'] | join(' '),
            boolean='enhanced_cpc_enabled=manual_cpc_enhanced_cpc_enabled',
        ),
        none: {'boolean': 'enhanced_cpc', 'float': 'manual_cpa manual_cpm manual_cpv target_cpm'},
    }
) }}
