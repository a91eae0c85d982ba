"""Work out which accounts, streams and days answer a question."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from source_google_ads.commands.report.bookkeeping import BOOKKEEPING_TABLES, MAX_AGE, Bookkeeping
from source_google_ads.commands.report.coverage import Coverage
from source_google_ads.commands.report.dimensions import DIMENSIONS, HISTORY, SOURCES, Source
from source_google_ads.commands.report.query import Query
from source_google_ads.commands.report.question import Question
from source_google_ads.commands.report.result import Account
from source_google_ads.commands.report.scope import Scope
from source_google_ads.commands.report.sources import candidates_for, choose_sources
from source_google_ads.commands.report.tables import Tables
from source_google_ads.commands.status.overdue import is_in_future
from source_google_ads.common.days import Span, before
from source_google_ads.common.problems import ConfigError
from source_google_ads.warehouse.databases.interface import Database
from source_google_ads.warehouse.warehouse import nothing_synced


class Plan:
    """A question, fitted to what one warehouse holds."""

    def __init__(self, database: Database, question: Question, now: float) -> None:
        self.question = question
        self.now = now
        # Whether each period is the one before.
        self.sides = (False, True) if question.compare else (False,)
        self.by = question.by or ("account",)
        streams = [source.stream for level in candidates_for(self.by, bool(question.as_of)) for source in level]
        self.tables = Tables(database, question.account_ids)
        self.tables.describe([*BOOKKEEPING_TABLES, "campaign", *streams])
        if not any(self.tables.has(name) for name in (*BOOKKEEPING_TABLES, *(source.stream for source in SOURCES))):
            raise nothing_synced(database.address)
        self.books = Bookkeeping(self.tables, [*streams, HISTORY.stream])
        self.scope = Scope.of(question, self.books.accounts, now)
        self.coverage = Coverage(self.tables, self.scope, self.books)

        self._refuse_managers()
        self.sources = self._choose_sources(self.by)
        self.account_ids = self._accounts_covered()
        self._refuse_unknown_accounts()
        if not question.by and len(self.account_ids) == 1:
            with suppress(ConfigError):  # no stream has its campaigns
                self.sources = self._choose_sources(("campaign",))
                self.by = ("campaign",)
        self.accounts = [self._account(account_id) for account_id in self.account_ids]
        self.accounts.sort(key=lambda account: (account.name.casefold(), account.id))

    @property
    def main_stream(self) -> str:
        """Name the stream that has all of the accounts' spend."""
        return self.sources[0].stream

    def lacking(self, account_id: int, is_before: bool, stream: str | None = None) -> list[Span]:
        """List the days that are missing from an account's spend, or from another stream."""
        spans = self.coverage.lacking(stream or self.main_stream, account_id, is_before)
        left_on = self.left_on(account_id)
        return before(spans, left_on) if left_on else spans

    def left_on(self, account_id: int) -> int | None:
        """Give the day from which a former client has no figures, if that is before the period's end.

        Nobody misses those days, unless they ask for that very account.
        """
        if self.question.account_ids or not self.books.is_former(account_id):
            return None
        first_missing = None
        for is_before in self.sides:
            wanted = self.coverage.wanted(account_id, is_before)
            spans = self.coverage.lacking(self.main_stream, account_id, is_before)
            if not spans or spans[-1].last < wanted.last:
                break
            first_missing = spans[-1].first
            if first_missing > wanted.first:
                break
        return first_missing

    def query(self) -> Query:
        return self._query(self.by, self.sources, has_before=bool(self.question.compare))

    def query_of_totals(self, by: Sequence[str], has_before: bool) -> Query:
        """Build the query for each currency's figures, whole or by day."""
        return self._query(by, self.sources[:1], has_before)

    def _query(self, by: Sequence[str], sources: Sequence[Source], has_before: bool) -> Query:
        unknown_before = {}
        currencies_known_before = set()
        for account in self.accounts:
            if has_before and self.lacking(account.id, True) == [self.coverage.wanted(account.id, True)]:
                unknown_before[account.id] = account.currency
            else:
                currencies_known_before.add(account.currency)
        scope = replace(
            self.scope,
            names_to_fill={
                account.id: account.name for account in self.accounts if account.id not in self.books.named_ids
            },
            currencies_to_fill={
                account.id: account.currency for account in self.accounts if None in self.currencies_in_rows(account.id)
            },
        )
        return Query(
            tables=self.tables,
            scope=scope,
            by=by,
            sources=sources,
            has_before=has_before,
            unknown_before=unknown_before,
            currencies_known_before=currencies_known_before,
        )

    def _choose_sources(self, by: Sequence[str]) -> list[Source]:
        account_ids = self.question.account_ids or self.books.ids_being_synced

        def days_lacking(stream: str) -> int:
            return sum(
                span.days
                for account_id in account_ids
                for is_before in self.sides
                for span in self.coverage.unrecorded(stream, account_id, is_before)
            )

        return choose_sources(by, bool(self.question.as_of), self.tables.has, days_lacking)

    def _accounts_covered(self) -> list[int]:
        """List the accounts that were named, or else those that are synced and any other with rows in the periods."""
        if self.question.account_ids:
            return list(self.question.account_ids)
        ids = set(self.books.ids_being_synced)
        for is_before in self.sides:
            ids.update(self.coverage.stored(self.main_stream, is_before))
        managers = {account_id for account_id, account in self.books.accounts.items() if account.is_manager}
        if not self.books.knows_who_is_synced:
            ids.update(self.books.accounts)
        return sorted(ids - managers)

    def _refuse_managers(self) -> None:
        for account_id in self.question.account_ids:
            account = self.books.accounts.get(account_id)
            if account and account.is_manager:
                raise ConfigError(
                    f"--account: {account_id} is a manager, which has no spend of its own. Name its clients, or leave "
                    "--account out for all."
                )

    def _refuse_unknown_accounts(self) -> None:
        for account_id in self.question.account_ids:
            is_recorded = any(account_id in by_account for by_account in self.books.progress.values())
            if not (is_recorded or account_id in self.books.accounts or self.currencies_in_rows(account_id)):
                raise ConfigError(
                    f"--account: the warehouse has nothing of account {account_id}. Check the id: `status` lists the "
                    "accounts that are synced."
                )

    def currencies_in_rows(self, account_id: int) -> set[str | None]:
        """List the currencies in an account's rows, with None if one has none."""
        currencies: set[str | None] = set()
        for is_before in self.sides:
            currencies |= self.coverage.stored_of(self.main_stream, account_id, is_before).currencies
        return currencies

    def _account(self, account_id: int) -> Account:
        known = self.books.accounts.get(account_id)
        calendar = self.scope.calendar(account_id)
        currencies = sorted(filter(None, self.currencies_in_rows(account_id)))
        if known and known.currency:
            currencies.append(known.currency)
        progresses = [self.books.progress_of(source.stream, account_id) for source in self.sources]
        read_at = min(progress.read_at or 0 for progress in progresses)
        is_current = self.now - MAX_AGE <= read_at and not is_in_future(read_at, self.now)
        is_stale = bool(read_at) and not is_current and not self.books.is_former(account_id)
        return Account(
            id=account_id,
            name=(known and known.name) or str(account_id),
            # Money of an unknown currency must not be added to another account's.
            currency=currencies[0] if currencies else f"unknown ({account_id})",
            time_zone=calendar.zone.key,
            period=calendar.period,
            period_before=calendar.before,
            synced_at=datetime.fromtimestamp(read_at, UTC) if read_at else None,
            is_behind=is_stale or any(progress.status not in (None, "ok") for progress in progresses),
        )

    @property
    def streams_read(self) -> list[str]:
        """List the streams that the rows come from, with those of their names."""
        lookups = [DIMENSIONS[name].lookup for name in self.by] + list(self.query().name_lookups)
        streams = [source.stream for source in self.sources] + [lookup.stream for lookup in lookups if lookup]
        return list(dict.fromkeys(streams))
