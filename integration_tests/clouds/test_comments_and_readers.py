"""Comments are written in few requests and spoil nothing, and a reader needs no right to write."""

from google.cloud.bigquery import SchemaField

from dev.stand_ins.snowflake_proxy import run_instead
from source_google_ads.warehouse.databases.interface import TABLE, ColumnType

AWKWARD = 'It\'s a \\ "b"; -- 100%s $$ 🙂\nand more'
COLUMNS = {"id": ColumnType.TEXT, "order": ColumnType.INTEGER}


def test_a_tables_comment_comes_back_as_it_was_written(cloud):
    cloud.database.create_table("noted", COLUMNS, comments={TABLE: AWKWARD, "id": AWKWARD})
    assert cloud.database.read_comments("noted")[TABLE] == AWKWARD
    cloud.database.write_comments("noted", {TABLE: f"New. {AWKWARD}"})
    cloud.database.write_comments("noted", {"id": AWKWARD, "order": AWKWARD})
    assert cloud.database.read_comments("noted")[TABLE] == f"New. {AWKWARD}"
    assert cloud.database.read_comments("ads") == {}


def test_snowflake_gets_all_columns_comments_in_one_statement(in_snowflake):
    """The stand-in keeps no comment of a column, and takes them only one at a time."""
    database = in_snowflake.database
    proxy = in_snowflake.proxy
    database.create_table("noted", COLUMNS, comments={"order": "a'\\"})
    assert proxy.summaries[-1].endswith("""("ID" VARCHAR, "ORDER" NUMBER(19,0) comment 'a''\\\\')""")

    proxy.faults["alter table"] = run_instead("select 1")
    database.write_comments("noted", {"id": "a'", "order": "b"})
    changes = """column "ID" comment 'a''', column "ORDER" comment 'b'"""
    assert proxy.summaries[-1] == f"alter table {database.table('noted')} alter {changes}"

    shown = """select 'ID' as "column_name", 'a' as "comment" union all select 'ORDER', ''"""
    proxy.faults["show columns"] = run_instead(shown)
    assert database.read_comments("noted") == {"id": "a"}


def test_bigquery_takes_one_update_and_no_job_and_keeps_a_users_settings(in_bigquery):
    database = in_bigquery.database
    client = in_bigquery.emulator.client
    database.create_table("noted", COLUMNS, comments={"id": "x" * 2000, "order": "Old."})
    table = client.get_table(f"{in_bigquery.schema}.noted")
    tagged = table.schema[1].to_api_repr() | {"policyTags": {"names": ["projects/p/policyTags/1"]}}
    table.schema = [
        table.schema[0],
        SchemaField.from_api_repr(tagged),
        SchemaField("Mine", "DATE", description="Mine."),
    ]
    client.update_table(table, ["schema"])

    for _ in range(2):
        database.write_comments("noted", {TABLE: "y" * 20_000, "order": AWKWARD, "dropped": "Gone."})

    assert database.read_comments("noted") == {TABLE: "y" * 16_384, "id": "x" * 1024, "order": AWKWARD, "Mine": "Mine."}
    assert client.get_table(table).schema[1].to_api_repr() == tagged | {"description": AWKWARD}
    assert [request.method for request in in_bigquery.proxy.requests].count("PATCH") == 1
    assert in_bigquery.proxy.jobs == []


def read(cloud):
    before = len(cloud.proxy.requests)
    reader = cloud.connect(is_read_only=True)
    assert list(reader.describe(["ads"])) == ["ads"]
    assert list(reader.rows(f"select id from {reader.table('ads')}")) == [("old",)]
    reader.close()
    return cloud.proxy.requests[before:]


def test_a_reader_of_snowflake_only_shows_and_selects(in_snowflake):
    verbs = {request.summary.split()[0] for request in read(in_snowflake)}
    assert verbs == {"login-request", "show", "select", "session"}


def test_a_reader_of_bigquery_only_gets_and_selects(in_bigquery):
    assert [request.job.sql.split()[0] for request in read(in_bigquery) if request.method != "GET"] == ["select"]
