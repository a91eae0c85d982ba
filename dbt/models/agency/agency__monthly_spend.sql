{{ source_google_ads.dashboard_model() }}
{{ source_google_ads.monthly_spend(ref('agency__ad_spend_daily')) }}
