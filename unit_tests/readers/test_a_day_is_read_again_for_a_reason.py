"""Each reason to read a day again does to the cursor what state/reopening.py says, and the debug log names it."""

from datetime import timedelta

import msgspec
import pytest

from dev.harness import Connection
from source_google_ads.common.days import Span
from source_google_ads.state.positions import Attribute, DailyCursor
from source_google_ads.state.reopening import Reason, Settlement

ALL, NONE = [Span(1, 9)], []
NAMED = "custom_named"


def sets_of(cursor):
    return cursor.settled, cursor.days_to_resend, cursor.repairs, cursor.to_ask_again, cursor.days_with_lost_columns


# Before: days 1 to 6 are settled and 1 and 2 hold a lost column, 7 waits to be sent again, and 8 came back empty.
LOST, SETTLED, WAITING, EMPTY = [Span(1, 2)], [Span(1, 6)], [Span(7, 7)], [Span(8, 8)]
AFTER_REOPENING = {
    Reason.WINDOW: (NONE, WAITING, NONE, EMPTY, LOST),
    Reason.WEEKLY_READ: (NONE, WAITING, NONE, EMPTY, LOST),
    Reason.STILL_OWED: (NONE, WAITING, NONE, EMPTY, LOST),
    Reason.EMPTY_ANSWER: (NONE, WAITING, NONE, ALL, LOST),
    Reason.CHANGED_ATTRIBUTE: (LOST, [Span(3, 7)], NONE, EMPTY, LOST),
    Reason.AFTER_OUTAGE: (LOST, [Span(3, 7)], NONE, EMPTY, LOST),
    Reason.WRONG_CLOCK: (LOST, [Span(3, 7)], NONE, EMPTY, LOST),
    Reason.CHANGED_COLUMNS: (LOST, [Span(3, 7)], NONE, NONE, LOST),
    Reason.LACKING_IN_HISTORY: (NONE, [Span(1, 7)], NONE, EMPTY, LOST),
    **dict.fromkeys((Reason.RESYNC, Reason.RESET, Reason.AUDIT, Reason.VERIFY), (NONE, NONE, SETTLED, NONE, NONE)),
    Reason.CHANGED_CLIENT_KEY: (NONE, NONE, NONE, EMPTY, NONE),
}


@pytest.mark.parametrize("reason", Reason)
def test_what_each_reason_does_to_the_cursor(reason):
    cursor = DailyCursor(
        settled=SETTLED, days_with_lost_columns=LOST, days_to_resend=WAITING, to_ask_again=EMPTY, first_polled_day=9
    )
    cursor.reopen(Span(1, 9), reason)
    assert sets_of(cursor) == AFTER_REOPENING[reason]


@pytest.mark.parametrize(
    ("outcome", "settled", "owed"),
    [(Settlement.READ, ALL, NONE), (Settlement.NOT_SERVED, ALL, ALL), (Settlement.NOT_WANTED, NONE, ALL)],
)
def test_what_each_outcome_does_to_the_cursor(outcome, settled, owed):
    cursor = DailyCursor(days_to_resend=ALL, repairs=ALL, to_ask_again=ALL)
    cursor.settle(Span(1, 9), outcome)
    assert sets_of(cursor) == (settled, owed, owed, NONE, NONE)


def test_an_attribute_that_an_older_release_saved_with_its_streak_still_opens():
    saved = msgspec.msgpack.encode({"is_owed": True, "followed_at": 7, "streak": 5})
    assert msgspec.msgpack.decode(saved, type=Attribute) == Attribute(is_owed=True, followed_at=7)


def test_debugging_says_which_days_are_read_again_and_why(google, monkeypatch):
    account = google.add_account(1112223333)
    today = account.today()
    for age in (0, 200):
        account.add_fact(today - timedelta(age), cost_micros=7)
    query = {"name": "named", "query": "SELECT campaign.name, metrics.cost_micros FROM campaign"}
    start = today - timedelta(200)
    connection = Connection(google, account, [NAMED], custom_queries=[query], start_date=str(start))
    connection.sync()
    assert "will be read again" not in connection.sync(hours=1).logs

    def line(first, last, reason):
        return f"{NAMED}, account {account.id}: {first} to {last} will be read again, since {reason.value}."

    monkeypatch.setenv("GOOGLE_ADS_DEBUG", "1")
    account.edit(account.first("campaign"), name="Renamed")
    logs = connection.sync(hours=1).logs
    assert line(today - timedelta(30), today, Reason.WINDOW) in logs
    assert line(start, today - timedelta(31), Reason.CHANGED_ATTRIBUTE) in logs
    assert logs.count("will be read again") == 2
    assert line(today - timedelta(144), today - timedelta(31), Reason.WEEKLY_READ) in connection.sync(days=7).logs
