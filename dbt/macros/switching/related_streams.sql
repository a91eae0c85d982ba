{#
    How a row finds its row in another stream: by that stream's columns in `keys`, each with its type and the row's own
    column. `pointers` are the row's columns that this needs, and `where` chooses among the other stream's rows.
#}
{% macro link_to(stream) %}
    {% set account = {'customer_id': ('integer', 'own.customer_id')} %}
    {% set strategy = {'campaign_bidding_strategy': 'text'} %}
    {% if stream == 'customer' %}
        {{ return({'keys': account, 'pointers': {}}) }}
    {% elif stream == 'customer_client' %}
        {{ return({
            'keys': {'customer_client_id': ('integer', 'own.customer_id')},
            'pointers': {},
            'where': ('customer_client_level', 1),
        }) }}
    {% elif stream == 'bidding_strategy' %}
        {#- It may be a manager's, so the account is no part of the key. -#}
        {{ return({'keys': {'resource_name': ('text', 'own.campaign_bidding_strategy')}, 'pointers': strategy}) }}
    {% elif stream == 'accessible_bidding_strategy' %}
        {% set id = ('integer', source_google_ads.id_in('own.campaign_bidding_strategy')) %}
        {{ return({'keys': dict(account, accessible_bidding_strategy_id=id), 'pointers': strategy}) }}
    {% endif %}
    {% set id = stream ~ '_id' %}
    {{ return({'keys': dict(account, **{id: ('integer', 'own.' ~ id)}), 'pointers': {id: 'integer'}}) }}
{% endmacro %}

{# The columns to read from a view's own stream: those that it shows, and those that point to the other streams. #}
{% macro own_columns(stream, stored) %}
    {% set types = dict(stored[stream]) %}
    {% for other in stored if other != stream %}
        {% do types.update(source_google_ads.link_to(other).pointers) %}
    {% endfor %}
    {{ return(types) }}
{% endmacro %}

{# A stream's rows as they are now. #}
{% macro present_rows(stream, types) %}
    {%- set keys = {'id': 'text', 'customer_id': 'integer', 'revision': 'integer', '_ab_cdc_deleted_at': 'timestamp'} -%}
    {%- set rows = source_google_ads.select_typed(source('source_google_ads', stream), dict(types, **keys)) -%}
    {{ source_google_ads.current_rows(rows, 'customer_id') }}
{% endmacro %}

{# `rows`, with today's values of some columns of other streams. No row is repeated or lost. For `<=`, see current_rows. #}
{% macro with_present_values(rows, stored, streams) %}
    select
        own.*
        {%- for stream in streams %}{% for column in stored[stream] %},
        {{ stream }}s.{{ column }} as {{ source_google_ads.joined_name(stream, column) }}
        {%- endfor %}{% endfor %}
    from ({{ rows }}) as own
    {%- for stream in streams %}
    {%- set link, types = source_google_ads.link_to(stream), dict(stored[stream]) -%}
    {%- for key, (type, _) in link['keys'].items() -%}
        {%- do types.update({key: type}) -%}
    {%- endfor -%}
    {%- do types.update({link.where[0]: 'integer'}) if link.where %}
    left join (
        select present.*, row_number() over (partition by {{ link['keys'] | join(', ') }} order by id) as place
        from ({{ source_google_ads.present_rows(stream, types) }}) as present
        {{ 'where ' ~ link.where | join(' = ') if link.where }}
    ) as {{ stream }}s on {{ stream }}s.place <= 1
        {%- for key, (_, pointer) in link['keys'].items() %} and {{ stream }}s.{{ key }} = {{ pointer }}{% endfor %}
    {%- endfor %}
{% endmacro %}
