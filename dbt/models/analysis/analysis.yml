version: 2

models:
  - name: google_ads__campaign_days
    description: Each campaign's day, with the status, budget, bid strategy and target that it ended the day with.
    columns:
      - name: customer_id
        description: The account's id.
      - name: client_key
        description: The account's key in the config's client_keys, or else its id.
      - name: account_name
        description: The account's name today.
      - name: campaign_id
        description: The campaign's id.
      - name: segments_date
        description: The day, in the account's time zone.
      - name: has_history
        description: Whether campaign_history covers the day. If not, its settings are null.
      - name: campaign_name
        description: The name at the day's end. Before the history, the earliest that is known.
      - name: campaign_status
        description: ENABLED, PAUSED or REMOVED, at the day's end.
      - name: campaign_budget_id
        description: The budget's id.
      - name: daily_budget
        description: >-
          The budget's daily amount, in currency units. A shared budget is repeated on each of its campaigns, so do not
          sum it.
      - name: total_budget
        description: The amount of a budget for the campaign's whole run, in currency units. Do not sum it.
      - name: is_budget_shared
        description: Whether the budget is one that campaigns can share.
      - name: bidding_strategy_type
        description: How the campaign bid, such as MAXIMIZE_CONVERSIONS.
      - name: portfolio_strategy_name
        description: The name of its portfolio strategy, if it had one.
      - name: target_cpa
        description: The target cost per conversion, in currency units.
      - name: target_roas
        description: >-
          The target value per unit of cost: 4 is 400%.
      - name: target_impression_share
        description: The target share of impressions, as a fraction.
      - name: currency
        description: The account's currency. Never add amounts in two currencies.
      - name: spend
        description: >-
          Cost in currency units. Like the other figures, it is null on a day that was not read, and can be summed
          within a currency.
      - name: impressions
        description: How often ads were shown. It can be summed.
      - name: clicks
        description: Clicks on ads. It can be summed.
      - name: conversions
        description: >-
          Conversions that count towards the campaign's goals, by the day of the click. It can be a fraction, and can be
          summed.
      - name: conversions_value
        description: The value of those conversions, in currency units. It can be summed within a currency.

  - name: google_ads__budget_pacing
    description: This month's spend against each budget. A shared budget is one row.
    columns: &pacing
      - name: customer_id
        description: The account's id.
      - name: client_key
        description: The account's key in the config's client_keys, or else its id.
      - name: account_name
        description: The account's name today.
      - name: stat_month
        description: The month's first day.
      - name: campaign_budget_id
        description: The budget's id.
      - name: budget_name
        description: The budget's name at the month's end, or today.
      - name: is_budget_shared
        description: Whether the budget is one that campaigns can share.
      - name: currency
        description: The account's currency. Never add amounts in two currencies.
      - name: daily_budget
        description: The daily amount at the month's end, or today, in currency units. Null for a total budget.
      - name: month_budget
        description: Each day's amount, summed over the days on which the budget was or will be in use.
      - name: spend
        description: The month's cost in currency units, today included. It can be summed within a currency.
      - name: budget_to_yesterday
        description: month_budget, over the days that have ended and were synced after they ended.
      - name: spend_to_yesterday
        description: spend, over the same days as budget_to_yesterday.
      - name: pace
        description: >-
          spend_to_yesterday divided by budget_to_yesterday, so 1 is on plan. Do not sum or average it; divide the sums.
      - name: projected_spend
        description: pace times month_budget. Null if is_stopped.
      - name: assumed_days
        description: >-
          The days before the history of the budget or its campaigns begins, for which the oldest known settings are
          used.
      - name: is_stopped
        description: Whether the account was cancelled, closed, suspended or no longer read before the month was over.

  - name: google_ads__monthly_budget_pacing
    description: Each synced month's spend against each budget. A shared budget is one row.
    columns: *pacing

  - name: google_ads__changes
    description: What was added, removed or changed, with the setting, its old and new value, and who did it.
    columns:
      - name: customer_id
        description: The account's id.
      - name: client_key
        description: The account's key in the config's client_keys, or else its id.
      - name: account_name
        description: The account's name today.
      - name: changed_at
        description: When the new version began.
      - name: change_date
        description: The day of changed_at, in the account's time zone.
      - name: campaign_id
        description: The campaign that the entity belongs to. A budget has one only if no other campaign has used it.
      - name: campaign_name
        description: The campaign's name today.
      - name: ad_group_id
        description: The ad group's id.
      - name: ad_group_name
        description: The ad group's name today.
      - name: entity
        description: The stream of what changed, such as campaign_budget.
      - name: resource_name
        description: Google's name for what changed, which is its id in that stream.
      - name: entity_name
        description: Its name or keyword at the time. A campaign's link to a list has the list's latest name.
      - name: entity_type
        description: A criterion's or list's type, such as KEYWORD, LOCATION or NEGATIVE_KEYWORDS.
      - name: is_negative
        description: >-
          Whether it keeps ads away, as a negative keyword, an excluded criterion, a negative list or a link to one
          does.
      - name: match_type
        description: A keyword's match type, which is EXACT, PHRASE or BROAD.
      - name: event
        description: ADDED, CHANGED or REMOVED.
      - name: setting
        description: For CHANGED, the column without its stream's prefix or _micros, such as amount.
      - name: old_value
        description: The setting before, as text, with money in currency units.
      - name: new_value
        description: The setting afterwards, as text, with money in currency units.
      - name: currency
        description: The account's currency. Never add amounts in two currencies.
      - name: changed_by
        description: >-
          The e-mail address of the user who last edited that setting. Null where change_event has no such edit.
      - name: changed_through
        description: The tool that made that edit, such as GOOGLE_ADS_WEB_CLIENT or GOOGLE_ADS_SCRIPTS.

  - name: google_ads__landing_pages
    description: Each landing page's day in each campaign, with the UTM tags that its clicks were given.
    columns:
      - name: customer_id
        description: The account's id.
      - name: client_key
        description: The account's key in the config's client_keys, or else its id.
      - name: account_name
        description: The account's name today.
      - name: campaign_id
        description: The campaign's id.
      - name: campaign_name
        description: The campaign's name today.
      - name: segments_date
        description: The day, in the account's time zone.
      - name: url
        description: The final URL as it was written, without a suffix or template.
      - name: page
        description: The URL without its query or fragment.
      - name: utm_source
        description: >-
          The decoded utm_source of the URL, its final URL suffix or its tracking template on that day. Null if there is
          none, or it is in doubt.
      - name: utm_medium
        description: >-
          The decoded utm_medium of the URL, its final URL suffix or its tracking template on that day. Null if there is
          none, or it is in doubt.
      - name: utm_campaign
        description: >-
          The decoded utm_campaign of the URL, its final URL suffix or its tracking template on that day. Null if there
          is none, or it is in doubt.
      - name: utm_term
        description: >-
          The decoded utm_term of the URL, its final URL suffix or its tracking template on that day. Null if there is
          none, or it is in doubt.
      - name: utm_content
        description: >-
          The decoded utm_content of the URL, its final URL suffix or its tracking template on that day. Null if there
          is none, or it is in doubt.
      - name: utm_id
        description: >-
          The decoded utm_id of the URL, its final URL suffix or its tracking template on that day. Null if there is
          none, or it is in doubt.
      - name: currency
        description: The account's currency. Never add amounts in two currencies.
      - name: spend
        description: Cost in currency units. It can be summed within a currency.
      - name: impressions
        description: How often ads were shown. It can be summed.
      - name: clicks
        description: Clicks on ads. It can be summed.
      - name: conversions
        description: >-
          Conversions that count towards the campaign's goals, by the day of the click. It can be a fraction, and can be
          summed.
      - name: conversions_value
        description: The value of those conversions, in currency units. It can be summed within a currency.
      - name: has_mixed_tags
        description: >-
          Whether a tag is null because the ads, keywords or assets that lead to the page differ in it, or it changed
          that day.

  - name: google_ads__wasted_search_terms
    description: >-
      Search terms that spent lately for next to no conversions and are not yet blocked, by the ad group and keyword
      that matched.
    columns:
      - name: customer_id
        description: The account's id.
      - name: client_key
        description: The account's key in the config's client_keys, or else its id.
      - name: account_name
        description: The account's name today.
      - name: campaign_id
        description: The campaign's id.
      - name: campaign_name
        description: The campaign's name today.
      - name: ad_group_id
        description: The ad group's id. Null in Performance Max, or if only campaign_search_term_view has the term.
      - name: ad_group_name
        description: The ad group's name today.
      - name: search_term
        description: What was searched for.
      - name: keyword_text
        description: The keyword that matched, if there was one and search_term_keyword_view is synced.
      - name: keyword_match_type
        description: That keyword's match type.
      - name: currency
        description: The account's currency. Never add amounts in two currencies.
      - name: spend
        description: Cost in currency units. It can be summed within a currency.
      - name: impressions
        description: How often ads were shown. It can be summed.
      - name: clicks
        description: Clicks on ads. It can be summed.
      - name: all_conversions
        description: Conversions of every action, also those that the campaign's goals do not count. It can be summed.
      - name: conversions
        description: >-
          Conversions that count towards the campaign's goals, by the day of the click. It can be a fraction, and can be
          summed.
      - name: term_cpa
        description: >-
          The term's cost per conversion in its whole campaign, in currency units. Null if it had none. Do not sum it.
      - name: other_terms_cpa
        description: The same for the campaign's other terms together. Null if they had less than one conversion.

  - name: google_ads__hidden_search_clicks
    description: The clicks of each Search and Shopping campaign's day whose search term Google does not list.
    columns:
      - name: customer_id
        description: The account's id.
      - name: client_key
        description: The account's key in the config's client_keys, or else its id.
      - name: account_name
        description: The account's name today.
      - name: campaign_id
        description: The campaign's id.
      - name: campaign_name
        description: The campaign's name today.
      - name: segments_date
        description: The day, in the account's time zone.
      - name: currency
        description: The account's currency. Never add amounts in two currencies.
      - name: clicks
        description: The campaign's clicks from searches. It can be summed.
      - name: hidden_clicks
        description: Those of them with no listed search term. It can be summed.
      - name: spend
        description: The cost of the campaign's searches, in currency units. It can be summed within a currency.
      - name: hidden_spend
        description: The part of spend with no listed search term.
      - name: hidden_click_share
        description: hidden_clicks divided by clicks. Do not average it; divide the sums.
