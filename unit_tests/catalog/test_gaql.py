"""Parsing and rendering agree, and no text upsets the parser."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from source_google_ads.catalog.gaql.parse import parse, parse_parts
from source_google_ads.catalog.gaql.query import LIST_OPERATORS, Condition, Query, literal
from source_google_ads.catalog.gaql.tokens import MOST_BYTES, GaqlError

names = st.from_regex(r"(from_|select|order_by|x)[a-z0-9_]{1,6}\.(limit|and|[a-z_]{1,8})", fullmatch=True)
texts = st.text(st.characters(exclude_characters="\r\n"))
values = st.one_of(texts.map(literal), st.integers().map(str), st.sampled_from(["ENABLED", "LAST_7_DAYS", "-0.5"]))
conditions = st.one_of(
    st.builds(Condition, names, st.sampled_from(["=", "!=", ">=", "<", "NOT LIKE", "DURING"]), st.tuples(values)),
    st.builds(Condition, names, st.sampled_from(LIST_OPERATORS), st.lists(values, min_size=1).map(tuple)),
    st.builds(Condition, names, st.just("BETWEEN"), st.tuples(values, values)),
    st.builds(Condition, names, st.sampled_from(["IS NULL", "IS NOT NULL"])),
)
queries = st.builds(
    Query,
    st.lists(names, min_size=1, unique=True).map(tuple),
    st.sampled_from(["campaign", "ad_group"]),
    st.lists(conditions, max_size=4).map(tuple),
    st.lists(st.tuples(names, st.sampled_from(["ASC", "DESC"])), max_size=2).map(tuple),
    st.none() | st.integers(1, 10**9),
    st.sampled_from([(), (("include_drafts", "true"),)]),
)
KEYWORDS = ["SELECT", "FROM", "WHERE", "AND", "IN", "NOT", "ORDER", "BY", "LIMIT", "PARAMETERS"]
pieces = st.sampled_from([*KEYWORDS, *"(),;='\"\\1\n", "a.b", "/*", "*/", "--"])


@given(queries)
def test_rendering_and_parsing_round_trip(query):
    assert parse(str(query)) == query


@given(texts)
def test_any_text_written_as_a_literal_stays_one_value(text):
    query = Query(("label.id",), "label").where("label.name", "=", text)
    assert parse(f"{query} LIMIT 1") == query.limited(1)


@given(st.one_of(st.text(), st.lists(pieces).map(" ".join)), queries, st.integers(0, 400))
def test_any_text_parses_to_a_stable_query_or_is_refused(noise, query, place):
    spliced = str(query)[:place] + noise + str(query)[place:]
    for attempt in (lambda: parse(noise), lambda: parse(spliced), lambda: parse_parts("label", "label.id", noise)):
        with suppress(GaqlError):
            parsed = attempt()
            assert parse(str(parsed)) == parsed


@pytest.mark.parametrize("unit", ["(", "'", "'\\", "/*", "/* ", "1", "1.", "a.", "-", " ", "9a"])
def test_the_longest_awkward_texts_are_refused(unit):
    with pytest.raises(GaqlError):
        parse("SELECT a.b FROM a LIMIT " + unit * ((MOST_BYTES - 30) // len(unit)))
