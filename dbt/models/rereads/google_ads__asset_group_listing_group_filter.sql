{{ source_google_ads.reread_view('asset_group_listing_group_filter') }}
