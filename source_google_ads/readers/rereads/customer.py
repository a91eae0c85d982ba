"""Read `customer`, in which a client that Google will not serve has the row that its manager's list gives."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from source_google_ads.catalog.records.rows import Row, column, json_key
from source_google_ads.google.accounts.account import ENABLED, SUSPENDED, Account
from source_google_ads.google.api.client import Client
from source_google_ads.readers.contract import Delivery, Fetch, Read, StreamContext
from source_google_ads.readers.recordings import Recording
from source_google_ads.readers.rereads.reader import RereadReader, WholeRead
from source_google_ads.state.positions import CustomerCursor
from source_google_ads.state.saved import StreamState

_STATUS = "customer.status"


class CustomerReader(RereadReader):
    """Reads an account's own row, or its history, daily and as soon as its manager lists another status."""

    def __init__(self, context: StreamContext[Any]) -> None:
        super().__init__(context)
        self.state: StreamState[CustomerCursor] = context.state
        # By account: the values that Google has served in this sync. Workers write it.
        self.served: dict[str, dict[str, Any]] = {}

    def note_config(self, account: Account) -> None:
        cursor = self.state.cursor(account.id)
        if account.listed_by and cursor.status != account.status:
            cursor.status, cursor.is_stale = account.status, True

    def reads(self, account: Account, is_due: bool) -> Sequence[Read[Any]]:
        if account.is_inactive:
            is_due = self.context.state.cursor(account.id).is_stale
        return [CustomerRead(self, account, self.whole_read(account))] * is_due

    def search(self, client: Client, shared: Recording | None) -> Iterator[list[Row]]:
        left_out = shared.left_out if shared else client.field_selection.left_out
        for rows in super().search(client, shared):
            fields = (field for field in self.context.query.fields if rows and field not in left_out)
            self.served[client.account_id] = {field: column(rows, field)[0] for field in fields}
            yield rows


class CustomerRead(Read[Any]):
    """A read of one account's row, which remembers it for the day when Google stops serving the account."""

    def __init__(self, reader: CustomerReader, account: Account, read: WholeRead[Any]) -> None:
        self._reader, self._context, self._account, self._read = reader, reader.context, account, read
        self._cursor = reader.state.cursor(account.id)
        self.cost, self.usual_cost = (0, 0) if account.is_inactive else (read.cost, read.usual_cost)

    def start(self) -> Fetch[Any]:
        return self._read.start()

    def from_listing(self) -> list[Any]:
        """Give what `take` takes, from the manager's list and the last row served, if there is anything to send."""
        account, cursor, fields = self._account, self._cursor, self._context.query.fields
        if not account.listed_by or (account.status == ENABLED and cursor.polled_at and not cursor.is_stale):
            return []
        values = {field: value for field, value in (cursor.last_row | account.listed_fields).items() if field in fields}
        rows = self._reader.layout.decoder.decode(msgspec.json.encode([_as_googles_row(values)]))
        return [self._read.item_of([rows], set(fields) - values.keys())]

    def take(self, item: Any) -> Delivery:
        account, cursor = self._account, self._cursor
        if not (served := self._reader.served.pop(account.id, None)):
            return self._read.take(item)._replace(once_sent=partial(setattr, cursor, "is_stale", False))
        if account.listed_by:
            listed = account.listed_fields
            cursor.last_row = {field: value for field, value in served.items() if field not in listed}
        elif (status := served.get(_STATUS) or ENABLED) != cursor.status:
            cursor.status = status
            if status == SUSPENDED:
                self._context.warn(replace(account, status=status).suspension)
        return self._read.take(item)

    def finish(self) -> None:
        if not self._account.is_inactive:
            self._read.finish()


def _as_googles_row(values: dict[str, Any]) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for field, value in values.items():
        *parents, name = map(json_key, field.split("."))
        place = row
        for parent in parents:
            place = place.setdefault(parent, {})
        place[name] = value
    return row
