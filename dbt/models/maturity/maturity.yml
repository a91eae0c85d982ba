version: 2

models:
  - name: google_ads__maturity
    description: >-
      How each account's conversions and spend mature, with one row for each number of days since the click. It measures
      the newest 90 mature days, each only at the ages at which it was read.
    columns:
      - name: customer_id
        description: The account's id.
      - name: client_key
        description: Your name for the client, from `client_keys` in the config, or else the account's id.
      - name: account_name
        description: The account's name today.
      - name: currency
        description: The account's currency.
      - name: days_since_click
        description: >-
          The age at which the figures were taken. 1 is the end of the day after the click, in the account's zone.
      - name: measured_days
        description: How many mature days were read at this age. Distrust a share that rests on few.
      - name: first_day
        description: The oldest of those days.
      - name: last_day
        description: The newest of those days.
      - name: conversions
        description: The conversions that those days had at this age. Do not sum them across ages.
      - name: latest_conversions
        description: The conversions that the same days have now.
      - name: conversions_share
        description: >-
          The ratio of `conversions` to `latest_conversions`. 0.6 means that 60% had arrived. Null if there is none now.
      - name: conversions_value
        description: >-
          The conversion value, in currency units, that those days had at this age. Do not sum it across ages.
      - name: latest_conversions_value
        description: The conversion value, in currency units, that the same days have now.
      - name: conversions_value_share
        description: >-
          The ratio of `conversions_value` to `latest_conversions_value`. 0.6 means that 60% had arrived. Null if there
          is none now.
      - name: spend
        description: The spend, in currency units, that those days had at this age. Do not sum it across ages.
      - name: latest_spend
        description: The spend, in currency units, that the same days have now.
      - name: spend_share
        description: >-
          The ratio of `spend` to `latest_spend`. Above 1, Google later took some back. Null if there is none now.
