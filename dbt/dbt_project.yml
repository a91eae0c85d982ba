name: source_google_ads
version: 0.4.0
config-version: 2
require-dbt-version: ">=1.11.0"
profile: google_ads

models:
  source_google_ads:
    +materialized: view
