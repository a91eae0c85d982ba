{#- A table, so that a client's login can read its benchmark without reading its peers' rows. -#}
{{ config(materialized='table') }}

{{ source_google_ads.benchmarks(by_vertical=false) }}
