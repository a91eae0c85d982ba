{#
    An entity's URL options, in each span of time in which it could serve. If it was already stopped when first read, it
    may have served until then. A span that is empty is kept, to tell a stopped entity from one that is not synced.
#}
{% macro url_options(stream, ids=[], has_urls=false, has_status=true, also={}) %}
    {%- set own = 'ad_group_ad_ad' if stream == 'ad_group_ad' else stream -%}
    {%- set options = {'suffix': '_final_url_suffix', 'template': '_tracking_url_template', 'custom': '_url_custom_parameters'} -%}
    {%- set lists = [own ~ '_final_urls', own ~ '_final_mobile_urls'] if has_urls else [] -%}
    {%- set types = dict(dict.fromkeys(ids, 'integer'), **also) -%}
    {%- do types.update(dict.fromkeys(lists + [stream ~ '_status'], 'text')) -%}
    {%- for column in options.values() -%}
        {%- do types.update({own ~ column: 'text'}) -%}
    {%- endfor -%}
    select
        {{ (['customer_id'] + ids + also | list) | join(', ') }},
        nullif({{ own ~ options.suffix }}, '') as suffix,
        nullif({{ own ~ options.template }}, '') as template,
        coalesce(nullif({{ own ~ options.custom }}, '[]'), '') as custom,
    {%- if has_urls %}
        {#- Each stands between commas and spaces, so that one is not found inside another. #}
        case when {{ lists[0] }} <> '[]' then ', '
            {%- for list in lists %} || coalesce({{ source_google_ads.spelled('joined_list', 'nullif(' ~ list ~ ", '')") }}, '') || ', '{% endfor %}
        end as urls,
    {%- endif %}
        case when is_added then known_from else valid_from end as serves_from,
        case
        {%- if has_status %}
            when {{ stream }}_status in ('PAUSED', 'REMOVED') then known_from
        {%- endif %}
            when valid_to is null then {{ source_google_ads.as_type("'9000-01-01 00:00:00+00:00'", 'timestamp') }}
            else valid_to
        end as serves_to
    from ({{ source_google_ads.versions_for_all_time(stream, types) }}) as versions
{% endmacro %}

{# The select list of two levels together: the lower one's options win, in the time that both could serve. #}
{% macro inherited_options(lower, higher) -%}
    coalesce({{ lower }}.suffix, {{ higher }}.suffix) as suffix,
    coalesce({{ lower }}.template, {{ higher }}.template) as template,
    coalesce({{ lower }}.custom, '') || coalesce({{ higher }}.custom, '') as custom,
    {%- for edge, pick in (('serves_from', 'greatest'), ('serves_to', 'least')) %}
    {{ pick }}(coalesce({{ lower }}.{{ edge }}, {{ higher }}.{{ edge }}), coalesce({{ higher }}.{{ edge }}, {{ lower }}.{{ edge }}))
        as {{ edge }}{{ ',' if not loop.last }}
    {%- endfor %}
{%- endmacro %}

{#
    Each way in which a campaign's click can get its final URL, and the options below the campaign's own. Google's order
    is asset, criterion, ad, ad group. `urls` is null where Google picks the page, as for Shopping and dynamic search ads.
#}
{% macro click_routes() %}
    {%- set in_ad_group = ['campaign_id', 'ad_group_id'] -%}
    {%- set options = 'suffix, template, custom' -%}
    {%- set no_id = source_google_ads.as_type('null', 'integer') -%}

    with ads as (
        select distinct
            coalesce(own.customer_id, ad_groups.customer_id) as customer_id,
            coalesce(own.campaign_id, ad_groups.campaign_id) as campaign_id,
            coalesce(own.ad_group_id, ad_groups.ad_group_id) as ad_group_id,
            own.urls,
            {{ source_google_ads.inherited_options('own', 'ad_groups') }}
        from ({{ source_google_ads.url_options('ad_group_ad', in_ad_group, has_urls=true) }}) as own
        full join ({{ source_google_ads.url_options('ad_group', in_ad_group) }}) as ad_groups
            on ad_groups.customer_id = own.customer_id and ad_groups.ad_group_id = own.ad_group_id
    ),

    -- An ad group's thousands of keywords mostly have the same options, so those are taken together.
    criteria as (
        select customer_id, ad_group_id, urls, {{ options }}, min(serves_from) as serves_from, max(serves_to) as serves_to
        from ({{ source_google_ads.url_options('ad_group_criterion', ['ad_group_id'], has_urls=true, also={
            'ad_group_criterion_type': 'text', 'ad_group_criterion_negative': 'boolean',
        }) }}) as versions
        where versions.serves_from < versions.serves_to
            and not coalesce(ad_group_criterion_negative, false)
            and (ad_group_criterion_type in ('KEYWORD', 'WEBPAGE', 'LISTING_GROUP') or coalesce(urls, suffix, template) is not null)
        group by customer_id, ad_group_id, urls, {{ options }}
    ),

    served as (
        select
            ads.customer_id,
            ads.campaign_id,
            ads.ad_group_id,
            coalesce(criteria.urls, ads.urls) as urls,
            {{ source_google_ads.inherited_options('criteria', 'ads') }}
        from ads
        left join criteria on criteria.customer_id = ads.customer_id and criteria.ad_group_id = ads.ad_group_id
        union all
        select customer_id, campaign_id, {{ no_id }}, urls, {{ options }}, serves_from, serves_to
        from ({{ source_google_ads.url_options('asset_group', ['campaign_id'], has_urls=true) }}) as asset_groups
    ),

    -- Sitelinks and other assets with a page of their own, wherever they are attached.
    assets as (
        select links.customer_id, links.campaign_id, links.ad_group_id, own.urls,
            {{ source_google_ads.inherited_options('own', 'links') }}
        from (
        {%- for level in ('customer', 'campaign', 'ad_group') %}
            {%- set link = level ~ '_asset' %}
            {%- set parent = link ~ '_' ~ level %}
            select
                customer_id,
                asset_id,
                {{ source_google_ads.id_in(parent) if level == 'campaign' else no_id }} as campaign_id,
                {{ source_google_ads.id_in(parent) if level == 'ad_group' else no_id }} as ad_group_id,
                {{ options }}, serves_from, serves_to
            from ({{ source_google_ads.url_options(link, ['asset_id'], also={parent: 'text'}) }}) as versions
            {{ 'union all' if not loop.last }}
        {%- endfor %}
        ) as links
        inner join ({{ source_google_ads.url_options('asset', ['asset_id'], has_urls=true, has_status=false) }}) as own
            on own.customer_id = links.customer_id and own.asset_id = links.asset_id
        where own.urls is not null
    )

    select distinct *
    from (
        select customer_id, campaign_id, urls, {{ options }}, serves_from, serves_to from served
        union all
        select served.customer_id, served.campaign_id, assets.urls, {{ source_google_ads.inherited_options('assets', 'served') }}
        from served
        inner join assets on assets.customer_id = served.customer_id
        where (assets.campaign_id is null or assets.campaign_id = served.campaign_id)
            and (assets.ad_group_id is null or assets.ad_group_id = served.ad_group_id)
    ) as all_routes
    where serves_from < serves_to
{% endmacro %}
