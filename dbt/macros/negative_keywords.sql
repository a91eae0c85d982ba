{# Each negative keyword in force. One with no `ad_group_id` holds in its campaign, and with no `campaign_id` in its account. #}
{% macro negative_keywords() %}
    {%- set no_id = source_google_ads.as_type('null', 'integer') -%}
{%- for stream, ad_group_id in (('ad_group_criterion', 'ad_group_id'), ('campaign_criterion', no_id)) %}
    select
        customer_id,
        campaign_id,
        {{ ad_group_id }} as ad_group_id,
        {{ stream }}_keyword_text as keyword,
        {{ stream }}_keyword_match_type as match_type
    from ({{ source_google_ads.select_typed(source('source_google_ads', stream), {
        'customer_id': 'integer', 'campaign_id': 'integer', 'ad_group_id': 'integer', stream ~ '_negative': 'boolean',
        stream ~ '_status': 'text', stream ~ '_keyword_text': 'text', stream ~ '_keyword_match_type': 'text',
    }) }}) as criteria
    where {{ stream }}_negative and coalesce({{ stream }}_status, '') not in ('PAUSED', 'REMOVED')

    union all
{% endfor %}
    {#- A list may be a manager's, so it is joined without its account. #}
    select links.customer_id, links.campaign_id, {{ no_id }}, shared_criterion_keyword_text, shared_criterion_keyword_match_type
    from (
        select customer_id, campaign_id, shared_set_id
        from ({{ source_google_ads.select_typed(source('source_google_ads', 'campaign_shared_set'), {
            'customer_id': 'integer', 'campaign_id': 'integer', 'shared_set_id': 'integer', 'campaign_shared_set_status': 'text',
        }) }}) as of_campaigns
        where campaign_shared_set_status = 'ENABLED'
        union all
        {%- set list = 'customer_negative_criterion_negative_keyword_list_shared_set' %}
        select customer_id, {{ no_id }}, {{ source_google_ads.id_in(list) }}
        from ({{ source_google_ads.current_reread('customer_negative_criterion', {list: 'text'}) }}) as of_accounts
    ) as links
    inner join ({{ source_google_ads.current_reread('shared_criterion', {
        'shared_set_id': 'integer', 'shared_criterion_keyword_text': 'text', 'shared_criterion_keyword_match_type': 'text',
    }) }}) as members on members.shared_set_id = links.shared_set_id
    left join ({{ source_google_ads.select_typed(source('source_google_ads', 'shared_set'), {
        'shared_set_id': 'integer', 'shared_set_status': 'text',
    }) }}) as removed on removed.shared_set_id = links.shared_set_id and removed.shared_set_status = 'REMOVED'
    where removed.shared_set_id is null
{% endmacro %}

{% macro current_reread(stream, types) %}
    {%- set keys = {'id': 'text', 'customer_id': 'integer', 'revision': 'integer', '_ab_cdc_deleted_at': 'timestamp'} -%}
    {{ source_google_ads.current_rows(
        source_google_ads.select_typed(source('source_google_ads', stream), dict(keys, **types)), 'customer_id'
    ) }}
{% endmacro %}

{# A search term or keyword as Google compares it: in lower case, without full stops or a `+` before a word. #}
{% macro plain_words(text) -%}
    trim(replace(replace(replace(replace(' ' || lower({{ text }}), '.', ' '), ' +', ' '), '  ', ' '), '  ', ' '))
{%- endmacro %}

{#
    The rows of `terms` that a negative keyword now blocks, as their account, campaign, ad group and term. Google looks
    at a search's first 16 words. Joining on a keyword's first word saves comparing every term with every keyword.
#}
{% macro blocked_terms(terms) %}
    {%- set padded = "' ' || searches.words || '  '" -%}
    {%- set most_words = 16 -%}
    select distinct searches.customer_id, searches.campaign_id, searches.ad_group_id, searches.search_term
    from (
        select plain.*, {{ source_google_ads.spelled('word_at', 'words', source_google_ads.as_type('place', 'integer')) }} as word
        from (
            select distinct customer_id, campaign_id, ad_group_id, search_term, {{ source_google_ads.plain_words('search_term') }} as words
            from {{ terms }}
        ) as plain
        cross join {{ source_google_ads.spelled('each_of', "'" ~ range(1, most_words + 1) | join("', '") ~ "'", 'place') }}
    ) as searches
    inner join (
        select in_force.*, {{ source_google_ads.plain_words('keyword') }} as words
        from ({{ source_google_ads.negative_keywords() }}) as in_force
    ) as negatives
        on negatives.customer_id = searches.customer_id
        and {{ source_google_ads.spelled('word_at', 'negatives.words', 1) }} = searches.word
    where searches.word <> ''
        and (negatives.campaign_id is null or negatives.campaign_id = searches.campaign_id)
        and (negatives.ad_group_id is null or negatives.ad_group_id = searches.ad_group_id)
        and case negatives.match_type
            when 'EXACT' then negatives.words = searches.words
            when 'PHRASE' then {{ source_google_ads.position(padded, "' ' || negatives.words || ' '") }} > 0
            when 'BROAD' then
            {#- A keyword has 10 words at most. Past its last, this finds the two spaces that the search ends with. #}
            {%- for place in range(2, 11) %}
                {{ 'and ' if not loop.first }}{{ source_google_ads.position(
                    padded, "' ' || " ~ source_google_ads.spelled('word_at', 'negatives.words', place) ~ " || ' '"
                ) }} > 0
            {%- endfor %}
        end
{% endmacro %}
