{{ source_google_ads.report_view('location_view') }}
