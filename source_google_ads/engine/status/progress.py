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
        self.rows_read = self.rows_sent = self.rows_deleted = self.days_done = 0
        self.start([])

    def start(self, tasks: Sequence[PlannedRead]) -> None:
        self._tasks_left = Counter(task.account.id for task in tasks)
        self.days = sum(task.read.days for task in tasks)
        self._started = self._logged = time.time()

    def task_done(self, task: PlannedRead) -> None:
        self._tasks_left[task.account.id] -= 1

    @property
    def accounts(self) -> tuple[int, int]:
        """Count the accounts that are done, and all that are read in this sync."""
        return sum(not left for left in self._tasks_left.values()), len(self._tasks_left)

    def log_now_and_then(self) -> None:
        now = time.time()
        if now - self._logged < _EVERY_SECONDS:
            return
        self._logged = now
        done, accounts = self.accounts
        days = f", {self.days_done:,} of {self.days:,} days" if self.days else ""
        rate = self.rows_read / (now - self._started)
        self._log.info(
            f"{self.stream}: {done:,} of {accounts:,} accounts{days} done; "
            f"{self.rows_read:,} rows read, {rate:,.0f} rows a second."
        )
