version: 2

sources:
  - name: source_google_ads
    description: The connector's tables. Any of them may be missing.
    database: "{{ var('google_ads_database', target.database) }}"
    schema: "{{ var('google_ads_schema', target.schema) }}"
    tables:
      - name: sync_status
        identifier: "{{ var('google_ads_table_prefix', '') }}sync_status"
      - name: customer
        identifier: "{{ var('google_ads_table_prefix', '') }}customer"
      - name: campaign
        identifier: "{{ var('google_ads_table_prefix', '') }}campaign"
      - name: ad_group
        identifier: "{{ var('google_ads_table_prefix', '') }}ad_group"
      - name: ad_spend_daily
        identifier: "{{ var('google_ads_table_prefix', '') }}ad_spend_daily"
      - name: customer_performance
        identifier: "{{ var('google_ads_table_prefix', '') }}customer_performance"
      - name: campaign_performance
        identifier: "{{ var('google_ads_table_prefix', '') }}campaign_performance"
      - name: ad_group_performance
        identifier: "{{ var('google_ads_table_prefix', '') }}ad_group_performance"
      - name: ad_group_ad_performance
        identifier: "{{ var('google_ads_table_prefix', '') }}ad_group_ad_performance"
      - name: asset_group_performance
        identifier: "{{ var('google_ads_table_prefix', '') }}asset_group_performance"
      - name: campaign_conversions
        identifier: "{{ var('google_ads_table_prefix', '') }}campaign_conversions"
      - name: geographic_view
        identifier: "{{ var('google_ads_table_prefix', '') }}geographic_view"
      - name: user_location_view
        identifier: "{{ var('google_ads_table_prefix', '') }}user_location_view"
      - name: landing_page_view
        identifier: "{{ var('google_ads_table_prefix', '') }}landing_page_view"
      - name: shopping_performance_view
        identifier: "{{ var('google_ads_table_prefix', '') }}shopping_performance_view"
      - name: keyword_view
        identifier: "{{ var('google_ads_table_prefix', '') }}keyword_view"
      - name: search_term_view
        identifier: "{{ var('google_ads_table_prefix', '') }}search_term_view"
      - name: campaign_search_term_view
        identifier: "{{ var('google_ads_table_prefix', '') }}campaign_search_term_view"
      - name: age_range_view
        identifier: "{{ var('google_ads_table_prefix', '') }}age_range_view"
      - name: gender_view
        identifier: "{{ var('google_ads_table_prefix', '') }}gender_view"
      - name: ad_group_audience_view
        identifier: "{{ var('google_ads_table_prefix', '') }}ad_group_audience_view"
      - name: campaign_audience_view
        identifier: "{{ var('google_ads_table_prefix', '') }}campaign_audience_view"
      - name: display_keyword_view
        identifier: "{{ var('google_ads_table_prefix', '') }}display_keyword_view"
      - name: group_placement_view
        identifier: "{{ var('google_ads_table_prefix', '') }}group_placement_view"
      - name: customer_search_term_insight
        identifier: "{{ var('google_ads_table_prefix', '') }}customer_search_term_insight"
      - name: click_view
        identifier: "{{ var('google_ads_table_prefix', '') }}click_view"
      - name: campaign_hourly_performance
        identifier: "{{ var('google_ads_table_prefix', '') }}campaign_hourly_performance"
      - name: campaign_network_performance
        identifier: "{{ var('google_ads_table_prefix', '') }}campaign_network_performance"
      - name: campaign_impression_share
        identifier: "{{ var('google_ads_table_prefix', '') }}campaign_impression_share"
      - name: keyword_quality
        identifier: "{{ var('google_ads_table_prefix', '') }}keyword_quality"
      - name: ad_group_conversions
        identifier: "{{ var('google_ads_table_prefix', '') }}ad_group_conversions"
      - name: keyword_conversions
        identifier: "{{ var('google_ads_table_prefix', '') }}keyword_conversions"
      - name: search_term_keyword_view
        identifier: "{{ var('google_ads_table_prefix', '') }}search_term_keyword_view"
      - name: geographic_region_view
        identifier: "{{ var('google_ads_table_prefix', '') }}geographic_region_view"
      - name: geographic_city_view
        identifier: "{{ var('google_ads_table_prefix', '') }}geographic_city_view"
      - name: video_performance
        identifier: "{{ var('google_ads_table_prefix', '') }}video_performance"
      - name: ad_group_ad_asset_view
        identifier: "{{ var('google_ads_table_prefix', '') }}ad_group_ad_asset_view"
      - name: asset_group_asset_performance
        identifier: "{{ var('google_ads_table_prefix', '') }}asset_group_asset_performance"
      - name: campaign_asset_performance
        identifier: "{{ var('google_ads_table_prefix', '') }}campaign_asset_performance"
      - name: asset_group_product_group_view
        identifier: "{{ var('google_ads_table_prefix', '') }}asset_group_product_group_view"
      - name: performance_max_placement_view
        identifier: "{{ var('google_ads_table_prefix', '') }}performance_max_placement_view"
      - name: campaign_monthly_performance
        identifier: "{{ var('google_ads_table_prefix', '') }}campaign_monthly_performance"
      - name: campaign_monthly_reach
        identifier: "{{ var('google_ads_table_prefix', '') }}campaign_monthly_reach"
      - name: account_stats
        identifier: "{{ var('google_ads_table_prefix', '') }}account_stats"
      - name: campaign_stats
        identifier: "{{ var('google_ads_table_prefix', '') }}campaign_stats"
      - name: ad_group_stats
        identifier: "{{ var('google_ads_table_prefix', '') }}ad_group_stats"
      - name: ad_stats
        identifier: "{{ var('google_ads_table_prefix', '') }}ad_stats"
      - name: keyword_stats
        identifier: "{{ var('google_ads_table_prefix', '') }}keyword_stats"
      - name: ad_group_ad
        identifier: "{{ var('google_ads_table_prefix', '') }}ad_group_ad"
      - name: asset
        identifier: "{{ var('google_ads_table_prefix', '') }}asset"
      - name: asset_group
        identifier: "{{ var('google_ads_table_prefix', '') }}asset_group"
      - name: conversion_action
        identifier: "{{ var('google_ads_table_prefix', '') }}conversion_action"
      - name: user_list
        identifier: "{{ var('google_ads_table_prefix', '') }}user_list"
      - name: geo_target_constant
        identifier: "{{ var('google_ads_table_prefix', '') }}geo_target_constant"
      - name: campaign_conversion_goal
        identifier: "{{ var('google_ads_table_prefix', '') }}campaign_conversion_goal"
      - name: customer_label
        identifier: "{{ var('google_ads_table_prefix', '') }}customer_label"
      - name: accessible_bidding_strategy
        identifier: "{{ var('google_ads_table_prefix', '') }}accessible_bidding_strategy"
      - name: campaign_budget
        identifier: "{{ var('google_ads_table_prefix', '') }}campaign_budget"
      - name: bidding_strategy
        identifier: "{{ var('google_ads_table_prefix', '') }}bidding_strategy"
      - name: campaign_history
        identifier: "{{ var('google_ads_table_prefix', '') }}campaign_history"
      - name: campaign_budget_history
        identifier: "{{ var('google_ads_table_prefix', '') }}campaign_budget_history"
      - name: campaign_criterion_history
        identifier: "{{ var('google_ads_table_prefix', '') }}campaign_criterion_history"
      - name: ad_group_history
        identifier: "{{ var('google_ads_table_prefix', '') }}ad_group_history"
      - name: ad_group_ad_history
        identifier: "{{ var('google_ads_table_prefix', '') }}ad_group_ad_history"
      - name: ad_group_criterion_history
        identifier: "{{ var('google_ads_table_prefix', '') }}ad_group_criterion_history"
      - name: ad_group_bid_modifier_history
        identifier: "{{ var('google_ads_table_prefix', '') }}ad_group_bid_modifier_history"
      - name: shared_set_history
        identifier: "{{ var('google_ads_table_prefix', '') }}shared_set_history"
      - name: campaign_shared_set_history
        identifier: "{{ var('google_ads_table_prefix', '') }}campaign_shared_set_history"
      - name: asset_history
        identifier: "{{ var('google_ads_table_prefix', '') }}asset_history"
      - name: customer_asset_history
        identifier: "{{ var('google_ads_table_prefix', '') }}customer_asset_history"
      - name: campaign_asset_history
        identifier: "{{ var('google_ads_table_prefix', '') }}campaign_asset_history"
      - name: ad_group_asset_history
        identifier: "{{ var('google_ads_table_prefix', '') }}ad_group_asset_history"
      - name: asset_group_history
        identifier: "{{ var('google_ads_table_prefix', '') }}asset_group_history"
      - name: asset_set_history
        identifier: "{{ var('google_ads_table_prefix', '') }}asset_set_history"
      - name: campaign_asset_set_history
        identifier: "{{ var('google_ads_table_prefix', '') }}campaign_asset_set_history"
      - name: combined_audience_history
        identifier: "{{ var('google_ads_table_prefix', '') }}combined_audience_history"
      - name: customer_history
        identifier: "{{ var('google_ads_table_prefix', '') }}customer_history"
      - name: bidding_strategy_history
        identifier: "{{ var('google_ads_table_prefix', '') }}bidding_strategy_history"
      - name: conversion_action_history
        identifier: "{{ var('google_ads_table_prefix', '') }}conversion_action_history"
      - name: campaign_performance_history
        identifier: "{{ var('google_ads_table_prefix', '') }}campaign_performance_history"
      - name: change_event
        identifier: "{{ var('google_ads_table_prefix', '') }}change_event"
      - name: ad_group_criterion
        identifier: "{{ var('google_ads_table_prefix', '') }}ad_group_criterion"
      - name: campaign_criterion
        identifier: "{{ var('google_ads_table_prefix', '') }}campaign_criterion"
      - name: shared_set
        identifier: "{{ var('google_ads_table_prefix', '') }}shared_set"
      - name: campaign_shared_set
        identifier: "{{ var('google_ads_table_prefix', '') }}campaign_shared_set"
      - name: shared_criterion
        identifier: "{{ var('google_ads_table_prefix', '') }}shared_criterion"
      - name: customer_negative_criterion
        identifier: "{{ var('google_ads_table_prefix', '') }}customer_negative_criterion"
      - name: customer_asset
        identifier: "{{ var('google_ads_table_prefix', '') }}customer_asset"
      - name: campaign_asset
        identifier: "{{ var('google_ads_table_prefix', '') }}campaign_asset"
      - name: ad_group_asset
        identifier: "{{ var('google_ads_table_prefix', '') }}ad_group_asset"
