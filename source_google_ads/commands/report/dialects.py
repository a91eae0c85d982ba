"""The SQL of a report that differs from one warehouse to another, as templates for `str.format`."""

from typing import NamedTuple

from source_google_ads.warehouse.address import System


class Dialect(NamedTuple):
    """One warehouse's expressions. The defaults are PostgreSQL's."""

    days_after: str = "({0} + {1})"
    # 29 February becomes the 28th.
    year_after: str = "cast({0} + interval '1 year' as date)"
    # Weeks start on Monday, as Google's do.
    week_of: str = "cast(date_trunc('week', cast({0} as timestamp)) as date)"
    month_of: str = "cast(date_trunc('month', cast({0} as timestamp)) as date)"
    # The part of a text with that number, from 1, between separators.
    part_of: str = "split_part({0}, '{1}', {2})"
    # Both give an exact decimal of 6 places.
    from_micros: str = "(cast({0} as decimal(30, 0)) * 0.000001)"
    rounded: str = "cast({0} as decimal(30, 6))"


DIALECTS = {
    System.POSTGRESQL: Dialect(),
    System.DUCKDB: Dialect(),
    System.BIGQUERY: Dialect(
        days_after="date_add({0}, interval ({1}) day)",
        year_after="date_add({0}, interval 1 year)",
        week_of="date_trunc({0}, isoweek)",
        month_of="date_trunc({0}, month)",
        part_of="split({0}, '{1}')[safe_ordinal({2})]",
        from_micros="(cast({0} as numeric) * numeric '0.000001')",
        rounded="round(cast({0} as numeric), 6)",
    ),
    System.SNOWFLAKE: Dialect(
        days_after="dateadd(day, {1}, {0})",
        year_after="dateadd(year, 1, {0})",
        # Its `date_trunc` follows the session's WEEK_START.
        week_of="dateadd(day, 1 - dayofweekiso({0}), {0})",
        month_of="date_trunc('month', {0})",
    ),
}
