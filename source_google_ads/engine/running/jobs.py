"""What the dispatcher runs, and what comes of it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from source_google_ads.google.accounts.account import Account
from source_google_ads.google.api.client import Client
from source_google_ads.google.api.errors import ApiError
from source_google_ads.google.api.field_selection import FieldSelection
from source_google_ads.readers.contract import Fetch

# Steps that several streams share. The fault policy treats each as a stream of its own.
FIELD_LIST, LOOK_UP, CHANGE_FEED = "the field list", "the look-up of accounts", "change_status"


class Job(NamedTuple):
    """Something to fetch from one account. `start` runs on the main thread, and gives what a worker runs."""

    account: Account
    cost: int
    start: Callable[[], Fetch[Any]]
    made_for: Any = None  # the planned Task that it serves, if any
    field_selection: Callable[[], FieldSelection] = FieldSelection

    @classmethod
    def calling(cls, account: Account, call: Callable[[Client], object]) -> "Job":
        return cls(account, 1, lambda: lambda client: [[call(client)]])


class Arrival(NamedTuple):
    """A batch of the items that a job has fetched."""

    job: Job
    items: Sequence[Any]


class Ended(NamedTuple):
    """The end of a job; with an error, it failed or was skipped."""

    job: Job
    error: ApiError | None
    operations: int = 0
    # None if the job was skipped.
    field_selection: FieldSelection | None = None
