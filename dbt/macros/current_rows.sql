{# The rows that count. Deletions and the placeholder of an emptied day take part in finding the greatest revision. #}
{% macro current_rows(rows, scope) -%}
    select *
    from (
        select stored.*, max(revision) over (partition by {{ scope }}) as greatest_revision
        from ({{ rows }}) as stored
    ) as ranked
    where coalesce(revision, 0) = coalesce(greatest_revision, 0)
        and _ab_cdc_deleted_at is null
        and right(id, 7) <> '|%EMPTY'
{%- endmacro %}
