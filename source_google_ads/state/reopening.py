"""Every reason why a day of a report or log is read again, and what each does to the cursor.

A `DailyCursor` has four sets of days. Only its `reopen` and `settle` change them.

    settled         Read, and skipped from now on. Every wanted day that is not in it gets read.
    days_to_resend  In the table, and waiting to be sent again with a new column or value.
    repairs         To be replaced in the table, even if Google has no rows for them.
    to_ask_again    Came back empty, and wait for the next poll instead of being read as backfill.

A day that is read again is sent, with a new `synced_at`, if it has changed or the ledger has no hash of it. The ledger
has none of days before the weekly read's, unless it is in a store, and a repair or a changed column makes it forget
them.

A day is also read again if it was never settled: its read failed, its sync died, or the state was lost. That takes no
reopening. With GOOGLE_ADS_DEBUG, a sync logs the days that it reopens and why. See readers/daily/read_again.py.
"""

from enum import Enum, auto


class Reason(Enum):
    """Why days are read again. Each takes them out of `settled`, and its value ends a sentence in the debug log."""

    # At the start of a poll. These change no other set, and only what has changed is sent.
    WINDOW = "they are in the window, or were at the last poll"
    WEEKLY_READ = "the weekly read looks for late changes"
    STILL_OWED = "they were to be repaired or sent again, and Google had no rows for them"

    # The days join `to_ask_again`. See readers/daily/old_ends.py.
    EMPTY_ANSWER = "Google's answer for them was empty, so the next poll asks again"

    # The days that were settled join `days_to_resend`. Days that hold a lost column are spared, and stay settled.
    CHANGED_ATTRIBUTE = "an attribute, such as a campaign's name, has changed or is due to be checked"
    AFTER_OUTAGE = "a poll found rows on days that earlier polls found empty"
    WRONG_CLOCK = "the last poll's clock was ahead"
    # As those three, and the days also leave `to_ask_again`.
    CHANGED_COLUMNS = "the stream has gained or regained a column, or omitted_as_null has changed"

    # The days that were settled join `days_to_resend`, and none is spared. See readers/daily/history/.
    LACKING_IN_HISTORY = "the report's history has not seen them as they are"

    # The repairs: the table may be wrong there. The days that were settled join `repairs`. All leave `days_to_resend`
    # and `to_ask_again`, and give up any lost column.
    RESYNC = "an entry of resync asked for them"
    RESET = "--reset asked for them"
    AUDIT = "the audit found that the table does not hold what was written"
    VERIFY = "verify found that they differ from Google's"

    # The days leave `days_to_resend`, and give up any lost column. Only in ad_spend_daily.
    CHANGED_CLIENT_KEY = "the account's client key has changed"

    @property
    def is_repair(self) -> bool:
        return self in (Reason.RESYNC, Reason.RESET, Reason.AUDIT, Reason.VERIFY)

    @property
    def spares_lost_columns(self) -> bool:
        """Tell whether it matters less than a lost column, which sending a day again would erase."""
        return self in (Reason.CHANGED_ATTRIBUTE, Reason.AFTER_OUTAGE, Reason.WRONG_CLOCK, Reason.CHANGED_COLUMNS)


class Settlement(Enum):
    """Why days need no more reading for now. Each takes them out of `to_ask_again`."""

    # They join `settled`, and leave `repairs` and `days_to_resend`.
    READ = auto()
    # Google had nothing for days that had rows. They join `settled`, but a repair or resend of them stays owed.
    NOT_SERVED = auto()
    # They are outside the stream's dates now. They do not join `settled`, in case the dates move back.
    NOT_WANTED = auto()
