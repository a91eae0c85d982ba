version: 2

models:
  - name: agency__current_spend
    description: The current rows of every platform's spend table, in one shape.
  - name: agency__ad_spend_daily
    description: One row per platform, day and ad. Spend is in currency units; group by currency before summing it.
  - name: agency__monthly_spend
    description: Totals by client, month, platform and currency.
  - name: agency__actual_conversions
    description: The conversions table, by client, month and the platform that it credits.
  - name: agency__blended_cpa
    description: All platforms' spend over actual conversions, by client, month and currency.
  - name: agency__claimed_conversions
    description: Each platform's claimed conversions against the actual ones, by client and month.
  - name: agency__benchmarks
    description: Each client's CPM and conversion rate beside the other clients', by month and platform.
  - name: agency__converted_spend
    description: The spend table in the reporting currency, at each day's rate. Without a rate, the amounts are null.
