"""Run BigQuery's jobs under ids of our choosing, so that a lost reply never runs one twice."""

import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import IO, Any

from google.api_core.exceptions import Conflict, NotFound
from google.api_core.retry import exponential_sleep_generator
from google.cloud.bigquery import Client, LoadJob, LoadJobConfig, QueryJob, Table

from source_google_ads.warehouse.address import Address
from source_google_ads.warehouse.databases.bigquery.errors import (
    DRIVER_ERRORS,
    TIMEOUT_SECONDS,
    Failure,
    is_transient,
    retry_policy,
    translating_errors,
)
from source_google_ads.warehouse.databases.interface import Row, WarehouseLost
from source_google_ads.warehouse.databases.leases import on_interruption

# Another shard's commit may take minutes, and ours conflicts with it until then.
_RERUN_SECONDS = 600
_CANCEL_SECONDS = 60
# How long an interrupted run waits for its job to be cancelled, and then for its last one to end.
_HASTY_CANCEL_SECONDS = 0.8
_LAST_JOB_SECONDS = 3
_PAGE_ROWS = 20_000
# The client's own retries are off where ours have to see each failure.
_NO_RETRY: Any = None

Job = QueryJob | LoadJob
# Starts a job under the id that it is given.
Submit = Callable[[str], Job]


