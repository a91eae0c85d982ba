{# A client's key as people mistype it: in any case, with spaces around it, or as an account's id with its dashes. #}
{% macro client_identity(key) -%}
    case when trim({{ key }}) like '___-___-____' then lower(replace(trim({{ key }}), '-', '')) else lower(trim({{ key }})) end
{%- endmacro %}

{# The user's table of verticals, with one row for each client. A client that is in two verticals is in none. #}
{% macro client_verticals() %}
    {%- set setting = 'agency_verticals_table' -%}
    {%- set table = source_google_ads.named_table(var(setting), setting) -%}
    {%- do source_google_ads.required_columns_of(table, ['client_key', 'vertical']) -%}
    select
        client,
        case when min(vertical) = max(vertical) then min(vertical) end as vertical,
        count(distinct vertical) as verticals
    from (
        select {{ source_google_ads.client_identity('client_key') }} as client, lower(trim(vertical)) as vertical
        from ({{ source_google_ads.select_typed(table, {
            'client_key': 'text', 'vertical': 'text', '_ab_cdc_deleted_at': 'text',
        }) }}) as typed
        where _ab_cdc_deleted_at is null
    ) as tidied
    where client <> '' and vertical <> ''
    group by client
{% endmacro %}

{#
    One ratio of the other clients in each client's pool, from the rows of `figures`. It is null unless enough clients
    have both of its figures, and none of them has so much of either that the ratio would be nearly its own.
#}
{% macro peer_ratio(numerator, denominator, pool) %}
    {%- set setting = 'agency_benchmark_min_peers' -%}
    {%- set min_peers = source_google_ads.checked(var(setting, 3), '[2-9]|[1-9][0-9]{1,4}', setting, 'a whole number, 2 or more') -%}
    {%- set max_share = 0.75 -%}
    {%- set keys = pool | join(', ') -%}
    {%- set everyone = 'over (partition by ' ~ keys ~ ')' -%}
    select
        client,
        {{ keys }},
        peers,
        case
            when peers >= {{ min_peers }}
                and largest_numerator <= {{ max_share }} * peer_numerator
                and largest_denominator <= {{ max_share }} * peer_denominator
            then {{ source_google_ads.ratio('peer_numerator', 'peer_denominator') }}
        end as peer_ratio
    from (
        select
            client,
            {{ keys }},
            {{ source_google_ads.as_type('sum(is_peer) ' ~ everyone ~ ' - is_peer', 'integer') }} as peers
        {%- for part in ('numerator', 'denominator') %}
            {%- set largest_first = 'over (partition by ' ~ keys ~ ' order by ' ~ part ~ ' desc, client)' %},
            sum({{ part }}) {{ everyone }} - {{ part }} as peer_{{ part }},
            case
                when row_number() {{ largest_first }} = 1 then lead({{ part }}) {{ largest_first }}
                else max({{ part }}) {{ everyone }}
            end as largest_{{ part }}
        {%- endfor %}
        from (
            {%- set has_both = 'sum(' ~ numerator ~ ') > 0 and sum(' ~ denominator ~ ') > 0' %}
            select
                client,
                {{ keys }},
                case when {{ has_both }} then 1 else 0 end as is_peer,
                case when {{ has_both }} then sum({{ numerator }}) else 0 end as numerator,
                case when {{ has_both }} then sum({{ denominator }}) else 0 end as denominator
            from figures
            group by client, {{ keys }}
        ) as clients
    ) as pooled
{% endmacro %}

{# Each client's ratios beside those of the other clients on its platform in its month, and in its vertical if asked. #}
{% macro benchmarks(by_vertical) %}
{%- set pool = ['stat_month', 'platform'] + (['vertical'] if by_vertical else []) -%}
{#- Money is added up only within a currency. -#}
{%- set same_currency = pool + ['currency'] -%}
{%- set ratios = {
    'cpm': ('1000 * spend', 'impressions', same_currency),
    'conversion_rate': ('conversions', 'clicks', pool),
    'ctr': ('clicks', 'impressions', pool),
    'cpc': ('spend', 'clicks', same_currency),
    'cpa': ('spend', 'conversions', same_currency),
    'roas': ('conversion_value', 'spend', same_currency),
} -%}

with keyed as (
    select
        -- Until a changed key has reached an account's older days, the account would be its own peer.
        coalesce(client_keys.client_key, daily.client_key) as client_key,
        daily.stat_date,
        daily.platform,
        upper(daily.currency) as currency,
        daily.spend,
        daily.impressions,
        daily.clicks,
        daily.conversions,
        daily.conversion_value,
        daily.attribution_setting
    from {{ ref('agency__ad_spend_daily') }} as daily
    left join {{ ref('google_ads__client_keys') }} as client_keys
        on daily.platform = 'google_ads' and {{ source_google_ads.as_type('client_keys.customer_id', 'text') }} = daily.account_id
),

monthly as (
    select totals.*, {{ source_google_ads.client_identity('client_key') }} as client
    from ({{ source_google_ads.monthly_spend('keyed') }}) as totals
),

figures as (
{%- if by_vertical %}
    select monthly.*, listed.vertical
    from monthly
    left join ({{ source_google_ads.client_verticals() }}) as listed on listed.client = monthly.client
{%- else %}
    select * from monthly
{%- endif %}
)
{%- for name, (numerator, denominator, keys) in ratios.items() %},

{{ name }}_pools as ({{ source_google_ads.peer_ratio(numerator, denominator, keys) }})
{%- endfor %}

select
    figures.client_key,
    figures.stat_month,
    figures.platform,
    figures.currency,
{%- if by_vertical %}
    figures.vertical,
{%- endif %}
{%- for name, (numerator, denominator, _) in ratios.items() %}
    {{ source_google_ads.ratio(numerator, denominator) }} as {{ name }},
    {{ name }}_pools.peer_ratio as peer_{{ name }},
    coalesce({{ name }}_pools.peers, 0) as {{ name }}_peers,
{%- endfor %}
    {{ source_google_ads.has_mixed_attribution('over (partition by figures.' ~ pool | join(', figures.') ~ ')') }}
        {{- ' and figures.vertical is not null' if by_vertical }} as has_mixed_attribution
from figures
{#- A null vertical joins nothing, so the clients without one are no pool. #}
{%- for name, (_, _, keys) in ratios.items() %}
left join {{ name }}_pools on {{ name }}_pools.client = figures.client
    {%- for key in keys %} and {{ name }}_pools.{{ key }} = figures.{{ key }}{% endfor %}
{%- endfor %}
{% endmacro %}
