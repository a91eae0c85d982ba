"""Predict the reports' sizes and whether their keys fit in state, and test that the ledger store can be written."""

from collections.abc import Iterator, Mapping, Sequence

from source_google_ads.catalog.gaql.query import owner
from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.catalog.resources.rules import has_idle_rows
from source_google_ads.common.days import Span
from source_google_ads.common.problems import SourceError
from source_google_ads.config import Config
from source_google_ads.config.form import Findings
from source_google_ads.google.accounts.account import Account
from source_google_ads.readers.daily.windows import REOPENED_DAYS, Window
from source_google_ads.state.ledgers.blob_store import BlobStore
from source_google_ads.state.ledgers.size_limit import SIZE_LIMIT_ADVICE, WARNING_SHARE

# Rough figures for ids and search terms of the sandbox's length, in base64.
_BYTES_A_DAY, _BYTES_A_REPEATING_KEY, _BYTES_A_RARE_KEY = 12, 12, 20
# A report whose resource or segment name contains one of these has keys that rarely repeat across days.
_RARE = ("search_term", "click_view", "placement", "landing_page")


def predict_state(
    config: Config, rows_a_day: Mapping[Resource, Sequence[int]], accounts: int, findings: Findings
) -> None:
    """`rows_a_day` has yesterday's counts in the accounts that were sampled."""
    if config.ledger_store:
        return
    sizes = {}
    for resource, counts in rows_a_day.items():
        days = len(resource.period.each(Span(1, 1 + (resource.lookback_days or REOPENED_DAYS))))
        names = (resource.query.resource, *(field for field in resource.query.fields if owner(field) == "segments"))
        # About half of the keys that repeat are active on a day, and about half of the rare ones are new.
        is_rare = any(word in name for name in names for word in _RARE)
        per_row = days * _BYTES_A_RARE_KEY / 2 if is_rare else 2 * _BYTES_A_REPEATING_KEY
        per_account = sum(count * per_row + days * _BYTES_A_DAY * bool(count) for count in counts) / len(counts)
        sizes[resource.name] = per_account * (1 if resource.customer_id else max(1, accounts))
    if (total := sum(sizes.values())) > config.state_limit * WARNING_SHARE:
        largest = max(sizes, key=sizes.__getitem__)
        then = f"It would stop at the limit. {SIZE_LIMIT_ADVICE}"
        findings.warnings.append(
            f"{largest} looks too large to stay exact without a ledger_store: the reports' keys would take about "
            f"{total / 1e6:.2g} MB of state, and state_limit_mb is {config.state_limit / 1e6:g}. "
            + ("Past the limit, count only the greatest revision of each day." if config.uses_revisions else then)
        )


def idle_row_sizes(
    config: Config, rows_a_day: Mapping[Resource, Sequence[int]], sampled: Sequence[Account], accounts: int, now: int
) -> Iterator[str]:
    """Give the size of each report that has rows without traffic, since it is far larger than users expect."""
    for resource, counts in rows_a_day.items():
        if has_idle_rows(resource) and sampled:
            rows = round(sum(counts) / len(counts) * (1 if resource.customer_id else max(1, accounts)))
            periods = len(resource.period.each(Window.of(resource, config, sampled[0], now, None).wanted))
            yield (
                f"{resource.name} has a row for each keyword with a quality score, even without traffic: about "
                f"{rows:,} rows a {resource.period}, and {rows * periods:,} in all. For fewer, set start_positions."
            )


def check_store(config: Config, findings: Findings) -> list[str]:
    if not config.ledger_store:
        return []
    try:
        BlobStore(config.ledger_store, config.max_retries).prove()
    except SourceError as error:
        findings.problems.append(str(error))
        return []
    return [f"The ledger store {config.ledger_store.url} can be written."]
