{#
    The rows that count. Deletions and the placeholder of an emptied day take part in finding the greatest revision.

    `>=` means `=` here. PostgreSQL expects an `=` on a computed column to keep 1 row in 200, and then plans joins that
    run their other side again for every row.
#}
{% macro current_rows(rows, scope) -%}
    select *
    from (
        select stored.*, max(revision) over (partition by {{ scope }}) as greatest_revision
        from ({{ rows }}) as stored
    ) as ranked
    where coalesce(revision, 0) >= coalesce(greatest_revision, 0)
        and _ab_cdc_deleted_at is null
        and right(id, 7) <> '|%EMPTY'
{%- endmacro %}
