{{ source_google_ads.reread_view('asset_group_signal') }}
