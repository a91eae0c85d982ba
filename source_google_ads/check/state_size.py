"""Predict the reports' sizes, and whether their keys fit in state."""

from collections.abc import Iterator, Mapping, Sequence

from source_google_ads.catalog.gaql.query import resource_of
from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.catalog.resources.rules import has_idle_rows
from source_google_ads.common.days import Span
from source_google_ads.config import Config
from source_google_ads.config.form import Findings
from source_google_ads.google.accounts.account import Account
from source_google_ads.readers.daily.windows import REOPENED_DAYS, Window
from source_google_ads.state.ledgers.size_limit import SIZE_LIMIT_ADVICE, WARNING_SHARE

# Rough figures for ids and search terms of the sandbox's length, in base64.
_BYTES_A_DAY = 12
_BYTES_A_REPEATING_KEY = 12
_BYTES_A_RARE_KEY = 20
# A report whose resource or segment name contains one of these has keys that rarely repeat across days.
_RARE = ("search_term", "click_view", "placement", "landing_page")


def warn_of_large_state(
    config: Config, rows_a_day: Mapping[Resource, Sequence[int]], accounts: int, findings: Findings
) -> None:
    """Warn if the reports' keys would near the state's limit. `rows_a_day` has the sampled accounts' yesterday."""
    if config.ledger_store:
        return
    sizes = {
        resource.name: _bytes_an_account(resource, row_counts) * _accounts_reading(resource, accounts)
        for resource, row_counts in rows_a_day.items()
    }
    total = sum(sizes.values())
    if total <= config.state_limit * WARNING_SHARE:
        return
    largest = max(sizes, key=lambda name: sizes[name])
    if config.uses_revisions:
        consequence = "Past the limit, count only the greatest revision of each day."
    else:
        consequence = f"It would stop at the limit. {SIZE_LIMIT_ADVICE}"
    findings.warnings.append(
        f"{largest} looks too large to stay exact without a ledger_store: the reports' keys would take about "
        f"{total / 1e6:.2g} MB of state, and state_limit_mb is {config.state_limit / 1e6:g}. {consequence}"
    )


def _bytes_an_account(resource: Resource, row_counts: Sequence[int]) -> float:
    """Estimate the mean size of a report's ledger, from a day's number of rows in each sampled account."""
    # The ledger has the keys of each day, or longer period, that may still change.
    window = Span(1, 1 + (resource.lookback_days or REOPENED_DAYS))
    periods = len(resource.period.pieces_of(window))
    # About half of the rare keys are new on each day, and about half of the keys that repeat are active on it.
    bytes_a_row = periods * _BYTES_A_RARE_KEY / 2 if _has_rare_keys(resource) else 2 * _BYTES_A_REPEATING_KEY
    total = sum(rows * bytes_a_row + periods * _BYTES_A_DAY for rows in row_counts if rows)
    return total / len(row_counts)


def _has_rare_keys(resource: Resource) -> bool:
    segments = [field for field in resource.query.fields if resource_of(field) == "segments"]
    names = " ".join([resource.query.resource, *segments])
    return any(word in names for word in _RARE)


def _accounts_reading(resource: Resource, accounts: int) -> int:
    """Give the number of accounts that have a stream: one for a custom query that names its account."""
    return 1 if resource.customer_id else max(1, accounts)


def idle_row_sizes(
    config: Config, rows_a_day: Mapping[Resource, Sequence[int]], client: Account, accounts: int, now: int
) -> Iterator[str]:
    """Give the size of each report that has rows without traffic, since it is far larger than users expect.

    The days are counted as in `client`, which stands for all accounts.
    """
    for resource, row_counts in rows_a_day.items():
        if has_idle_rows(resource):
            rows = round(sum(row_counts) / len(row_counts) * _accounts_reading(resource, accounts))
            periods = len(resource.period.pieces_of(Window.of(resource, config, client, now, None).wanted))
            yield (
                f"{resource.name} has a row for each keyword with a quality score, even without traffic: about "
                f"{rows:,} rows a {resource.period}, and {rows * periods:,} in all. For fewer, set start_positions."
            )
