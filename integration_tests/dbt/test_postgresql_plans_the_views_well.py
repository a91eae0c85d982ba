"""What PostgreSQL expects of a view decides whether a query takes a second or an hour."""

from integration_tests.dbt.old_transfer import view_name

# From this estimated cost on, PostgreSQL by default compiles a query before it runs it.
JIT_ABOVE_COST = 100_000


def plan_of(warehouse, view):
    ((plans,),) = warehouse.query(f"explain (analyze, format json) select * from {view}")
    return plans[0]["Plan"]


def test_it_expects_about_as_many_figures_as_there_are(september_postgres):
    """Where it expects one row, it reads the other side of a join again for each."""
    warehouse = september_postgres.warehouse
    warehouse.query("analyze keyword_view, keyword_stats")
    keyword_stats = f'{september_postgres.transfer_views}."{view_name("KeywordBasicStats")}"'
    for view in ("google_ads__keyword_view", keyword_stats):
        plan = plan_of(warehouse, view)
        assert plan["Plan Rows"] * 10 > plan["Actual Rows"] > 50, view


def test_a_few_changes_are_not_worth_compiling(september_postgres):
    assert plan_of(september_postgres.warehouse, "google_ads__changes")["Total Cost"] < JIT_ABOVE_COST
