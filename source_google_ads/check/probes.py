"""Run each chosen query for yesterday, as far as the test's operations go."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial

from source_google_ads.accounts.account import Account, fetch_account
from source_google_ads.api.client import Client
from source_google_ads.api.errors import Action, ApiError
from source_google_ads.check.accounts import Sample
from source_google_ads.check.permit import LimitedApi
from source_google_ads.check.state_size import predict_state
from source_google_ads.config import Config
from source_google_ads.config.form import Findings
from source_google_ads.gaql.query import Query
from source_google_ads.readers.log import over_times
from source_google_ads.readers.report import over_days
from source_google_ads.resources.resource import Kind, Resource
from source_google_ads.timing.days import Span, day_text

_MOST_LOOK_UPS = 5


def probe(
    resources: Sequence[Resource], sample: Sample, config: Config, api: LimitedApi, findings: Findings, now: float
) -> list[str]:
    """Say what each probe found, and note what failed."""
    pairs = list(_pairs(resources, sample, _own_accounts(resources, sample, config, api)))[: api.limit - api.spent]
    outcomes = api.side_by_side(
        (account, partial(Client.count_rows, query=_query(resource, _yesterday(account, now))))
        for resource, account in pairs
    )
    counts: dict[str, list[str]] = {}
    rows_a_day: dict[Resource, list[int]] = {}
    for (resource, account), outcome in zip(pairs, outcomes, strict=True):
        if isinstance(outcome, ApiError):
            _note_failure(resource, outcome, findings)
        elif resource.kind is Kind.REPORT:
            day = day_text(_yesterday(account, now).first)
            counts.setdefault(resource.name, []).append(f"{outcome} rows for {day} in account {account.id}")
            rows_a_day.setdefault(resource, []).append(outcome)
        elif resource.is_custom:
            counts[resource.name] = [f"{outcome} rows in account {account.id}"]
    predict_state(config, rows_a_day, sample.count_in(config), findings)
    return [f"{name}: {', '.join(found)}." for name, found in counts.items()]


def _own_accounts(resources: Sequence[Resource], sample: Sample, config: Config, api: LimitedApi) -> dict[str, Account]:
    """Find the accounts that custom queries name, looking the first few up for their time zones."""
    known = {account.id: account for account in sample.known}
    unknown = dict.fromkeys(
        each.customer_id for each in resources if each.customer_id and each.customer_id not in known
    )
    for number, account_id in enumerate(unknown):
        known[account_id] = Account(account_id, login=config.login_customer_id)
        if number < _MOST_LOOK_UPS:
            with suppress(ApiError):  # the probe will meet it again, and report it
                known[account_id] = fetch_account(api.client(known[account_id]))
    return known


def _pairs(
    resources: Sequence[Resource], sample: Sample, own_accounts: Mapping[str, Account]
) -> Iterator[tuple[Resource, Account]]:
    """List the probes by worth: each resource once, custom queries and reports first, then other accounts' reports."""
    clients = [account for account in sample.readable if not account.is_manager]
    for resource in sorted(resources, key=lambda each: (not each.is_custom, each.kind is not Kind.REPORT)):
        if own := resource.customer_id:
            yield resource, own_accounts[own]
        elif accounts := clients or (sample.readable if resource.includes_managers else []):
            yield resource, accounts[0]
    for account in clients[1:]:
        yield from ((each, account) for each in resources if each.kind is Kind.REPORT and not each.is_custom)


def _yesterday(account: Account, now: float) -> Span:
    day = account.today(now).toordinal() - 1
    return Span(day, day)


def _query(resource: Resource, day: Span) -> Query:
    if resource.kind is Kind.REPORT:
        return over_days(resource.query, day)
    if resource.kind is Kind.AS_WRITTEN:
        return resource.query
    query = over_times(resource, day) if resource.kind is Kind.LOG else resource.query
    return query if resource.is_custom else query.limited(1)


def _note_failure(resource: Resource, error: ApiError, findings: Findings) -> None:
    is_invalid = error.rule.action in (Action.FAIL, Action.MOVE_START) or error.code == "REQUESTED_METRICS_FOR_MANAGER"
    if resource.is_custom and is_invalid and not error.is_fatal:
        findings.problems.append(f"{resource.label}: {error}")
    elif error.postpones:
        if error.code != "BUDGET_SPENT":  # the test's own limit, which retries may reach
            findings.warnings.append(f"Not every query was tried. {error}")
    else:
        findings.warnings.append(f"{resource.label} could not be read. {error}")
