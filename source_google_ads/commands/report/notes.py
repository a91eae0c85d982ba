"""What a reader of a report's figures should know: first what makes them only a part of the whole, then the rest."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import product

from source_google_ads.catalog.resources import SYNC_STATUS
from source_google_ads.commands.report.bookkeeping import MAX_AGE
from source_google_ads.commands.report.dimensions import DIMENSIONS, HISTORY, Source
from source_google_ads.commands.report.metrics import SUMS
from source_google_ads.commands.report.plan import Plan
from source_google_ads.commands.report.result import Account, Note
from source_google_ads.commands.report.sources import how_to_add
from source_google_ads.commands.status.overdue import is_in_future
from source_google_ads.common.days import Span, day_text, holds, spans_of
from source_google_ads.common.periods import Period
from source_google_ads.common.problems import some_of
from source_google_ads.common.redaction import redacted
from source_google_ads.common.schedule import MINUTE

_REPAIR = "`verify --repair` mends that at once, and sync within a day."


def notes_on(plan: Plan) -> list[Note]:
    return [
        *_accounts_not_listed(plan),
        *_accounts_behind(plan),
        *_missing_days(plan),
        *_doubled_rows(plan),
        *_unread_figures(plan),
        *_former_clients(plan),
        *_old_syncs(plan),
        *_different_months(plan),
        *_unfinished_days(plan),
        *_growing_conversions(plan),
        *_cut_periods(plan),
        *_streams_read_apart(plan),
        *_missing_names(plan),
        *_unknown_zones(plan),
    ]


def _accounts_not_listed(plan: Plan) -> Iterator[Note]:
    if plan.question.account_ids:
        return
    if names := plan.books.never_synced(plan.now):
        advice = f"No sync of {' or '.join(names)} has succeeded. `status` says why."
        yield Note("Some accounts may be missing, since they were never synced.", advice, is_warning=True)
    elif not plan.accounts:
        yield Note("No account's figures have been synced.", "Run sync. `status` says how it went.", is_warning=True)


def _accounts_behind(plan: Plan) -> Iterator[Note]:
    """Name the accounts that are behind in a stream that is read. That says nothing of figures as they once stood."""
    if plan.question.as_of:
        return
    labels = {account.id: _label(account) for account in plan.accounts}
    # A manager is behind if its clients could not be listed.
    labels |= {key: str(account) for key, account in plan.books.accounts.items() if account.is_manager}
    streams = plan.streams_read
    labels_by_cause = defaultdict(list)
    for account_id, label in labels.items():
        progresses = {stream: plan.books.progress_of(stream, account_id) for stream in streams}
        behind = [stream for stream, progress in progresses.items() if progress.status not in (None, "ok")]
        if behind:
            progress = progresses[behind[0]]
            # Google's message, or ours, may name the manager or another account.
            why = "`status` says why." if plan.question.account_ids else redacted(progress.message)
            labels_by_cause[f"The status in {', '.join(behind)} is {progress.status}. {why}".strip()].append(label)
        elif any(is_in_future(progress.read_at or 0, plan.now) for progress in progresses.values()):
            labels_by_cause["The last sync's time is in the future. Check both machines' clocks."].append(label)
    for cause, behind_labels in labels_by_cause.items():
        verb = "is" if len(behind_labels) == 1 else "are"
        text = f"{_listed(behind_labels)} {verb} behind, so the figures may be incomplete or out of date."
        yield Note(text, cause, is_warning=True)


def _missing_days(plan: Plan) -> Iterator[Note]:
    """Name the days that were never synced, once for all the accounts that lack the same for the same reason."""
    labels_by_case = defaultdict(list)
    for account in plan.accounts:
        for is_before in plan.sides:
            already_named = []
            for source in plan.sources:
                spans = plan.lacking(account.id, is_before, source.stream)
                if spans and spans not in already_named:
                    already_named.append(spans)
                    advice = _how_to_get(plan, source, account, spans, is_before)
                    labels_by_case[source.holds, is_before, _days_text(spans), advice].append(_label(account))
    for (part, is_before, days, advice), labels in labels_by_case.items():
        period = ", in the period before" if is_before else ""
        if part:
            noun = part.replace("_", " ")
            text = (
                f"The {noun}s of {_listed(labels)} were not synced in full for {days}{period}, so that spend is in "
                f"the row with no {noun}."
            )
        elif plan.question.as_of:
            text = f"The figures of {_listed(labels)} for {days}{period} were not on record at that time."
        else:
            text = f"The figures of {_listed(labels)} were not synced in full for {days}{period}."
        yield Note(text, advice, is_warning=True)


def _how_to_get(plan: Plan, source: Source, account: Account, spans: Sequence[Span], is_before: bool) -> str:
    stream = source.stream
    progress = plan.books.progress_of(stream, account.id)
    if source is HISTORY and progress.status:
        return (
            f"{stream} has a day from the first sync after that day's end, and nothing from before it was turned on. "
            "Choose a later --as-of, or other days."
        )
    if not plan.books.knows_who_is_synced:
        return f"{stream} has no rows for those days. Sync {SYNC_STATUS} too, which tells a day without traffic apart."
    if plan.books.is_former(account.id):
        return "No config syncs it now. Choose other days, or sync it again."
    if plan.coverage.deleted(stream, account.id, is_before):
        return f"Rows that sync wrote have been deleted from {stream}. {_REPAIR}"
    if account.id not in plan.books.ids_with_status:
        return "No sync of it is on record as finished. Run sync, without --account or --stream."
    if not progress.status:
        return how_to_add([stream])
    if progress.status != "ok":
        return "A later sync may bring them, once it is no longer behind."

    advice = []
    if not progress.days or spans[0].first < progress.days[0].first:
        first = day_text(spans[0].first)
        advice.append(f"To get older days of {stream}, of which Google keeps 37 months, set start_date to {first}.")
    if progress.days and progress.read_at:
        day_before_poll = plan.scope.calendar(account.id).day_of(progress.read_at).toordinal() - 1
        if spans[-1].last > progress.days[-1].last and not holds(progress.days, day_before_poll):
            advice.append("If the config has an end_date, move it.")
    return " ".join([*advice, "Run sync --now, and see `status` if days are still missing."])


def _doubled_rows(plan: Plan) -> Iterator[Note]:
    for source in plan.sources:
        labels = []
        days: set[int] = set()
        for account in plan.accounts:
            stored = [plan.coverage.stored_of(source.stream, account.id, is_before) for is_before in plan.sides]
            if doubled_days := [day for period in stored for day in period.doubled_days]:
                labels.append(_label(account))
                days.update(doubled_days)
        if labels:
            is_from_airbyte = plan.tables.may_hold_old_revisions(source.stream)
            remedy = "In Airbyte, choose Append + Deduped, and refresh the stream." if is_from_airbyte else _REPAIR
            text = f"Some figures of {_listed(labels)} for {_days_text(spans_of(days))} are counted more than once."
            yield Note(text, f"{source.stream} has several rows with one id. {remedy}", is_warning=True)


def _unread_figures(plan: Plan) -> Iterator[Note]:
    """Name a figure that Google refuses, whose nulls would pass for zeros."""
    for figure in SUMS:
        labels = []
        for account, source, is_before in product(plan.accounts, plan.sources, plan.sides):
            unread = plan.books.progress_of(source.stream, account.id).unread_columns
            with_nulls = plan.coverage.stored_of(source.stream, account.id, is_before).columns_with_nulls
            if figure.stored in unread & with_nulls:
                labels.append(_label(account))
        if labels:
            accounts = _listed(list(dict.fromkeys(labels)))
            text = (
                f"Google did not give the {figure.column.label.lower()} of {accounts} for some days, which count as 0."
            )
            yield Note(text, f"The warnings of sync say why {figure.stored} is not read.", is_warning=True)


def _former_clients(plan: Plan) -> Iterator[Note]:
    for account in plan.accounts:
        if left_on := plan.left_on(account.id):
            yield Note(
                f"{_label(account)} is no longer synced, so its figures from {day_text(left_on)} on are missing."
            )


def _old_syncs(plan: Plan) -> Iterator[Note]:
    """Name the accounts whose syncs have stopped. If that has cost the period days, a warning has said so."""
    if plan.question.as_of:
        return
    labels_by_day = defaultdict(list)
    for account in plan.accounts:
        if account.is_behind and account.synced_at and account.synced_at.timestamp() < plan.now - MAX_AGE:
            labels_by_day[plan.scope.calendar(account.id).day_of(account.synced_at.timestamp())].append(_label(account))
    for day, labels in sorted(labels_by_day.items()):
        yield Note(f"The figures of {_listed(labels)} were last synced on {day}.", "`status` says why.")


def _different_months(plan: Plan) -> Iterator[Note]:
    """Around the turn of a month, last-month and this-month are not the same month in every time zone."""
    if not plan.question.period.is_month or not plan.accounts:
        return
    months = {account.id: plan.scope.calendar(account.id).asked.first for account in plan.accounts}
    earlier, later = min(months.values()), max(months.values())
    if earlier != later:
        labels = [_label(account) for account in plan.accounts if months[account.id] == earlier]
        yield Note(
            f"The figures of {_listed(labels)} are for {earlier:%Y-%m} and the rest for {later:%Y-%m}, since the month "
            "has not yet turned in every time zone.",
            f"For the same month in all, use --period {later:%Y-%m}.",
        )


def _unfinished_days(plan: Plan) -> Iterator[Note]:
    calendars = [plan.scope.calendar(account.id) for account in plan.accounts]
    if plan.question.as_of:
        if any((calendar.cutoff or 0) > plan.now + MINUTE for calendar in calendars):
            yield Note(f"{plan.question.as_of.when} is not over yet, so a later sync can still change these figures.")
    elif any(calendar.period.last >= calendar.today for calendar in calendars):
        yield Note("The period includes today, whose figures are those of the last sync.")

    lengths = {
        ((calendar.period.last - calendar.period.first).days, (calendar.before.last - calendar.before.first).days)
        for calendar in calendars
        if calendar.period != calendar.asked
    }
    if plan.question.compare and any(length < length_before for length, length_before in lengths):
        yield Note("The month is not over, and is compared with the whole month before.")


def _growing_conversions(plan: Plan) -> Iterator[Note]:
    first_days = []
    for account in plan.accounts:
        calendar = plan.scope.calendar(account.id)
        progress = plan.books.progress_of(plan.main_stream, account.id)
        read_on = min(calendar.day_of(progress.read_at or plan.now), calendar.as_of_day or date.max)
        first_growing = read_on - timedelta(progress.window_days)
        if calendar.period.last >= first_growing and not plan.books.is_former(account.id):
            first_days.append(max(first_growing, calendar.period.first))
    if first_days:
        yield Note(
            f"Conversions from {min(first_days)} on may still grow, since Google counts each on the day of its click."
        )


def _cut_periods(plan: Plan) -> Iterator[Note]:
    for period in (Period.WEEK, Period.MONTH):
        if period not in plan.by:
            continue
        cut_starts = set()
        for account in plan.accounts:
            first, last = (day.toordinal() for day in account.period)
            if period.start(first) != first:
                cut_starts.add(period.start(first))
            if period.end(last) != last:
                cut_starts.add(period.start(last))
        if cut_starts:
            starts = " and ".join(day_text(start) for start in sorted(cut_starts))
            yield Note(f"The period cuts the {period} of {starts}: only the days within the period count.")


def _streams_read_apart(plan: Plan) -> Iterator[Note]:
    """Say so if the levels were read by different syncs, so that a remainder also holds what changed in between."""
    for account in plan.accounts:
        times = [plan.books.progress_of(source.stream, account.id).read_at for source in plan.sources]
        if len(set(filter(None, times))) > 1:
            noun = plan.sources[-1].holds.replace("_", " ")
            yield Note(
                f"The {noun}s were synced at another time than the totals. What Google changed in between is in the "
                f"row with no {noun}, which can then be below zero.",
                "`sync --now` reads both at once.",
            )
            return


def _missing_names(plan: Plan) -> Iterator[Note]:
    for lookup in plan.query().name_lookups:
        is_of_accounts = lookup.key == DIMENSIONS["account"].key.name
        if not is_of_accounts and not plan.tables.has(lookup.stream, lookup.id, lookup.column):
            noun = lookup.stream.replace("_", " ")
            yield Note(f"Each {noun} goes by its id, since the names are not synced.", how_to_add([lookup.stream]))


def _unknown_zones(plan: Plan) -> Iterator[Note]:
    if plan.question.period.first and not plan.question.as_of:
        return
    labels = [
        _label(account) for account in plan.accounts if account.id not in plan.scope.calendars and account.synced_at
    ]
    if labels or (plan.accounts and not plan.scope.calendars):
        accounts = _listed(labels) if labels else "the accounts"
        text = (
            f"The time zone of {accounts} is not known, so the period counts from today in {plan.scope.usual.zone.key}."
        )
        yield Note(text, how_to_add(["customer"]))


def _label(account: Account) -> str:
    """Name an account, with its id, since two may have one name."""
    return account.name if account.name == str(account.id) else f"{account.name} ({account.id})"


def _listed(labels: Sequence[str]) -> str:
    return labels[0] if len(labels) == 1 else f"{', '.join(labels[:-1])} and {labels[-1]}"


def _days_text(spans: Sequence[Span]) -> str:
    texts = []
    for span in spans:
        texts.append(day_text(span.first) if span.days == 1 else f"{day_text(span.first)} to {day_text(span.last)}")
    return some_of(texts)
