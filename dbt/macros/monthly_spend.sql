{# Rows of the spend table, summed by client, month, platform and currency. #}
{% macro monthly_spend(rows) %}
select
    client_key,
    stat_month,
    platform,
    currency,
    sum(spend) as spend,
    sum(impressions) as impressions,
    sum(clicks) as clicks,
    sum(conversions) as conversions,
    sum(conversion_value) as conversion_value,
    -- The connector lists an account's several settings with semicolons.
    case when count(distinct setting) = 1 and min(setting) not like '%;%' then min(setting) else 'mixed' end
        as attribution_setting
from (
    select
        daily.*,
        {{ source_google_ads.month_of('stat_date') }} as stat_month,
        coalesce(attribution_setting, 'unknown') as setting
    from {{ rows }} as daily
) as dated
group by client_key, stat_month, platform, currency
{% endmacro %}
