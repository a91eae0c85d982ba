"""Run each selected stream's query for yesterday, until the test's operations run out."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import NamedTuple

from source_google_ads.catalog.gaql.query import Query
from source_google_ads.catalog.records.layout import FieldTypes
from source_google_ads.catalog.resources.fitting import optional_fields
from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.catalog.resources.rules import sent_query
from source_google_ads.check.accounts import Sample
from source_google_ads.check.state_size import idle_row_sizes, predict_state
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
from source_google_ads.readers.entities.change_feed import read_feed
from source_google_ads.readers.queries import fanned_out, over_days

_MOST_LOOK_UPS = 5


class _Trial(NamedTuple):
    """What one query found."""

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
    clients = [account for account in sample.readable if not account.is_manager]
    if clients and (entities := [each.query.resource for each in streams if each.kind is Kind.ENTITY]):
        try:
            api.call(CHANGE_FEED, partial(read_feed, clients[0], dict.fromkeys(entities), False, int(now)), clients[0])
        except ApiError as error:
            findings.warnings.append(f"The change feed, which the entity streams follow, could not be read. {error}")
    first, further = _pairs(list(streams), sample, _own_accounts(list(streams), sample, config, api))
    outcomes: list[tuple[tuple[Resource, Account], _Trial | ApiError]] = []
    # Finish every stream in one account, with its retries and fan-outs, before trying further accounts.
    for pairs in (first, further):
        by_stream: defaultdict[Resource, list[Account]] = defaultdict(list)
        for resource, account in pairs[: int(api.budget.left)]:
            by_stream[resource].append(account)
        for each, accounts in by_stream.items():
            calls = {account: partial(_try, each, streams[each], _yesterday(account, now)) for account in accounts}
            found = api.gather(each.name, calls)
            outcomes += [((each, account), found[account.id]) for account in accounts]

    counts: dict[str, list[str]] = {}
    rows_a_day: dict[Resource, list[int]] = {}
    for (resource, account), outcome in outcomes:
        if isinstance(outcome, ApiError):
            _note_failure(resource, outcome, findings, is_first=(resource, account) in first)
            continue
        if outcome.left_out:
            said = f"{resource.name} is read without {some_of(outcome.left_out)}, which Google refuses or lacks."
            findings.warnings.append(f"{said} The column is null.")
        if resource.kind is Kind.REPORT:
            day = day_text(resource.period.start(_yesterday(account, now).first))
            when = day if resource.period == "day" else f"the {resource.period} of {day}"
            counts.setdefault(resource.name, []).append(f"{outcome.rows} rows for {when} in account {account.id}")
            rows_a_day.setdefault(resource, []).append(outcome.rows)
        elif resource.is_custom:
            counts[resource.name] = [f"{outcome.rows} rows in account {account.id}"]
    predict_state(config, rows_a_day, sample.count_in(config), findings)
    return [
        *sample.notes(),
        *(f"{name}: {', '.join(found)}." for name, found in counts.items()),
        *idle_row_sizes(config, rows_a_day, clients[:1], sample.count_in(config), int(now)),
    ]


def _try(resource: Resource, types: FieldTypes, yesterday: Span, client: Client) -> _Trial:
    client.field_selection = FieldSelection(optional_fields(resource, types.splitting_resources), types.missing)
    span = Span(resource.period.start(yesterday.first), yesterday.last)
    query = types.spelled(sent_query(resource, resource.query), resource.query)
    queries = islice(fanned_out(client, query, resource.fan_outs, span if resource.kind is Kind.REPORT else None), 1)
    rows = sum(client.count_rows(_bounded(resource, each, span)) for each in queries)
    for companion in resource.companions:
        client.count_rows(over_days(resource, companion, span))
    return _Trial(rows, sorted(client.field_selection.left_out))


def _bounded(resource: Resource, query: Query, span: Span) -> Query:
    if resource.kind is Kind.REPORT:
        return over_days(resource, query, span)
    query = over_times(resource, query, span) if resource.kind is Kind.LOG else query
    return query if resource.is_custom else query.limited(1)


def _own_accounts(resources: Sequence[Resource], sample: Sample, config: Config, api: Requests) -> dict[str, Account]:
    """Find the accounts that custom queries name, looking the first few up for their time zones."""
    known = {account.id: account for account in sample.known}
    unknown = dict.fromkeys(
        each.customer_id for each in resources if each.customer_id and each.customer_id not in known
    )
    for number, account_id in enumerate(unknown):
        known[account_id] = Account(account_id, login=config.login_customer_id)
        if number < _MOST_LOOK_UPS:
            with suppress(ApiError):  # the trial query gets the same error, and reports it
                known[account_id] = api.call(LOOK_UP, fetch_account, known[account_id])
    return known


def _pairs(
    resources: Sequence[Resource], sample: Sample, own_accounts: Mapping[str, Account]
) -> tuple[list[tuple[Resource, Account]], list[tuple[Resource, Account]]]:
    """List each resource in one account, and then the built-in reports in the other accounts."""
    clients = [account for account in sample.readable if not account.is_manager]

    def first() -> Iterator[tuple[Resource, Account]]:
        for resource in resources:
            if own := resource.customer_id:
                yield resource, own_accounts[own]
            elif accounts := clients or (sample.readable if resource.includes_managers else []):
                yield resource, accounts[0]

    reports = [each for each in resources if each.kind is Kind.REPORT and not each.is_custom]
    return list(first()), [(report, account) for account in clients[1:] for report in reports]


def _yesterday(account: Account, now: float) -> Span:
    day = (Account(account.id) if account.zone_error else account).today(now).toordinal() - 1
    return Span(day, day)


def _note_failure(resource: Resource, error: ApiError, findings: Findings, is_first: bool) -> None:
    is_invalid = error.rule.action in (Action.FAIL, Action.MOVE_START) or error.code == "REQUESTED_METRICS_FOR_MANAGER"
    if resource.is_custom and is_invalid and not (error.is_fatal or error.tells_of_bug):
        findings.problems.append(f"{resource.label}: {error}")
    elif error.is_out_of_budget:  # the test's own limit, which retries may reach
        findings.warnings += [
            f"{resource.label} was not tried, since retries used up the test's operations."
        ] * is_first
    elif error.code == "OUT_OF_TIME":
        findings.warnings += [f"{resource.label} was not tried, since the test ran out of time."] * is_first
    elif error.postpones:
        findings.warnings.append(f"Not every query was tried. {error}")
    else:
        findings.warnings.append(f"{resource.label} could not be read. {error}")
