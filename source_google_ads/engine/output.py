"""How a sync's rows and state reach its host. Airbyte's way is in airbyte/upserting.py."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar

from source_google_ads.engine.connection_state import ConnectionState
from source_google_ads.engine.events import CommitPoint, Event, Replacement
from source_google_ads.readers.contract import Delivery, StreamContext


class Output(ABC):
    """Turns what a stream has read into the events that one kind of host understands."""

    # Whether the host can replace an account's day, so that no row's key has to be remembered to delete it.
    replaces_days: ClassVar[bool]

    def __init__(self, connection: ConnectionState, warn: Callable[[str], None]) -> None:
        self._connection = connection
        self._warn = warn

    def open(self, stream: StreamContext[Any]) -> None:  # noqa: B027
        """Make an incremental stream's state ready, or raise."""

    def sending(self, stream: StreamContext[Any], account_ids: Collection[str]) -> AbstractContextManager[None]:
        """Return a context manager that is active while a stream reads these accounts."""
        return nullcontext()

    @abstractmethod
    def send(self, stream: StreamContext[Any], account_id: str, delivery: Delivery) -> Iterable[Event]:
        """Pass on an account's rows, now or with a later batch."""

    @abstractmethod
    def once_sent(self, stream: StreamContext[Any], callback: Callable[[], None]) -> None:
        """Run `callback` when all the rows given so far are out."""

    @abstractmethod
    def between_reads(self, stream: StreamContext[Any], is_last: bool = False) -> Iterable[Event]:
        """Send any buffered rows that are due. Called at least once a second, and after the stream's last read."""

    def end(self, name: str, failure: Exception | None) -> Iterable[Event]:
        """Finish a stream. By now each account's final status is in its position."""
        return ()

    def warnings(self) -> Iterable[str]:
        """Give the warnings for the end of the sync."""
        return ()


class ReplacingOutput(Output):
    """The output for a host that commits rows and state in one transaction, and asks for the state then."""

    replaces_days = True

    def send(self, stream: StreamContext[Any], account_id: str, delivery: Delivery) -> Iterator[Event]:
        yield Replacement(
            stream=stream.resource.name,
            account_id=account_id,
            days=delivery.replaced,
            chunks=delivery.chunks,
            unread=delivery.unread,
        )
        if delivery.once_sent:
            delivery.once_sent()

    def once_sent(self, stream: StreamContext[Any], callback: Callable[[], None]) -> None:
        callback()
        stream.state.ledgers.confirm()

    def between_reads(self, stream: StreamContext[Any], is_last: bool = False) -> Iterator[Event]:
        yield CommitPoint(stream.resource.name)
