"""The arithmetic of days."""

from datetime import date

from hypothesis import given
from hypothesis import strategies as st

from source_google_ads.common.days import Span, before, joined, missing, without
from source_google_ads.common.periods import Period

spans = st.tuples(st.integers(0, 60), st.integers(0, 12)).map(lambda pair: Span(pair[0], pair[0] + pair[1]))


def days_in(some):
    return {day for span in some for day in range(span.first, span.last + 1)}


@given(st.lists(spans), spans, st.integers(0, 70))
def test_spans_behave_as_sets_of_days(added, wanted, day):
    held = []
    for span in added:
        held = joined(held, span)
    assert days_in(held) == days_in(added)
    assert all(earlier.last + 1 < later.first for earlier, later in zip(held, held[1:], strict=False))  # noqa: RUF007
    assert days_in(missing(held, wanted)) == days_in([wanted]) - days_in(held)
    assert days_in(before(held, day)) == {each for each in days_in(held) if each < day}
    assert days_in(without(held, wanted)) == days_in(held) - days_in([wanted])


@given(st.sampled_from(Period), st.integers(730_000, 740_000), st.integers(0, 800), st.integers(1, 400))
def test_a_span_is_cut_only_between_periods(period, first, length, most):
    span = period.around(Span(first, first + length))
    pieces = period.pieces_of(span)
    assert sum(piece.days for piece in pieces) == span.days and days_in(pieces) >= days_in(
        [Span(first, first + length)]
    )
    assert all(period.around(Span(piece.last, piece.last)) == piece for piece in pieces)
    assert all(date.fromordinal(piece.first).weekday() == 0 for piece in pieces) or period is not Period.WEEK
    newest = period.newest_piece(span, most)
    assert newest.first in {piece.first for piece in pieces} and (newest.days <= most or newest == pieces[0])
