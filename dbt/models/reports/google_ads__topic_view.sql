{{ source_google_ads.report_view('topic_view') }}
