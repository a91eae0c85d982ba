"""The result of a sync: what `--json` prints, `sync_runs` keeps and Python gets."""

from typing import Literal, NotRequired, TypedDict


class Behind(TypedDict):
    """An account that is not up to date in some streams, and why."""

    customer_id: int
    name: str
    streams: list[str]
    message: str


class SyncResult(TypedDict):
    """How one run went. It holds only JSON's types, and no secret."""

    status: Literal["ok", "behind", "failed"]
    started_at: str  # ISO 8601, in UTC
    seconds: float
    accounts: int
    operations: int
    rows: dict[str, int]  # the rows written, by stream
    deleted: dict[str, int]  # the rows that Google has dropped, for each stream that had any
    behind: list[Behind]
    warnings: list[str]
    error: str | None
    # Only if the run failed because another holds the warehouse.
    busy: NotRequired[bool]
