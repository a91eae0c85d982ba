"""The one rule for an empty answer: it is no proof that stored rows are gone.

In an outage, or when it shortens what it keeps, Google may answer validly with nothing. So when a reply lacks 3 or more
stored days at its old end, or all of 3 or more entities, they are in doubt: nothing is deleted, the account is behind,
and each poll asks again. The answer is believed once it has stood for 3 days. Days that are too old for Google to
change have only passed its retention, so they stay, with no alarm.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from enum import Enum, auto

from source_google_ads.common import days
from source_google_ads.common.days import Span, day_text
from source_google_ads.common.schedule import DAY, HOUR, WEEK, utc_text
from source_google_ads.state.positions import Cause, Cursor, Doubt, Problem

# Google drops a day or an entity now and then. It takes this many at once to raise a doubt.
MANY = 3
_BELIEVED_AFTER = 3 * DAY
# A longer gap between two polls, or two answers, may only be a wrong clock.
LONG_GAP = 2 * WEEK
# The day that stands for all of an account's entities in a doubt.
_ALL_ENTITIES = 0


class Verdict(Enum):
    """What becomes of something stored that an answer lacks."""

    DELETE = auto()
    DOUBT = auto()  # it stays for now, and the account is behind
    KEEP = auto()  # it is past Google's retention, and stays for good


class EmptyAnswers:
    """Judges one account's empty answers in one stream, and keeps its doubts in the cursor."""

    def __init__(self, cursor: Cursor, now: int, oldest_changeable: int = 0, kept_through: int = 0) -> None:
        """Days up to `kept_through` have been kept before, as past Google's retention."""
        self._cursor = cursor
        self._now = now
        self._oldest_changeable = oldest_changeable
        self._kept_through = kept_through

    def verdict(self, day: int, vanished: int) -> Verdict:
        """Judge a stored day that an answer lacks. `vanished` counts all the stored days that it lacks."""
        if day < self._oldest_changeable and (vanished >= MANY or day <= self._kept_through):
            return Verdict.KEEP
        if vanished < MANY:
            return Verdict.DELETE
        if self._now - self._doubted_since(day) >= _BELIEVED_AFTER:
            return Verdict.DELETE
        return Verdict.DOUBT

    def doubts_entities(self, vanished: int) -> bool:
        """Judge and record a read that has just ended. `vanished` counts the entities that its empty replies lack."""
        is_doubted = self.verdict(_ALL_ENTITIES, vanished) is Verdict.DOUBT
        self.record(Span(_ALL_ENTITIES, _ALL_ENTITIES), [_ALL_ENTITIES] if is_doubted else [])
        return is_doubted

    def record(self, answered: Span, doubted: Collection[int] = ()) -> None:
        """Replace the doubts about the days that were answered. A day that stays in doubt keeps its first time."""
        if not (doubted or self._cursor.doubts):
            return
        days_by_time: defaultdict[int, list[int]] = defaultdict(list)
        for day in doubted:
            days_by_time[self._doubted_since(day)].append(day)
        doubts = []
        for doubt in self._cursor.doubts:
            for unanswered in days.missing([answered], doubt.days):
                doubts.append(Doubt(unanswered, doubt.since, doubt.last_seen_at))
        for since, doubted_days in days_by_time.items():
            doubts += [Doubt(span, since, self._now) for span in days.spans_of(doubted_days)]
        self._cursor.doubts = sorted(doubts, key=lambda doubt: doubt.days)

    def _doubted_since(self, day: int) -> int:
        """Give the time from which the wait counts, for a day that the present answer lacks."""
        doubt = next((doubt for doubt in self._cursor.doubts if days.holds([doubt.days], day)), None)
        if doubt is None or self._now < doubt.last_seen_at - HOUR:
            # The wait starts, or starts over because the clock was put back. If this machine's clock is behind the
            # last poll's, putting it right must not pass for days of waiting.
            return max(self._now, self._cursor.polled_at or 0)
        if self._now - doubt.last_seen_at > LONG_GAP:
            # Leave a second of the wait, so that the next poll decides, if its clock agrees.
            return self._now - _BELIEVED_AFTER + 1
        return doubt.since


def with_doubts(problem: Problem | None, cursor: Cursor) -> Problem | None:
    """Give an account's problem in a stream: an error of Google's if there is one, or else its doubts."""
    if problem and problem.cause is Cause.EMPTY_ANSWER:
        problem = None  # it was saved by an earlier sync
    if not cursor.doubts or (problem and problem.is_refusal):
        return problem
    believed_at = min(doubt.since for doubt in cursor.doubts) + _BELIEVED_AFTER
    return Problem(
        Cause.EMPTY_ANSWER,
        f"Google's answer has nothing for {_in_words(cursor.doubts)}, as can happen in an outage. Nothing is "
        f"deleted, and each poll asks again. If the answer is the same after {utc_text(believed_at)}, it is believed.",
    )


def _in_words(doubts: Iterable[Doubt]) -> str:
    spans = [doubt.days for doubt in doubts]
    if spans == [Span(_ALL_ENTITIES, _ALL_ENTITIES)]:
        return "the entities that are stored"
    first = min(span.first for span in spans)
    last = max(span.last for span in spans)
    return f"the stored days from {day_text(first)} to {day_text(last)}"
