"""A query in gaarf's dialect gets all its problems at once, with a query that works."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dev.harness import Connection
from source_google_ads.catalog.gaql.dialect import parse_dialect
from source_google_ads.catalog.gaql.parse import parse
from source_google_ads.catalog.gaql.tokens import MOST_BYTES, GaqlError

GAARF = """
# spend by campaign
SELECT
  campaign.id AS campaign_id,
  campaign.campaign_budget~0 AS budget_id,
  campaign.frequency_caps:key.level AS levels,
  "{current_date}" AS day,
  metrics.cost_micros / 1e6 AS cost,
  metrics.video_views AS views,
FROM campaign
WHERE segments.date >= "{start_date}" AND campaign.status = 'ENABLED' AND segments.date <= '{end_date}'
ORDER BY cost DESC
"""


def test_every_problem_comes_at_once_and_the_query_offered_syncs(google, google_fields, account):
    connection = Connection(google, account, ["custom_q"], custom_queries=[{"name": "q", "query": GAARF}])
    message = connection.check().connection_status["message"]
    said = ("aliases", "arithmetic", "constant", "colon", "with ~", "{start_date}", "{end_date}", "line 8", "trueview")
    assert all(text in message for text in said), message

    offered = message.partition("this query works: ")[2].splitlines()[0]
    assert offered == (
        "SELECT campaign.id, campaign.campaign_budget, campaign.frequency_caps, metrics.cost_micros, "
        "metrics.video_trueview_views FROM campaign WHERE campaign.status = 'ENABLED'"
    )
    connection.config |= {"custom_queries": [{"name": "q", "query": offered}], "start_date": "2026-09-24"}
    assert connection.sync().records("custom_q")


@pytest.mark.parametrize(
    ("typed", "plain", "problems"),
    [
        ("SELECT a.b*2, (a.c - a.d)/a.b, 1 AS one FROM a", "SELECT a.b, a.c, a.d FROM a", 3),
        ("SELECT DISTINCT a.b, SUM(a.c) FROM a GROUP BY a.b HAVING a.c > 1", "SELECT a.b, a.c FROM a", 3),
        ("SELECT a.b.split('_')[1] AS c FROM a", "SELECT a.b FROM a", 2),
        ("SELECT a.b, `f(a.c)` FROM a FUNCTIONS function f(x) { return x; }", "SELECT a.b, a.c FROM a", 2),
        ("SELECT a.b:$f FROM a FUNCTIONS function f(x) { return x; }", "SELECT a.b FROM a", 2),
        ("SELECT a.b {% if c == 'd' %}, a.c {% endif %} FROM a", "SELECT a.b, a.c FROM a", 1),
        (
            "SELECT a.b FROM a WHERE segments.date BETWEEN '{s}' AND '{e}' AND a.b = 1",
            "SELECT a.b FROM a WHERE a.b = 1",
            1,
        ),
        ("SELECT a.b FROM a WHERE segments.date >= '${today()-period('P1M')}';", "SELECT a.b FROM a", 1),
        ("SELECT a.b FROM a WHERE segments.date DURING {range} LIMIT 5", "SELECT a.b FROM a LIMIT 5", 1),
        ("SELECT a.b FROM a WHERE a.c IN ({ids}) AND a.d = '{{ name }}'", "SELECT a.b FROM a", 1),
        ("SELECT a.b FROM a WHERE a.url = '{lpurl}' AND a.c = 'x AS y~1'", None, 0),
    ],
)
def test_what_gaql_lacks_is_taken_out(typed, plain, problems):
    query = parse_dialect(typed)
    assert (str(query), len(query.not_gaql)) == (plain or typed, problems), query.not_gaql


def test_a_syntax_error_comes_with_the_rest_and_keeps_its_place():
    with pytest.raises(GaqlError, match=r"(?s)aliases.*line 2, column 22: GAQL joins conditions only with AND"):
        parse_dialect("SELECT a.b AS c\nFROM a WHERE a.b = 1 OR a.b = 2")
    with pytest.raises(GaqlError, match=r"(?s)aliases.*column 22: expected a comma"):
        parse_dialect("SELECT a.b AS c, a.d a.e FROM a")


WORDS = "SELECT FROM WHERE AND AS BETWEEN ORDER BY GROUP LIMIT a.b segments.date {x} '{x}' {%x%} ~1 :c , ( ) * = 1 ' --"


@given(st.lists(st.sampled_from(WORDS.split()), max_size=6), st.sampled_from([6, 10, 17, 31]))
def test_no_text_is_silently_changed(noise, place):
    text = "SELECT a.b FROM a WHERE a.b = 1"
    text = f"{text[:place]} {' '.join(noise)} {text[place:]}"
    with suppress(GaqlError):
        query = parse_dialect(text)
        assert query.not_gaql or query == parse(text)


@pytest.mark.parametrize("unit", ["{", "{%", "'${", "/*"])
def test_the_longest_awkward_texts_are_refused(unit):
    with pytest.raises(GaqlError):
        parse_dialect("SELECT a.b FROM a " + unit * ((MOST_BYTES - 30) // len(unit)))
