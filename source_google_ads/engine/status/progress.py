"""Tell the user how a long read is going."""

import time
from collections import Counter
from collections.abc import Sequence

from source_google_ads.common.log import Log
from source_google_ads.engine.scheduling.planned_reads import PlannedRead

_EVERY_SECONDS = 30


class Progress:
    """One stream's counts of rows, days and accounts."""

    def __init__(self, stream: str, log: Log) -> None:
        self._log = log
        self.stream = stream
        self.rows_read = 0
        self.rows_sent = 0
        self.rows_deleted = 0
        # The days that the planned reads cover, and those that have been read.
        self.days = 0
        self.days_done = 0
        # By account id.
        self._reads_left: Counter[str] = Counter()
        self._started_at = time.time()
        self._logged_at = self._started_at

    def start(self, reads: Sequence[PlannedRead]) -> None:
        """Start the clock, and count what `reads` have to do."""
        self._reads_left = Counter(planned.account.id for planned in reads)
        self.days = sum(planned.read.days for planned in reads)
        self._started_at = time.time()
        self._logged_at = self._started_at

    def read_done(self, planned: PlannedRead) -> None:
        self._reads_left[planned.account.id] -= 1

    @property
    def accounts(self) -> tuple[int, int]:
        """Count the accounts that are done, and all that are read in this sync."""
        done = list(self._reads_left.values()).count(0)
        return done, len(self._reads_left)

    def log_now_and_then(self) -> None:
        """Log the counts, unless that was done less than `_EVERY_SECONDS` ago."""
        now = time.time()
        if now - self._logged_at < _EVERY_SECONDS:
            return
        self._logged_at = now
        done, accounts = self.accounts
        days = f", {self.days_done:,} of {self.days:,} days" if self.days else ""
        rate = self.rows_read / (now - self._started_at)
        self._log.info(
            f"{self.stream}: {done:,} of {accounts:,} accounts{days} done; "
            f"{self.rows_read:,} rows read, {rate:,.0f} rows a second."
        )
