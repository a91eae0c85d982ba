{{ source_google_ads.report_view('product_group_view') }}
