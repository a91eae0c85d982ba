{{ source_google_ads.fivetran_stats('account_stats', {}) }}
