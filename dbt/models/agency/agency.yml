version: 2

models:
  - name: agency__current_spend
    description: The current rows of every platform's spend table, in one shape. It feeds agency__ad_spend_daily.
    columns:
      - &id
        name: id
        description: The key. That of another platform's row is `<platform>|<its id>`.
      - &stat_date
        name: stat_date
        description: The day, in the account's time zone.
      - &platform
        name: platform
        description: The ad platform, such as `google_ads`.
      - &client_key
        name: client_key
        description: Your name for the client, from `client_keys` in the config, or else the account's id.
      - &account_id
        name: account_id
        description: The platform's id of the account, as text.
      - &campaign_id
        name: campaign_id
        description: The platform's id of the campaign, as text.
      - &adgroup_id
        name: adgroup_id
        description: The platform's id of the ad group, as text. Null for what a campaign spent outside any ad.
      - &ad_id
        name: ad_id
        description: The platform's id of the ad, as text. Null for what a campaign spent outside any ad.
      - &currency
        name: currency
        description: The code of the currency that was spent. Group by it before summing money.
      - &spend
        name: spend
        description: What was spent, in units of `currency`. It can be summed within a currency.
      - &impressions
        name: impressions
        description: How often an ad was shown. It can be summed.
      - &clicks
        name: clicks
        description: Clicks on an ad. They can be summed.
      - &conversions
        name: conversions
        description: >-
          The conversions that the platform claims, which may be fractions. Two platforms may claim the same one.
      - &conversion_value
        name: conversion_value
        description: The value of the claimed conversions, in units of `currency`.
      - &attribution_setting
        name: attribution_setting
        description: The models and windows of the conversion actions that count, joined by semicolons.
      - &fetched_at
        name: fetched_at
        description: When the row was last sent. An unchanged row is not sent again, so this is no sign of staleness.

  - name: agency__ad_spend_daily
    description: One row per platform, day and ad. Spend is in currency units; group by currency before summing it.
    columns:
      - *id
      - *stat_date
      - *platform
      - *client_key
      - *account_id
      - *campaign_id
      - *adgroup_id
      - *ad_id
      - *currency
      - *spend
      - *impressions
      - *clicks
      - *conversions
      - *conversion_value
      - *attribution_setting
      - *fetched_at

  - name: agency__monthly_spend
    description: Totals by client, month, platform and currency.
    columns:
      - *client_key
      - &stat_month
        name: stat_month
        description: The month's first day.
      - *platform
      - *currency
      - *spend
      - *impressions
      - *clicks
      - *conversions
      - *conversion_value
      - &monthly_spend_attribution_setting
        name: attribution_setting
        description: The setting under which the conversions were counted, `mixed` if there were several, or `unknown`.

  - name: agency__actual_conversions
    description: The conversions table, by client, month and the platform that it credits.
    columns:
      - *client_key
      - *stat_month
      - name: platform
        description: The platform that your table credits. Null for none.
      - name: conversions
        description: The conversions in your table. They can be summed.

  - name: agency__blended_cpa
    description: All platforms' spend over actual conversions, by client, month and currency.
    columns:
      - *client_key
      - *stat_month
      - *currency
      - *spend
      - name: claimed_conversions
        description: The conversions that all platforms together claim for this spend.
      - &actual_conversions
        name: actual_conversions
        description: >-
          The client's conversions in the month, from your table. Null if it has none. Repeated on each of the month's
          rows.
      - name: blended_cpa
        description: The spend for one actual conversion. Null if the client spent in several currencies.
      - name: has_mixed_currencies
        description: Whether the client spent in more than one currency in the month.
      - name: has_mixed_attribution
        description: Whether the row's claimed conversions were counted under more than one setting.

  - name: agency__claimed_conversions
    description: Each platform's claimed conversions against the actual ones, by client and month.
    columns:
      - *client_key
      - *stat_month
      - *platform
      - name: claimed_conversions
        description: The conversions that this platform claims.
      - *actual_conversions
      - name: credited_conversions
        description: The actual conversions that your table credits to this platform.
      - name: claimed_to_actual
        description: This platform's claimed conversions over all the actual ones.
      - name: all_claimed_to_actual
        description: All platforms' claimed conversions over the actual ones. Above 1, they claim more than happened.
      - *monthly_spend_attribution_setting
      - name: has_mixed_attribution
        description: >-
          Whether the client's conversions in the month were counted under more than one setting, on all platforms.

  - name: agency__benchmarks
    description: >-
      Each client's ratios beside the other clients', by month, platform and currency. A benchmark leaves the client
      out, and is never a single client's figure.
    columns:
      - *client_key
      - *stat_month
      - *platform
      - *currency
      - &cpm
        name: cpm
        description: The client's own spend for 1,000 impressions. Do not sum or average it.
      - &peer_cpm
        name: peer_cpm
        description: >-
          The peers' spend for 1,000 impressions, from their sums. Null if they are too few, or one outweighs the rest.
      - &cpm_peers
        name: cpm_peers
        description: How many other clients in the pool have both spend and impressions, in this currency.
      - &conversion_rate
        name: conversion_rate
        description: The client's own claimed conversions over clicks. Do not sum or average it.
      - &peer_conversion_rate
        name: peer_conversion_rate
        description: >-
          The peers' claimed conversions over clicks, from their sums. Null if they are too few, or one outweighs the
          rest.
      - &conversion_rate_peers
        name: conversion_rate_peers
        description: How many other clients in the pool have both conversions and clicks, in any currency.
      - &ctr
        name: ctr
        description: The client's own clicks over impressions. Do not sum or average it.
      - &peer_ctr
        name: peer_ctr
        description: >-
          The peers' clicks over impressions, from their sums. Null if they are too few, or one outweighs the rest.
      - &ctr_peers
        name: ctr_peers
        description: How many other clients in the pool have both clicks and impressions, in any currency.
      - &cpc
        name: cpc
        description: The client's own spend for a click. Do not sum or average it.
      - &peer_cpc
        name: peer_cpc
        description: The peers' spend for a click, from their sums. Null if they are too few, or one outweighs the rest.
      - &cpc_peers
        name: cpc_peers
        description: How many other clients in the pool have both spend and clicks, in this currency.
      - &cpa
        name: cpa
        description: The client's own spend for a claimed conversion. Do not sum or average it.
      - &peer_cpa
        name: peer_cpa
        description: >-
          The peers' spend for a claimed conversion, from their sums. Null if they are too few, or one outweighs the
          rest.
      - &cpa_peers
        name: cpa_peers
        description: How many other clients in the pool have both spend and conversions, in this currency.
      - &roas
        name: roas
        description: The client's own conversion value over spend. Do not sum or average it.
      - &peer_roas
        name: peer_roas
        description: >-
          The peers' conversion value over spend, from their sums. Null if they are too few, or one outweighs the rest.
      - &roas_peers
        name: roas_peers
        description: How many other clients in the pool have both conversion value and spend, in this currency.
      - &has_mixed_attribution
        name: has_mixed_attribution
        description: Whether the client and its peers counted conversions under more than one setting.

  - name: agency__vertical_benchmarks
    description: The same as agency__benchmarks, among the clients of one vertical.
    columns:
      - *client_key
      - *stat_month
      - *platform
      - *currency
      - name: vertical
        description: The client's vertical, in lower case. Null, with no peers, if your table gives it none or several.
      - *cpm
      - *peer_cpm
      - *cpm_peers
      - *conversion_rate
      - *peer_conversion_rate
      - *conversion_rate_peers
      - *ctr
      - *peer_ctr
      - *ctr_peers
      - *cpc
      - *peer_cpc
      - *cpc_peers
      - *cpa
      - *peer_cpa
      - *cpa_peers
      - *roas
      - *peer_roas
      - *roas_peers
      - *has_mixed_attribution

  - name: agency__exchange_rates
    description: The sound rates of your table, one for each currency and day that it lists.
    columns:
      - name: currency
        description: The code of the currency that was spent, in capitals.
      - name: rate_date
        description: The day that the rate is listed for.
      - name: rate
        description: >-
          What one unit buys in the reporting currency. Null if your table has two different rates for the day.
      - name: last_day
        description: The last day that uses the rate, which `agency_rate_max_age_days` and the next rate decide.

  - name: agency__converted_spend
    description: The spend table in the reporting currency, at each day's rate. Without a rate, the amounts are null.
    columns:
      - *id
      - *stat_date
      - *platform
      - *client_key
      - *account_id
      - *campaign_id
      - *adgroup_id
      - *ad_id
      - *currency
      - *spend
      - *impressions
      - *clicks
      - *conversions
      - *conversion_value
      - *attribution_setting
      - *fetched_at
      - name: reporting_currency
        description: The currency that `agency_reporting_currency` names.
      - name: rate_date
        description: The day of the rate that was used. Null in the reporting currency, and without a rate.
      - name: rate
        description: What one unit of `currency` bought in the reporting currency. Null if that is not known.
      - name: reporting_spend
        description: >-
          The spend in the reporting currency. It can be summed across clients while `spend_has_rates` passes.
      - name: reporting_conversion_value
        description: The conversion value in the reporting currency.