class Jobs:
    """Runs BigQuery jobs one at a time, and totals the bytes billed."""

    def __init__(self, address: Address, client: Client, location: Callable[[], str | None]) -> None:
        self.bytes_billed = 0
        self._address = address
        self._client = client
        self._location = location
        # The id of a job that may still be running.
        self._unfinished_id: str | None = None
        self._last_created: datetime | None = None

    def recent_time(self) -> datetime:
        """Give the time at which the last job was created, by BigQuery's clock."""
        if not self._last_created:
            self.query("select 1")
        assert self._last_created
        return self._last_created

    def query(self, sql: str) -> Iterator[Row]:
        """Run idempotent SQL at once, and fetch its rows lazily."""
        job = self._run_with_retries(self._query_submitter(sql))
        assert isinstance(job, QueryJob)
        return self._rows(job)

    def load(self, file: IO[bytes], table: Table) -> int | None:
        """Append a file of JSON lines, and give the rows loaded. A failed load adds none, so it can be repeated."""
        job_config = LoadJobConfig(
            source_format="NEWLINE_DELIMITED_JSON",
            schema=table.schema,
            create_disposition="CREATE_NEVER",
            write_disposition="WRITE_APPEND",
        )
        size = file.seek(0, os.SEEK_END)
        job = self._run_with_retries(
            lambda job_id: self._client.load_table_from_file(
                file,
                table,
                rewind=True,
                size=size,
                num_retries=0,
                job_id=job_id,
                location=self._location(),
                job_config=job_config,
                timeout=TIMEOUT_SECONDS,
            )
        )
        assert isinstance(job, LoadJob)
        loaded_rows: int | None = job.output_rows
        return loaded_rows

    def run_once(self, sql: str) -> Failure | None:
        """Run SQL as one job, and say why it failed, if it did."""
        return _failure_of(self._run_to_end(self._query_submitter(sql)))

    def run_last(self, sql: str) -> None:
        """Run an interrupted run's last job, and wait for it only briefly, since a job goes on without its client."""
        deadline = time.monotonic() + _LAST_JOB_SECONDS
        submit = self._query_submitter(sql, _LAST_JOB_SECONDS)
        while True:
            job_id = _new_job_id()
            retry = retry_policy().with_delay(initial=0.1).with_timeout(_seconds_until(deadline))
            # A conflict shows that an earlier try arrived.
            job = None
            with translating_errors(self._address), suppress(Conflict):
                job = retry(submit)(job_id)
            if not job or job.state != "DONE":
                job = self._briefly_watched(job_id, deadline)
            if not job:
                return
            self._note_end(job)
            failure = _failure_of(job)
            if not failure:
                return
            if not failure.is_transient or failure.leaves_doubt or time.monotonic() > deadline:
                raise failure.as_error(self._address, is_lost=failure.leaves_doubt)
            time.sleep(0.1)

    def _query_submitter(self, sql: str, timeout: float = TIMEOUT_SECONDS) -> Submit:
        return lambda job_id: self._client.query(
            sql, job_id=job_id, location=self._location(), retry=_NO_RETRY, job_retry=None, timeout=timeout
        )

    def _rows(self, job: QueryJob) -> Iterator[Row]:
        with translating_errors(self._address):
            for row in job.result(page_size=_PAGE_ROWS, retry=retry_policy(), timeout=TIMEOUT_SECONDS, job_retry=None):
                yield row[:]  # as a plain tuple

    def _run_with_retries(self, submit: Submit) -> Job:
        """Run a job that is safe to repeat, and run it again after each transient failure."""
        for _ in tries():
            job = self._run_to_end(submit)
            failure = _failure_of(job)
            if not failure:
                return job
            if not failure.is_transient:
                break
        assert failure
        raise failure.as_error(self._address)

    def _run_to_end(self, submit: Submit) -> Job:
        """Run one job until it succeeds or fails. Any error but WarehouseLost means that it never started."""
        self._cancel_unfinished()
        job_id = _new_job_id()
        self._unfinished_id = job_id
        may_exist = False

        def submit_or_find() -> Job:
            nonlocal may_exist
            try:
                return submit(job_id)
            except Conflict:  # an earlier try arrived
                may_exist = True
                return self._look_up(job_id)
            except DRIVER_ERRORS as error:
                if Failure.of(error).leaves_doubt:
                    may_exist = True
                raise

        with_retries = retry_policy()
        try:
            with on_interruption(lambda: self._cancel_in_haste(job_id)):
                job: Job = with_retries(submit_or_find)()
                may_exist = True
                pauses = _pauses()
                while job.state != "DONE":
                    time.sleep(next(pauses))
                    job = self._look_up(job_id)
        except DRIVER_ERRORS as error:
            if not may_exist:
                self._unfinished_id = None
            raise Failure.of(error).as_error(self._address, is_lost=may_exist) from None
        self._note_end(job)
        return job

    def _look_up(self, job_id: str) -> Job:
        # BigQuery may not find a job for a moment after it has taken it.
        retry = retry_policy().with_predicate(lambda error: isinstance(error, NotFound) or is_transient(error))
        job = self._client.get_job(job_id, location=self._location(), retry=retry, timeout=TIMEOUT_SECONDS)
        assert isinstance(job, Job)
        return job

    def _cancel_in_haste(self, job_id: str) -> None:
        """Cancel an interrupted job. If a commit goes on, the lease's release waits for it or makes it fail."""
        self._unfinished_id = None
        deadline = time.monotonic() + _HASTY_CANCEL_SECONDS
        with suppress(*DRIVER_ERRORS):
            self._client.cancel_job(job_id, location=self._location(), retry=_NO_RETRY, timeout=_HASTY_CANCEL_SECONDS)
            if job := self._briefly_watched(job_id, deadline):
                self._note_end(job)

    def _briefly_watched(self, job_id: str, deadline: float) -> Job | None:
        """Give a job if it is seen to end before the deadline."""
        while time.monotonic() < deadline:
            with suppress(*DRIVER_ERRORS):
                timeout = _seconds_until(deadline)
                job = self._client.get_job(job_id, location=self._location(), retry=_NO_RETRY, timeout=timeout)
                if isinstance(job, Job) and job.state == "DONE":
                    return job
            time.sleep(0.1)
        return None

    def _cancel_unfinished(self) -> None:
        """Cancel a job that an outage left running, so that it cannot finish after the lease is released."""
        job_id = self._unfinished_id
        if not job_id:
            return
        deadline = time.monotonic() + _CANCEL_SECONDS
        pauses = _pauses()
        # A job that is not found never arrived. If a commit arrives later, its lease check protects the tables.
        with translating_errors(self._address), suppress(NotFound):
            retry = retry_policy().with_timeout(_CANCEL_SECONDS)
            self._client.cancel_job(job_id, location=self._location(), retry=retry, timeout=TIMEOUT_SECONDS)
            job = self._look_up(job_id)
            while job.state != "DONE":
                if time.monotonic() > deadline:
                    raise WarehouseLost(f"The job {job_id} still runs in {self._address}, though it was cancelled.")
                time.sleep(next(pauses))
                job = self._look_up(job_id)
            self._note_end(job)
        self._unfinished_id = None

    def _note_end(self, job: Job) -> None:
        self._unfinished_id = None
        self._last_created = job.created or self._last_created
        if isinstance(job, QueryJob):
            self.bytes_billed += job.total_bytes_billed or 0


def tries() -> Iterator[None]:
    """Yield at once, and then after longer and longer waits, for as long as a failed job is worth another run."""
    yield
    deadline = time.monotonic() + _RERUN_SECONDS
    waits = exponential_sleep_generator(initial=1, maximum=30)
    while time.monotonic() < deadline:
        time.sleep(next(waits))
        yield


def _new_job_id() -> str:
    return f"google_ads_{secrets.token_hex(16)}"


def _seconds_until(deadline: float) -> float:
    """Give a timeout, which must be above 0."""
    return max(deadline - time.monotonic(), 0.01)


def _pauses() -> Iterator[float]:
    """Yield the seconds to wait between looks at a running job."""
    pause = 0.1
    while True:
        yield pause
        pause = min(pause * 1.5, 3)


def _failure_of(job: Job) -> Failure | None:
    return Failure.of_job(job.error_result) if job.error_result else None
