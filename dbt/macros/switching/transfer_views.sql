{# A report as one of the transfer's `*BasicStats`. `own` has the columns that not all of them share. #}
{% macro transfer_stats(table, stream, own) %}
    {%- set name = source_google_ads.stand_in_for('transfer', table) -%}
    {%- if not name -%}
        {{ return('') }}
    {%- endif -%}
    {%- set figures = {
        'integer': 'metrics_clicks metrics_cost_micros metrics_impressions metrics_interactions metrics_view_through_conversions',
        'float': 'metrics_conversions metrics_conversions_value',
    } -%}
    {%- set view = source_google_ads.view_columns(stream, [
        {'': {'integer': 'customer_id'}},
        own,
        {'': figures},
        {'': {
            'text': 'metrics_interaction_event_types segments_ad_network_type segments_device',
            'date': 'segments_date _DATA_DATE=segments_date',
        }},
        {none: {'date': '_LATEST_DATE'}},
    ]) -%}
    {%- set old = source_google_ads.old_table('transfer', name, ['customer_id']) -%}
    {%- set old_rows = old and source_google_ads.summed_over_slots(old, view.types, (figures.values() | join(' ')).split()) %}

select
{%- for column in view.types if column != '_LATEST_DATE' %}
    both_tools.{{ column }},
{%- endfor %}
    coalesce(accounts.today, both_tools._LATEST_DATE, {{ source_google_ads.today_in("'UTC'") }}) as _LATEST_DATE
from ({{ source_google_ads.stats_of_both_tools('transfer', stream, view, old_rows, old_day='_DATA_DATE') }}) as both_tools
left join ({{ source_google_ads.account_zones() }}) as accounts on accounts.customer_id = both_tools.customer_id
{% endmacro %}

{# The transfer also splits by the ad's slot. Without that column two rows could be equal, and `select distinct` would lose one. #}
{% macro summed_over_slots(old, types, figures) %}
    {%- set event_types = 'metrics_interaction_event_types' -%}
    select
    {%- for name, type in types.items() %}
        {% if name in figures -%}
            {{ source_google_ads.as_type('sum(' ~ name ~ ')', type) }} as {{ name }}
        {%- elif name == event_types -%}
            coalesce(max(nullif({{ name }}, '[]')), max({{ name }})) as {{ name }}
        {%- else -%}
            {{ name }}
        {%- endif %}{{ ',' if not loop.last }}
    {%- endfor %}
    from ({{ source_google_ads.transfers_rows(old, types) }}) as by_slot
    group by {{ types | reject('in', figures + [event_types]) | join(', ') }}
{% endmacro %}

{#
    An entity as the transfer's snapshots: each day as it ended in the account's zone, and today as it is now. An
    account's days come from the transfer until our first read of it.

    optional: Google's other columns, which are shown once the stream has them.
    parents: the streams whose columns are also those of the day. Any other stream's are today's.
    only: a column of the stream, its type, and the condition that a row must meet.
    figures: the report that has the entity's figures, and the ids that it names the entity by.
#}
{% macro transfer_snapshots(table, stream, columns, optional={}, parents=[], only=none, figures=none) %}
    {%- set name = source_google_ads.stand_in_for('transfer', table) -%}
    {%- if not name -%}
        {{ return('') }}
    {%- endif -%}
    {%- set view = source_google_ads.view_columns(
        stream, [{'': {'integer': 'customer_id'}}, columns, source_google_ads.synced_among(stream, optional)]
    ) -%}
    {%- do view.stored[stream].update({only[0]: only[1]}) if only -%}
    {%- do view.stored[stream].update({'change_status_resource_status': 'text'}) if figures -%}
    {%- do source_google_ads.synced_table('transfer', stream ~ '_history', ['id', 'customer_id']) -%}
    {%- set old = source_google_ads.old_table('transfer', name, ['customer_id', '_data_date']) -%}
    {%- set old_rows = old and source_google_ads.transfers_rows(old, dict(view.types, _DATA_DATE='date', _LATEST_DATE='date')) -%}
    {%- set versions = source_google_ads.view_versions(stream, view.stored, parents, is_present_a_version=true) %}

with versions as ({{ source_google_ads.with_first_figures(versions, *figures) if figures else versions }}),

synced_accounts as (
    select
        customer_id,
        time_zone,
        today,
        least({{ source_google_ads.spelled('day_in_zone', 'first_read', 'time_zone') }}, today) as first_day
    from (
        select
            first_reads.*,
            coalesce(accounts.time_zone, 'UTC') as time_zone,
            coalesce(accounts.today, {{ source_google_ads.today_in("'UTC'") }}) as today
        from (select customer_id, min(read_at) as first_read from versions group by customer_id) as first_reads
        left join ({{ source_google_ads.account_zones() }}) as accounts on accounts.customer_id = first_reads.customer_id
    ) as zoned
),

{#- Both dates come from here, so a filter on them leaves a few days before any entity is joined. #}
snapshot_days as ({{ source_google_ads.snapshot_days('synced_accounts', old_rows) }})

select
{%- for column, value in view['values'].items() %}
    {{ value }} as {{ column }},
{%- endfor %}
    snapshot_days.snapshot_day as _DATA_DATE,
    snapshot_days.today as _LATEST_DATE
from snapshot_days
join versions as known
    on known.customer_id = snapshot_days.customer_id
    and (known.valid_from < snapshot_days.taken_at{{ ' or known.first_figures <= snapshot_days.snapshot_day' if figures }})
    and known.valid_to >= snapshot_days.taken_at
{{ 'where known.' ~ only[0] ~ ' ' ~ only[2] if only }}
{%- if old %}

union all

select
    {% for column in view.types %}loaded.{{ column }}, {% endfor %}
    loaded._DATA_DATE,
    coalesce(synced_accounts.today, loaded._LATEST_DATE)
from ({{ old_rows }}) as loaded
left join synced_accounts on synced_accounts.customer_id = loaded.customer_id
where synced_accounts.customer_id is null or loaded._DATA_DATE < synced_accounts.first_day
{%- endif %}
{% endmacro %}

{#
    An entity that is made and then edited between two syncs has no version from before the edit, so a join on _DATA_DATE
    would lose what it spent until then. Its first version gets `first_figures`, the day from which it must be shown.
#}
{% macro with_first_figures(versions, report, ids) %}
    {%- set key = ['customer_id'] + ids -%}
    {%- set days = source_google_ads.select_typed(
        source('source_google_ads', report), dict(dict.fromkeys(key, 'integer'), segments_date='date')
    ) -%}
    select
        own.*,
        case
            when row_number() over (partition by own.customer_id, own.resource_name order by own.valid_from) = 1
                and own.change_status_resource_status is distinct from 'ADDED'
            then reported.first_day
        end as first_figures
    from ({{ versions }}) as own
    left join (
        select {{ key | join(', ') }}, min(segments_date) as first_day from ({{ days }}) as days group by {{ key | join(', ') }}
    ) as reported on {% for id in key %}{{ ' and ' if not loop.first }}reported.{{ id }} = own.{{ id }}{% endfor %}
{% endmacro %}

{#
    Each account's days that have a snapshot of ours, with the moment that it shows. On request the first one stands in
    for earlier days that the transfer does not have either.
#}
{% macro snapshot_days(accounts, old_rows) %}
    {%- set setting = 'google_ads_transfer_snapshots_from' -%}
    {%- set earliest = var(setting, none) and source_google_ads.checked(
        var(setting), '[0-9]{4}-[0-9]{2}-[0-9]{2}', setting, 'a day such as 2025-01-31'
    ) -%}
    {%- set start = 'least(first_day, ' ~ source_google_ads.as_type("'" ~ earliest ~ "'", 'date') ~ ')' if earliest else 'first_day' -%}
    {%- set spans = 'select ' ~ accounts ~ '.*, ' ~ start ~ ' as start_day from ' ~ accounts -%}
    {%- set shown_day = 'greatest(listed.snapshot_day, listed.first_day)' -%}
    select
        listed.customer_id,
        listed.snapshot_day,
        listed.today,
        case
            when {{ shown_day }} = listed.today then {{ source_google_ads.end_of_time() }}
            else {{ source_google_ads.spelled('end_of_day', shown_day, 'listed.time_zone') }}
        end as taken_at
    from ({{ source_google_ads.with_each_day(spans, 'start_day', 'today', 'snapshot_day') }}) as listed
    {%- if earliest and old_rows %}
    left join (select distinct customer_id, _DATA_DATE from ({{ old_rows }}) as loaded) as loaded_days
        on loaded_days.customer_id = listed.customer_id and loaded_days._DATA_DATE = listed.snapshot_day
    where listed.snapshot_day >= listed.first_day or loaded_days.customer_id is null
    {%- endif %}
{% endmacro %}

{# The rows of one of the transfer's views. Its columns have changed over the years, so some are worked out from others. #}
{% macro transfers_rows(old, types) %}
    {%- set day = old.columns.get('_data_date') or old.columns.get('segments_date') -%}
    {%- if not day -%}
        {{ exceptions.raise_compiler_error(old.relation ~ ' lacks _DATA_DATE.') }}
    {%- endif -%}
    {%- set columns = dict(old.columns, _data_date=day) -%}
    {%- do columns.setdefault('segments_date', day) -%}
    {%- do columns.setdefault('_latest_date', '(select max(' ~ day ~ ') from ' ~ old.relation ~ ')') -%}
    {%- set as_type = source_google_ads.as_type -%}
    {%- for name, other, value in (
        ('campaign_start_date', 'campaign_start_date_time', as_type('{0}', 'date')),
        ('campaign_end_date', 'campaign_end_date_time', as_type('{0}', 'date')),
        ('ad_group_id', 'ad_group_ad_ad_group', as_type(source_google_ads.captured('{0}', '([0-9]+)$'), 'integer')),
    ) if name in types and other in columns -%}
        {%- set loaded = as_type(columns.get(name, 'null'), types[name]) -%}
        {%- do columns.update({name: 'coalesce(' ~ loaded ~ ', ' ~ value.replace('{0}', columns[other]) ~ ')'}) -%}
    {%- endfor -%}
    {{ source_google_ads.old_rows(dict(old, columns=columns), types) }}
{% endmacro %}

{# Each synced account's zone and present day. #}
{% macro account_zones() %}
    select
        customer_id,
        customer_time_zone as time_zone,
        {{ source_google_ads.today_in("nullif(customer_time_zone, '')") }} as today
    from ({{ source_google_ads.entity_versions('customer', {'customer_time_zone': 'text'}, is_present_a_version=true) }}) as customers
    where valid_to >= {{ source_google_ads.end_of_time() }} and customer_time_zone <> ''
{% endmacro %}

{% macro today_in(zone) -%}
    {{ source_google_ads.spelled('day_in_zone', source_google_ads.as_of(), zone) }}
{%- endmacro %}
