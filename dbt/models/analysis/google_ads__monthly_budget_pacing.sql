{{ source_google_ads.dashboard_model() }}
{{ source_google_ads.budget_pacing('first_day') }}
