version: 2

models:
  - name: google_ads__accounts
    description: Each account, as it is today.
    columns:
      - name: customer_id
        description: The account's id.
      - name: account_name
        description: The account's name today.
      - name: currency
        description: The account's currency. Never add amounts in two currencies.
      - name: time_zone
        description: The zone in which the account's days begin and end, such as Europe/Berlin.
      - name: account_status
        description: ENABLED, SUSPENDED, CANCELED or CLOSED.

  - name: google_ads__campaigns
    description: Each campaign, as it is today, removed ones included.
    columns:
      - name: customer_id
        description: The account's id.
      - name: campaign_id
        description: The campaign's id.
      - name: campaign_name
        description: The campaign's name today.
      - name: campaign_status
        description: ENABLED, PAUSED or REMOVED.
      - name: campaign_advertising_channel_type
        description: The campaign's type, such as SEARCH or PERFORMANCE_MAX.

  - name: google_ads__ad_groups
    description: Each ad group, as it is today, removed ones included.
    columns:
      - name: customer_id
        description: The account's id.
      - name: campaign_id
        description: The campaign's id.
      - name: ad_group_id
        description: The ad group's id.
      - name: ad_group_name
        description: The ad group's name today.
      - name: ad_group_status
        description: ENABLED, PAUSED or REMOVED.

  - name: google_ads__client_keys
    description: The client of each account that has rows in ad_spend_daily.
    columns:
      - name: customer_id
        description: The account's id.
      - name: client_key
        description: The account's key in the config's client_keys, or else its id.
