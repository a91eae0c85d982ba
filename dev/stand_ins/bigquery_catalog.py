"""Make the emulator's look-ups of a table cheap, however many tables it holds. Runs in .venv-bigquery.

Left alone, it lists every table and column several times for each request, from a DuckLake on disk.
"""

import sys
import threading

import duckdb
from local_bigquery.catalog import metadata
from local_bigquery.engine import database
from local_bigquery.jobs import store

_fetch, _objects = database.fetch, database.objects
_SCAN = "duckdb_columns() WHERE database_name = ? AND schema_name = ? AND table_name = ?"
_LOOK_UP = '(select name as column_name, not "notnull" as is_nullable from pragma_table_info(?)) where true'
_VIEW = "select view_name, 'VIEW', 0 from duckdb_views() where (database_name, schema_name, view_name) = (?, ?, ?)"


def speed_up():
    """Call this before the emulator first connects."""
    sys.modules["pandas"] = None  # DuckDB would search the disk for it at each parameter
    database._attach, database.objects, database.fetch = _attach_in_memory, _find_objects, _fetch_without_scan
    database.execute("set global threads = 1")
    # Its records of jobs and tables would wait for the disk at each change.
    database.execute(f"detach emulator; attach ':memory:' as emulator; {database.EMULATOR_SCHEMA}")
    _remember_descriptions()
    _keep_jobs_in_a_dict()


def _remember_descriptions():
    """It reads its record of a table or dataset many times for each that it writes."""
    known, lock = {}, threading.Lock()

    def fetch(sql, keys):
        with lock:
            if (sql, *keys) not in known:
                known[sql, *keys] = _fetch(sql, keys)
            return known[sql, *keys]

    def execute(sql, values):
        with lock:
            known.clear()
            database.execute(sql, values)

    metadata.fetch, metadata.execute = fetch, execute


def _keep_jobs_in_a_dict():
    """It would write each job to a table three times. INFORMATION_SCHEMA.JOBS stays empty."""
    jobs = {}

    def save(job):
        jobs[job.jobReference.projectId, job.jobReference.jobId] = job
        return job

    def list_jobs(project, states=None, parent=None, earliest=None, latest=None):
        found = [
            job
            for job in list(jobs.values())
            if (job.jobReference.projectId, job.statistics.parentJobId) == (project, parent)
            and (states is None or job.status.state in states)
            and int(earliest or 0) <= int(job.statistics.creationTime) <= float(latest or "inf")
        ]
        return sorted(found, key=lambda job: -int(job.statistics.creationTime))

    store.save, store.list_ = save, list_jobs
    store.load = lambda project, name: jobs.get((project, name))
    store.delete = lambda project, name: jobs.pop((project, name), None)


def _attach_in_memory(connection, project):
    connection.execute(f"attach if not exists ':memory:' as {database.quote(project)}")
    database._attached.add(project)


def _find_objects(project, dataset, table=None):
    if table is None:
        return _objects(project, dataset)
    try:
        return [(table, "TABLE", _fetch(f"select count(rowid) from {database.quote(project, dataset, table)}")[0][0])]
    except duckdb.Error:  # a view, or nothing
        return _fetch(_VIEW, [project, dataset, table])


def _fetch_without_scan(sql, parameters=None):
    if _SCAN not in sql:
        return _fetch(sql, parameters)
    try:
        return _fetch(sql.replace(_SCAN, _LOOK_UP), [database.quote(*parameters[:3]), *parameters[3:]])
    except (duckdb.CatalogException, duckdb.BinderException):
        return []
