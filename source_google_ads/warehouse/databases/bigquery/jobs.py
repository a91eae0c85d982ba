"""Run BigQuery's jobs under ids of our choosing, so that a lost reply never runs one twice."""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import IO, Any

from google.api_core.exceptions import Conflict, NotFound
from google.api_core.retry import exponential_sleep_generator
from google.cloud.bigquery import Client, LoadJob, LoadJobConfig, QueryJob, Table
from google.cloud.bigquery import client as client_module

from source_google_ads.warehouse.address import Address
from source_google_ads.warehouse.databases.bigquery.errors import (
    DRIVER_ERRORS,
    TIMEOUT_SECONDS,
    Failure,
    explained,
    is_transient,
    patiently,
)
from source_google_ads.warehouse.databases.interface import Row, WarehouseLost

# Another shard's commit may take minutes, and ours conflicts with it until then.
_RERUN_SECONDS = 600
_CANCEL_SECONDS = 60
_PAGE_ROWS = 20_000
# The client's own retries are off where ours have to see each failure.
_NO_RETRY: Any = None
# The client holds this much of an upload in memory. It has no option for that, and its own choice is 100 MB.
client_module._DEFAULT_CHUNKSIZE = 8 * 2**20

Job = QueryJob | LoadJob
Submit = Callable[[str], Job]


class Jobs:
    """Runs BigQuery jobs one at a time, and totals the bytes billed."""

    def __init__(self, address: Address, client: Client, location: Callable[[], str | None]) -> None:
        self.bytes_billed = 0
        self._address, self._client, self._location = address, client, location
        self._unfinished: str | None = None
        self._last_created: datetime | None = None

    def recent_time(self) -> datetime:
        """Give the time at which the last job was created, by BigQuery's clock."""
        if not self._last_created:
            self.query("select 1")
        assert self._last_created
        return self._last_created

    def query(self, sql: str) -> Iterator[Row]:
        """Run idempotent SQL at once, and fetch its rows lazily."""
        job = self._run_with_retries(self._submitting(sql))
        assert isinstance(job, QueryJob)
        return self._rows(job)

    def load(self, file: IO[bytes], table: Table) -> None:
        """Append a file of JSON lines. A load that fails adds nothing, so it too is safe to repeat."""
        settings = LoadJobConfig(
            source_format="NEWLINE_DELIMITED_JSON",
            schema=table.schema,
            create_disposition="CREATE_NEVER",
            write_disposition="WRITE_APPEND",
        )
        size = file.seek(0, 2)
        self._run_with_retries(
            lambda name: self._client.load_table_from_file(
                file,
                table,
                rewind=True,
                size=size,
                num_retries=0,
                job_id=name,
                location=self._location(),
                job_config=settings,
                timeout=TIMEOUT_SECONDS,
            )
        )

    def attempt(self, sql: str) -> Failure | None:
        """Run SQL as one job, and say why it failed, if it did."""
        return _failure_of(self._run_to_end(self._submitting(sql)))

    def _submitting(self, sql: str) -> Submit:
        return lambda name: self._client.query(
            sql, job_id=name, location=self._location(), retry=_NO_RETRY, job_retry=None, timeout=TIMEOUT_SECONDS
        )

    def _rows(self, job: QueryJob) -> Iterator[Row]:
        with explained(self._address):
            for row in job.result(_PAGE_ROWS, retry=patiently(), timeout=TIMEOUT_SECONDS, job_retry=None):
                yield row[:]

    def _run_with_retries(self, submit: Submit) -> Job:
        for _ in attempts():
            job = self._run_to_end(submit)
            if not (failure := _failure_of(job)):
                return job
            if not failure.is_transient:
                break
        assert failure
        raise failure.as_error(self._address)

    def _run_to_end(self, submit: Submit) -> Job:
        """Run one job until it succeeds or fails. Any error but WarehouseLost means that it never started."""
        self._end_unfinished()
        name = self._unfinished = f"google_ads_{secrets.token_hex(16)}"
        may_exist = False

        def submitted() -> Job:
            nonlocal may_exist
            try:
                return submit(name)
            except Conflict:  # an earlier try arrived
                may_exist = True
                return self._look_up(name)
            except DRIVER_ERRORS as error:
                may_exist |= Failure.of(error).leaves_doubt
                raise

        try:
            job: Job = patiently()(submitted)()
            may_exist, pauses = True, _pauses()
            while job.state != "DONE":
                time.sleep(next(pauses))
                job = self._look_up(name)
        except DRIVER_ERRORS as error:
            self._unfinished = name if may_exist else None
            raise Failure.of(error).as_error(self._address, is_lost=may_exist) from None
        self._note_end(job)
        return job

    def _look_up(self, name: str) -> Job:
        # BigQuery may not find a job for a moment after it has taken it.
        retry = patiently().with_predicate(lambda error: isinstance(error, NotFound) or is_transient(error))
        job = self._client.get_job(name, location=self._location(), retry=retry, timeout=TIMEOUT_SECONDS)
        assert isinstance(job, Job)
        return job

    def _end_unfinished(self) -> None:
        """Cancel a job that Ctrl-C or an outage left running, so that it cannot finish after the lease is released."""
        if not (name := self._unfinished):
            return
        deadline, pauses = time.monotonic() + _CANCEL_SECONDS, _pauses()
        # A job that is not found never arrived. If a commit arrives later, its lease check protects the tables.
        with explained(self._address), suppress(NotFound):
            retry = patiently().with_timeout(_CANCEL_SECONDS)
            self._client.cancel_job(name, location=self._location(), retry=retry, timeout=TIMEOUT_SECONDS)
            while (job := self._look_up(name)).state != "DONE":
                if time.monotonic() > deadline:
                    raise WarehouseLost(f"The job {name} still runs in {self._address}, though it was cancelled.")
                time.sleep(next(pauses))
            self._note_end(job)
        self._unfinished = None

    def _note_end(self, job: Job) -> None:
        self._unfinished, self._last_created = None, job.created or self._last_created
        if isinstance(job, QueryJob):
            self.bytes_billed += job.total_bytes_billed or 0


def attempts() -> Iterator[None]:
    """Yield at once, and then after longer and longer waits, for as long as a failed job is worth another run."""
    yield
    deadline, waits = time.monotonic() + _RERUN_SECONDS, exponential_sleep_generator(1, 30)
    while time.monotonic() < deadline:
        time.sleep(next(waits))
        yield


def _pauses() -> Iterator[float]:
    pause = 0.1
    while True:
        yield pause
        pause = min(pause * 1.5, 3)


def _failure_of(job: Job) -> Failure | None:
    return Failure.of_job(job.error_result) if job.error_result else None
