"""How campaign_performance_history grows: one small account is synced daily, and the result is scaled.

Each of the account's rows gets conversions at random. Those that come after the row's day has ended restate it.
"""

import random
import tempfile
from collections import Counter, defaultdict
from datetime import timedelta
from pathlib import Path

import duckdb
import msgspec

from dev.benchmarks.processes import print_table
from dev.harness import Connection
from dev.harness.as_of import FIGURES, REPORT
from dev.sandbox import Sandbox

ACCOUNTS = 300
CAMPAIGNS = 10
DEVICES = ("MOBILE", "DESKTOP", "TABLET")
# The days that have traffic, and the longest that a conversion takes.
DAYS = 30
LONGEST_LAG = 14
MOST_CONVERSIONS_A_ROW = 4
LATE_SHARE = 0.3


def synced_versions() -> tuple[list[dict], Counter[str]]:
    """Sync until the last conversion is in. Give the history's rows, and the late conversions of each day."""
    dice = random.Random(1)
    with Sandbox() as google:
        account = google.add_account(1000000000)
        campaigns = [account.create("campaign") for _ in range(CAMPAIGNS)]
        connection = Connection(google, account, [REPORT, FIGURES], start_date=str(account.today()))
        # By the day on which they come: the day of the click, and its row's place in that day.
        late = defaultdict(list)
        late_by_click_day: Counter[str] = Counter()
        for number in range(DAYS + LONGEST_LAG + 2):
            today = account.today()
            for click_day, place in late.pop(today, ()):
                fact = account.facts(click_day)[place]
                account.restate(fact, conversions=fact.conversions + 1, conversions_value=fact.conversions_value + 40)
            rows = [(campaign, device) for campaign in campaigns for device in DEVICES] if number < DAYS else []
            for place, (campaign, device) in enumerate(rows):
                clicks = dice.randrange(1, 200)
                figures = {
                    "impressions": clicks * dice.randrange(10, 50),
                    "cost_micros": clicks * dice.randrange(10**6),
                }
                account.add_fact(today, campaign, device=device, clicks=clicks, **figures)
                for _ in range(dice.randint(0, MOST_CONVERSIONS_A_ROW)):
                    if dice.random() < LATE_SHARE:
                        late[today + timedelta(1 + dice.randint(1, LONGEST_LAG))].append((today, place))
                        late_by_click_day[str(today)] += 1
            connection.sync()
            google.clock.advance(timedelta(days=1))
        return connection.warehouse.rows(FIGURES), late_by_click_day


def bigquery_bytes(version: dict) -> int:
    """Count a row as BigQuery does: 8 bytes for a number, date or time, 2 and its length for text, none for a null."""
    times = ("segments_date", "valid_from", "synced_at")
    values = [0 if name in times else value for name, value in version.items() if value is not None]
    return sum(2 + len(value.encode()) if isinstance(value, str) else 8 for value in values)


def parquet_bytes(versions: list[dict]) -> int:
    """Give the rows' size in a compressed, columnar file."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "rows.json").write_bytes(msgspec.json.Encoder().encode_lines(versions))
        duckdb.sql(f"copy (from '{folder}/rows.json') to '{folder}/rows.parquet' (compression zstd)")
        return Path(folder, "rows.parquet").stat().st_size


if __name__ == "__main__":
    versions, late_conversions = synced_versions()
    rows_a_day = CAMPAIGNS * len(DEVICES)
    rows = rows_a_day * DAYS
    logical = sum(map(bigquery_bytes, versions)) / len(versions)
    compressed = parquet_bytes(versions) / len(versions)
    print(f"{rows:,} rows and {late_conversions.total():,} late conversions gave {len(versions):,} versions.")
    print(f"A version takes {logical:.0f} bytes as BigQuery counts them, and {compressed:.0f} in Parquet.")
    versions_a_row = {
        "No restatement": 1,
        "Measured": len(versions) / rows,
        "At most, if each late conversion repeats its day": 1 + late_conversions.total() / DAYS,
    }
    lines = []
    for case, factor in versions_a_row.items():
        a_year = factor * rows_a_day * 365 * ACCOUNTS
        sizes = (f"{a_year * size / 1e9:.2f} GB" for size in (logical, compressed))
        lines.append((case, f"{factor:.2f}", f"{a_year / 1e6:.1f} million", *sizes))
    print_table(("Case", "Versions a row", f"{ACCOUNTS} accounts, a year", "BigQuery", "Parquet"), lines)
