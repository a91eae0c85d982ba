{{ source_google_ads.reread_view('campaign_bid_modifier') }}
