{{ source_google_ads.fivetran_stats('search_term_keyword_stats', stream='search_term_keyword_view', is_by_network=false, own={
    '': {'integer': 'ad_group_id campaign_id'},
    'segments_': {'text': 'keyword_ad_group_criterion info_text=keyword_info_text search_term_match_type'},
    'search_term_view_': {'text': 'search_term status'},
}) }}
