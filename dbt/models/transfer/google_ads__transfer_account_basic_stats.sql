{{ source_google_ads.transfer_stats('AccountBasicStats', 'account_stats', {}) }}
