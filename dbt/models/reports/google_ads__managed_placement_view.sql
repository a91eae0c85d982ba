{{ source_google_ads.report_view('managed_placement_view') }}
