"""What the dispatcher runs, and what comes of it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from source_google_ads.catalog.resources.resource import Kind, Resource
from source_google_ads.google.accounts.account import Account
from source_google_ads.google.api.client import Client
from source_google_ads.google.api.errors import ApiError
from source_google_ads.google.api.field_selection import FieldSelection
from source_google_ads.readers.contract import Fetch

# A step of a sync is a stream, or one of these, which several streams share. The fault policy treats all steps alike.
FIELD_LIST = "the field list"
LOOK_UP = "the look-up of accounts"
CHANGE_FEED = "change_status"


def steps_of(resources: Sequence[Resource]) -> list[str]:
    """Name some streams, and the shared steps that they need."""
    steps = [resource.name for resource in resources]
    if resources:
        steps += [FIELD_LIST, LOOK_UP]
    if any(resource.kind is Kind.ENTITY for resource in resources):
        steps.append(CHANGE_FEED)
    return steps


class Job(NamedTuple):
    """Something to fetch from one account."""

    account: Account
    # The operations that are set aside for it.
    cost: int
    # Runs on the main thread, and gives the function that a worker runs.
    start: Callable[[], Fetch[Any]]
    # What the caller needs in order to use the job's events. In a sync, that is the PlannedRead.
    made_for: Any = None
    field_selection: Callable[[], FieldSelection] = FieldSelection

    @classmethod
    def calling(cls, account: Account, call: Callable[[Client], object]) -> "Job":
        """Make a job of one call, whose result arrives as its only item."""

        def fetch(client: Client) -> list[list[object]]:
            return [[call(client)]]

        return cls(account, cost=1, start=lambda: fetch)


class Arrival(NamedTuple):
    """A batch of the items that a job has fetched."""

    job: Job
    items: Sequence[Any]


class Ended(NamedTuple):
    """The end of a job; with an error, it failed or was skipped."""

    job: Job
    error: ApiError | None
    # The operations that it took, without retries.
    operations: int = 0
    # None if the job was skipped.
    field_selection: FieldSelection | None = None


# None is a tick: nothing has arrived, but the caller gets a chance to report progress and send what it holds.
JobEvent = Arrival | Ended | None
