version: 2

models:
  - name: google_ads__campaign_performance_history
    description: >-
      Each version of a campaign's figures for a day and device, with the times between which it held. Choose one time
      before summing. A row that Google dropped has a version of zeros.
    columns:
      - name: id
        description: The version's key, which is `row_id`, `|` and `valid_from`.
      - name: customer_id
        description: The account's id.
      - name: row_id
        description: The `id` of the row in campaign_performance.
      - name: valid_from
        description: The time of the read that found these figures.
      - name: valid_to
        description: The time of the read that found other figures. Null for the latest version.
      - name: is_current
        description: Whether this is the row's latest version.
      - name: segments_date
        description: The day that the figures are for, in the account's time zone.
      - name: customer_currency_code
        description: The account's currency.
      - name: campaign_id
        description: The campaign's id.
      - name: segments_device
        description: The kind of device on which the ads were shown.
      - name: metrics_impressions
        description: campaign_performance's `metrics_impressions` as it stood.
      - name: metrics_clicks
        description: campaign_performance's `metrics_clicks` as it stood.
      - name: metrics_cost
        description: campaign_performance's `metrics_cost_micros` as it stood, in currency units.
      - name: metrics_conversions
        description: campaign_performance's `metrics_conversions` as it stood.
      - name: metrics_conversions_value
        description: campaign_performance's `metrics_conversions_value` as it stood.
      - name: metrics_all_conversions
        description: campaign_performance's `metrics_all_conversions` as it stood.
      - name: metrics_all_conversions_value
        description: campaign_performance's `metrics_all_conversions_value` as it stood.
      - name: metrics_view_through_conversions
        description: campaign_performance's `metrics_view_through_conversions` as it stood.
      - name: metrics_interactions
        description: campaign_performance's `metrics_interactions` as it stood.
      - name: metrics_video_trueview_views
        description: campaign_performance's `metrics_video_trueview_views` as it stood.
      - name: metrics_ctr
        description: campaign_performance's `metrics_ctr` as it stood.
      - name: metrics_average_cpc
        description: campaign_performance's `metrics_average_cpc` as it stood, in currency units.
      - name: metrics_average_cpm
        description: campaign_performance's `metrics_average_cpm` as it stood, in currency units.
      - name: metrics_search_impression_share
        description: campaign_performance's `metrics_search_impression_share` as it stood.
      - name: metrics_active_view_impressions
        description: campaign_performance's `metrics_active_view_impressions` as it stood.
      - name: metrics_active_view_measurable_impressions
        description: campaign_performance's `metrics_active_view_measurable_impressions` as it stood.
      - name: metrics_active_view_measurable_cost
        description: campaign_performance's `metrics_active_view_measurable_cost_micros` as it stood, in currency units.
      - name: metrics_active_view_measurability
        description: campaign_performance's `metrics_active_view_measurability` as it stood.
      - name: metrics_active_view_viewability
        description: campaign_performance's `metrics_active_view_viewability` as it stood.
      - name: metrics_active_view_cpm
        description: campaign_performance's `metrics_active_view_cpm` as it stood, in currency units.
      - name: metrics_active_view_ctr
        description: campaign_performance's `metrics_active_view_ctr` as it stood.
      - name: campaign_name
        description: The campaign's name today.
      - name: account_name
        description: The account's name today.
      - name: client_key
        description: Your name for the client, from `client_keys` in the config, or else the account's id.
