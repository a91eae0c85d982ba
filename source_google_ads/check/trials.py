"""Run each selected stream's query for yesterday, until the test's operations run out."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from source_google_ads.catalog.gaql.query import Query
from source_google_ads.catalog.records.layout import FieldTypes
from source_google_ads.catalog.resources.fitting import optional_fields
from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.catalog.resources.rules import sent_query
from source_google_ads.check.accounts import Sample
from source_google_ads.check.state_size import idle_row_sizes, warn_of_large_state
from source_google_ads.common.days import Span, day_text
from source_google_ads.common.problems import some_of
from source_google_ads.config import Config
from source_google_ads.config.form import Findings
from source_google_ads.engine.running.jobs import CHANGE_FEED, LOOK_UP
from source_google_ads.engine.running.requests import Requests
from source_google_ads.google.accounts.account import Account, fetch_account
from source_google_ads.google.api.client import Client
from source_google_ads.google.api.errors import Action, ApiError
from source_google_ads.google.api.field_selection import FieldSelection
from source_google_ads.readers.daily.log import over_times
from source_google_ads.readers.entities.change_feed import AccountFeed, read_feed
from source_google_ads.readers.queries import fanned_out, over_days

_MOST_LOOK_UPS = 5


class _Trial(NamedTuple):
    """One stream's query, to be tried in one account."""

    resource: Resource
    account: Account


class _Answer(NamedTuple):
    """What a trial found: the number of rows, and the fields that had to be left out."""

    rows: int
    left_out: list[str]


def try_streams(
    streams: Mapping[Resource, FieldTypes],
    sample: Sample,
    config: Config,
    api: Requests,
    findings: Findings,
    now: float,
) -> list[str]:
    """Return a line for each stream's row counts, and add any failures to `findings`."""
    resources = list(streams)
    clients = [account for account in sample.readable if not account.is_manager]
    if clients:
        _try_change_feed(resources, clients[0], api, findings, int(now))
    # Finish every stream in one account, with its retries and fan-outs, before trying further accounts.
    first_trials = _first_trials(resources, sample, clients, _accounts_by_id(resources, sample, config, api))
    outcomes = _run_trials(first_trials, streams, api, now)
    outcomes += _run_trials(_further_trials(resources, clients), streams, api, now)

    answers = []
    for trial, outcome in outcomes:
        if isinstance(outcome, ApiError):
            _note_failure(trial.resource, outcome, findings, is_first=trial in first_trials)
            continue
        answers.append((trial, outcome))
        if outcome.left_out:
            findings.warnings.append(
                f"{trial.resource.name} is read without {some_of(outcome.left_out)}, which Google refuses or lacks. "
                "The column is null."
            )

    rows_a_day = _rows_of_reports(answers)
    accounts = sample.count_in(config)
    warn_of_large_state(config, rows_a_day, accounts, findings)
    lines = sample.notes() + _row_count_lines(answers, now)
    if clients:
        lines += idle_row_sizes(config, rows_a_day, clients[0], accounts, int(now))
    return lines


def _try_change_feed(
    resources: Sequence[Resource], account: Account, api: Requests, findings: Findings, now: int
) -> None:
    """Read one account's change feed, if any stream follows it, and warn if that fails."""
    entity_types = [resource.query.resource for resource in resources if resource.kind is Kind.ENTITY]
    if not entity_types:
        return

    def fetch(client: Client) -> AccountFeed:
        since = dict.fromkeys(entity_types)  # no type has a position in the feed yet
        return read_feed(account, since, False, now, client)

    try:
        api.call(CHANGE_FEED, fetch, account)
    except ApiError as error:
        findings.warnings.append(f"The change feed, which the entity streams follow, could not be read. {error}")


def _accounts_by_id(resources: Sequence[Resource], sample: Sample, config: Config, api: Requests) -> dict[str, Account]:
    """Give the known accounts and those that custom queries name, looking a few of these up for their time zones."""
    accounts = {account.id: account for account in sample.known}
    look_ups = 0
    for resource in resources:
        account_id = resource.customer_id
        if not account_id or account_id in accounts:
            continue
        accounts[account_id] = Account(account_id, login=config.login_customer_id)
        if look_ups < _MOST_LOOK_UPS:
            look_ups += 1
            with suppress(ApiError):  # the trial query gets the same error, and reports it
                accounts[account_id] = api.call(LOOK_UP, fetch_account, accounts[account_id])
    return accounts


def _first_trials(
    resources: Sequence[Resource], sample: Sample, clients: Sequence[Account], accounts_by_id: Mapping[str, Account]
) -> list[_Trial]:
    """List each stream in one account: that which its query names, or the first client, or else a manager."""
    trials = []
    for resource in resources:
        if resource.customer_id:
            trials.append(_Trial(resource, accounts_by_id[resource.customer_id]))
        elif clients:
            trials.append(_Trial(resource, clients[0]))
        elif resource.includes_managers and sample.readable:
            trials.append(_Trial(resource, sample.readable[0]))
    return trials


