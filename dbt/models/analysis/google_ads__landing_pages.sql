{{ source_google_ads.dashboard_model() }}
{%- set url = 'landing_page_view_unexpanded_final_url' -%}
{%- set tags = ['utm_source', 'utm_medium', 'utm_campaign', 'utm_term', 'utm_content', 'utm_id'] -%}
{%- set measures = ['spend', 'impressions', 'clicks', 'conversions', 'conversions_value'] -%}
{%- set zone = "coalesce(accounts.time_zone, 'UTC')" -%}
{#- Custom parameters beyond this many in one address's tags stay as they are written. -#}
{%- set most_parameters = 6 -%}

with accounts as ({{ source_google_ads.account_days() }}),
figures as ({{ source_google_ads.daily_figures('landing_page_view', {'campaign_id': 'integer', url: 'text'}) }}),
routes as ({{ source_google_ads.click_routes() }}),

days as (
    select
        figures.*,
        {{ url }} as url,
        {{ source_google_ads.spelled('end_of_day', source_google_ads.spelled('days_after', 'segments_date', '(-1)'), zone) }} as day_start,
        {{ source_google_ads.spelled('end_of_day', 'segments_date', zone) }} as day_end
    from figures
    left join accounts on accounts.customer_id = figures.customer_id
),

-- Each page is looked for once, not once for each day.
to_page as (
    select distinct reached.*, suffix, template, custom, serves_from, serves_to
    from (select distinct customer_id, campaign_id, {{ url }} as url from figures) as reached
    inner join routes on routes.customer_id = reached.customer_id and routes.campaign_id = reached.campaign_id
    where {{ source_google_ads.position('routes.urls', "', ' || reached.url || ', '") }} > 0
),

to_any_page as (select * from routes where urls is null),
campaigns as ({{ source_google_ads.url_options('campaign', ['campaign_id'], has_status=false) }}),
customers as ({{ source_google_ads.url_options('customer', has_status=false) }}),

-- A row for each set of options that a click to the page can have had on that day. The lowest level wins.
{%- set levels = ['to_page', 'to_any_page', 'campaigns', 'customers'] %}
candidates as (
    select distinct
        days.customer_id, days.campaign_id, days.segments_date, days.url, days.{{ measures | join(', days.') }},
        coalesce(days.url, '') as address,
    {%- for option in ('suffix', 'template') %}
        coalesce({% for level in levels %}{{ level }}.{{ option }}, {% endfor %}'') as {{ option }},
    {%- endfor %}
        {% for level in levels %}coalesce({{ level }}.custom, ''){{ ' || ' if not loop.last }}{% endfor %} as custom
    from days
    {%- for level in levels %}
    left join {{ level }}
        on {{ level }}.customer_id = days.customer_id
        {{ 'and ' ~ level ~ '.campaign_id = days.campaign_id' if level != 'customers' }}
        {{ 'and to_page.url = days.url' if level == 'to_page' }}
        {{ 'and to_page.url is null' if level == 'to_any_page' }}
        and {{ level }}.serves_from < days.day_end and {{ level }}.serves_to > days.day_start
    {%- endfor %}
),

-- Each address is taken apart once. The parameters of a template that leads to a tracker are not the landing page's.
{%- set key = ['campaign_id', 'address', 'suffix', 'template', 'custom'] %}
filled_0 as (
    select
        addresses.*,
        replace(replace(
            coalesce({{ source_google_ads.query_of('address') }}, '') || '&' || suffix || '&' || coalesce(case
                when lower(template) like '{lpurl}%' or lower(template) like '{unescapedlpurl}%'
                    then {{ source_google_ads.captured('template', '[?&]([^#]*)') }}
                when lower(template) not like '%lpurl%' then {{ source_google_ads.query_of('template') }}
            end, ''),
        '{ignore}', ''), '{campaignid}', coalesce({{ source_google_ads.as_type('campaign_id', 'text') }}, '')) as parameters
    from (select distinct {{ key | join(', ') }} from candidates) as addresses
),

-- Each step fills in one custom parameter, such as {_season}. The grouping keeps a planner from merging the steps.
{%- set in_tag = '&' ~ source_google_ads.in_any_case('utm_') ~ '[A-Za-z]+=[^&]*[{]_([A-Za-z0-9_]+)[}]' %}
{%- set place = source_google_ads.position('lower(custom)', "'\"key\":\"' || lower(name) || '\"'") %}
{%- for step in range(most_parameters) %}
filled_{{ step + 1 }} as (
    select {{ key | join(', ') }}, max(replace(parameters, '{_' || coalesce(name, '') || '}', coalesce(case when {{ place }} > 0
        then {{ source_google_ads.captured('substr(custom, ' ~ place ~ ')', '^"key":"[^"]*","value":"([^"]*)"') }}
    end, ''))) as parameters
    from (select filled.*, {{ source_google_ads.captured("'&' || parameters", in_tag) }} as name from filled_{{ step }} as filled) as named
    group by {{ key | join(', ') }}
),
{%- endfor %}

tagged as (
    select {{ key | join(', ') }}{% for tag in tags %}, max({{ source_google_ads.url_decoded('written.' ~ tag) }}) as {{ tag }}{% endfor %}
    from (
        select filled.*{% for tag in tags %}, {{ source_google_ads.written_parameter('parameters', tag) }} as {{ tag }}{% endfor %}
        from filled_{{ most_parameters }} as filled
    ) as written
    group by {{ key | join(', ') }}
),

-- Google does not say which ad or keyword led to a page, so a tag is known only if all of them agree.
pages as (
    select
        candidates.customer_id,
        candidates.campaign_id,
        candidates.segments_date,
        candidates.url,
    {%- for name in measures %}
        max(candidates.{{ name }}) as {{ name }},
    {%- endfor %}
    {%- for tag in tags %}
        case when min(coalesce(tagged.{{ tag }}, '')) = max(tagged.{{ tag }}) then max(tagged.{{ tag }}) end as {{ tag }},
    {%- endfor %}
    {%- for tag in tags %}
        {{ 'or ' if not loop.first }}min(coalesce(tagged.{{ tag }}, '')) <> max(coalesce(tagged.{{ tag }}, ''))
    {%- endfor %} as has_mixed_tags
    from candidates
    left join tagged on {% for column in key %}{{ ' and ' if not loop.first }}tagged.{{ column }} = candidates.{{ column }}{% endfor %}
    group by candidates.customer_id, candidates.campaign_id, candidates.segments_date, candidates.url
)

select
    pages.customer_id,
    {{ source_google_ads.client_key('pages') }},
    accounts.account_name,
    pages.campaign_id,
    present.campaign_name,
    pages.segments_date,
    pages.url,
    {{ source_google_ads.captured("replace(pages.url, '{ignore}', '')", '^([^?#]*)') }} as page,
    pages.{{ tags | join(', pages.') }},
    accounts.currency,
    pages.{{ measures | join(', pages.') }},
    pages.has_mixed_tags
from pages
{{ source_google_ads.join_client_keys('pages') }}
left join accounts on accounts.customer_id = pages.customer_id
left join {{ ref('google_ads__campaigns') }} as present
    on present.customer_id = pages.customer_id and present.campaign_id = pages.campaign_id
