{{ source_google_ads.fivetran_list('label', 'label', columns={
    'label_': {'integer': 'id', 'filled': 'name status'},
    'label_text_label_': {'filled': 'background_color description'},
}) }}