def _further_trials(resources: Sequence[Resource], clients: Sequence[Account]) -> list[_Trial]:
    """List the built-in reports in each client but the first."""
    reports = [resource for resource in resources if resource.kind is Kind.REPORT and not resource.is_custom]
    return [_Trial(report, account) for account in clients[1:] for report in reports]


def _run_trials(
    trials: Sequence[_Trial], streams: Mapping[Resource, FieldTypes], api: Requests, now: float
) -> list[tuple[_Trial, _Answer | ApiError]]:
    """Run as many trials as there are operations left, stream by stream, with a stream's accounts side by side."""
    accounts_by_stream: defaultdict[Resource, list[Account]] = defaultdict(list)
    for resource, account in trials[: int(api.budget.left)]:
        accounts_by_stream[resource].append(account)
    outcomes = []
    for resource, accounts in accounts_by_stream.items():
        calls = {
            account: partial(_try_query, resource, streams[resource], _yesterday(account, now)) for account in accounts
        }
        by_account_id = api.gather(resource.name, calls)
        outcomes += [(_Trial(resource, account), by_account_id[account.id]) for account in accounts]
    return outcomes


def _try_query(resource: Resource, types: FieldTypes, yesterday: int, client: Client) -> _Answer:
    """Send a stream's query as a sync would, for yesterday's period, and then its companion queries."""
    client.field_selection = FieldSelection(optional_fields(resource, types.splitting_resources), types.missing)
    span = Span(resource.period.start(yesterday), yesterday)
    query = types.with_bare_values(sent_query(resource, resource.query), resource.query)
    queries = fanned_out(client, query, resource.fan_outs, span if resource.kind is Kind.REPORT else None)
    # Where Google serves one campaign or category at a time, only the first is tried. There may be none.
    first_query = next(iter(queries), None)
    rows = 0 if first_query is None else client.count_rows(_bounded(resource, first_query, span))
    for companion in resource.companions:
        client.count_rows(over_days(resource, companion, span))
    return _Answer(rows, left_out=sorted(client.field_selection.left_out))


def _bounded(resource: Resource, query: Query, span: Span) -> Query:
    """Limit a report or log to `span`, and a built-in stream that is no report to one row."""
    if resource.kind is Kind.REPORT:
        return over_days(resource, query, span)
    if resource.kind is Kind.LOG:
        query = over_times(resource, query, span)
    return query if resource.is_custom else query.limited(1)


def _yesterday(account: Account, now: float) -> int:
    """Give yesterday's date ordinal in the account's time zone, or in the default one if that is unusable."""
    if account.zone_error:
        account = Account(account.id)
    return account.today(now).toordinal() - 1


def _rows_of_reports(answers: Sequence[tuple[_Trial, _Answer]]) -> dict[Resource, list[int]]:
    """Give each report's number of rows in each account that answered."""
    rows: dict[Resource, list[int]] = {}
    for trial, answer in answers:
        if trial.resource.kind is Kind.REPORT:
            rows.setdefault(trial.resource, []).append(answer.rows)
    return rows


def _row_count_lines(answers: Sequence[tuple[_Trial, _Answer]], now: float) -> list[str]:
    """Give a line for each report and custom query, with its number of rows in each account that answered."""
    counts: defaultdict[str, list[str]] = defaultdict(list)
    for (resource, account), answer in answers:
        if resource.kind is Kind.REPORT:
            day = day_text(resource.period.start(_yesterday(account, now)))
            when = day if resource.period == "day" else f"the {resource.period} of {day}"
            counts[resource.name].append(f"{answer.rows} rows for {when} in account {account.id}")
        elif resource.is_custom:
            counts[resource.name].append(f"{answer.rows} rows in account {account.id}")
    return [f"{name}: {', '.join(in_accounts)}." for name, in_accounts in counts.items()]


def _note_failure(resource: Resource, error: ApiError, findings: Findings, is_first: bool) -> None:
    """Fail the test for an invalid custom query, and warn of anything else. `is_first` marks a stream's first trial."""
    is_invalid = error.rule.action in (Action.FAIL, Action.MOVE_START) or error.code == "REQUESTED_METRICS_FOR_MANAGER"
    if resource.is_custom and is_invalid and not (error.is_fatal or error.tells_of_bug):
        findings.problems.append(f"{resource.label}: {error}")
    elif error.is_out_of_budget:  # the test's own limit, which retries may reach
        if is_first:
            findings.warnings.append(f"{resource.label} was not tried, since retries used up the test's operations.")
    elif error.code == "OUT_OF_TIME":
        if is_first:
            findings.warnings.append(f"{resource.label} was not tried, since the test ran out of time.")
    elif error.postpones:
        findings.warnings.append(f"Not every query was tried. {error}")
    else:
        findings.warnings.append(f"{resource.label} could not be read. {error}")
