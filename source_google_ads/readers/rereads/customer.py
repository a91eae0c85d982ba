"""Read `customer`, in which a client that Google will not serve has the row that its manager's list gives."""

from collections.abc import Iterator, Sequence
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
        # By account: the values that Google has served in this sync, by field. Workers write it.
        self.served: dict[str, dict[str, Any]] = {}

    def note_config(self, account: Account) -> None:
        """Have the row read again if the account's manager lists another status than was last seen."""
        cursor = self.state.cursor(account.id)
        if account.listed_by and cursor.status != account.status:
            cursor.status = account.status
            cursor.is_stale = True

    def reads(self, account: Account, is_due: bool) -> Sequence[Read[Any]]:
        if account.is_inactive:  # it is never polled, and its row is sent only when it has changed
            is_due = self.context.state.cursor(account.id).is_stale
        if not is_due:
            return []
        return [CustomerRead(self, account, self.whole_read(account))]

    def search(self, client: Client, recording: Recording | None) -> Iterator[list[Row]]:
        """Yield the account's one row, and keep its values in `served`."""
        left_out = recording.left_out if recording else client.field_selection.left_out
        for rows in super().search(client, recording):
            values = {}
            if rows:
                values = {field: column(rows, field)[0] for field in self.context.query.fields if field not in left_out}
            self.served[client.account_id] = values
            yield rows


class CustomerRead(Read[Any]):
    """A read of one account's row, which remembers it for the day when Google stops serving the account."""

    def __init__(self, reader: CustomerReader, account: Account, read: WholeRead[Any]) -> None:
        self._reader = reader
        self._context = reader.context
        self._account = account
        self._read = read
        self._cursor = reader.state.cursor(account.id)
        # Google is not asked about an inactive account.
        self.cost = 0 if account.is_inactive else read.cost
        self.usual_cost = 0 if account.is_inactive else read.usual_cost

    def start(self) -> Fetch[Any]:
        return self._read.start()

    def from_listing(self) -> list[Any]:
        """Give the items for `take` without asking Google: from the manager's list, and the last row served.

        There are none if no manager lists the account, or if it is enabled and its row has been sent.
        """
        cursor = self._cursor
        is_sent = self._account.status == ENABLED and cursor.polled_at and not cursor.is_stale
        if is_sent or not self._account.listed_by:
            return []
        fields = self._context.query.fields
        known_values = cursor.last_row | self._account.listed_fields
        values = {field: value for field, value in known_values.items() if field in fields}
        rows = self._reader.layout.decoder.decode(msgspec.json.encode([_as_googles_row(values)]))
        return [self._read.item_of([rows], left_out=set(fields) - values.keys())]

    def take(self, item: Any) -> Delivery:
        served = self._reader.served.pop(self._account.id, None)
        if not served:  # the item is not a row of Google's, but what `from_listing` made
            return self._read.take(item)._replace(once_sent=self._note_sent)
        if self._account.listed_by:
            listed = self._account.listed_fields
            self._cursor.last_row = {field: value for field, value in served.items() if field not in listed}
        else:
            self._note_status(served.get(_STATUS) or ENABLED)
        return self._read.take(item)

    def finish(self) -> None:
        if not self._account.is_inactive:
            self._read.finish()

    def _note_sent(self) -> None:
        self._cursor.is_stale = False

    def _note_status(self, status: str) -> None:
        """Save the status of an account that no manager lists, and warn when it becomes suspended."""
        if status == self._cursor.status:
            return
        self._cursor.status = status
        if status == SUSPENDED:
            self._context.warn(replace(self._account, status=status).suspension)


def _as_googles_row(values: dict[str, Any]) -> dict[str, Any]:
    """Nest values by their fields' names, as Google's JSON does.

    >>> _as_googles_row({"customer.time_zone": "UTC"})
    {'customer': {'timeZone': 'UTC'}}
    """
    row: dict[str, Any] = {}
    for field, value in values.items():
        *outer_keys, key = [json_key(part) for part in field.split(".")]
        nested = row
        for outer_key in outer_keys:
            nested = nested.setdefault(outer_key, {})
        nested[key] = value
    return row
