version: 2

sources:
  - name: google_ads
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
