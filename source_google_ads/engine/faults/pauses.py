"""Pauses that Google's errors call for, and the daily limit that it reports. Both are saved for later syncs."""

import math
from collections.abc import Collection, Mapping

from source_google_ads.common.schedule import DAY, HOUR, MINUTE, utc_text
from source_google_ads.google.api.errors import RULES, ApiError, Reach
from source_google_ads.state.saved import Pause

_PROJECT = "project"
_QUOTA = "RESOURCE_EXHAUSTED"
# Google's quota is for 24 hours, so a pause that ends later than this was dated by a wrong clock.
_LONGEST_PAUSE = 2 * DAY


class Pauses:
    """Pauses of the project, of an account, of a stream, or of one account in one stream."""

    def __init__(self, earlier: Mapping[str, Pause], full_refresh_steps: Collection[str]) -> None:
        # The key says what is paused: "project", an account's id, a stream's name, or "stream|account id".
        self.all = dict(earlier)
        # The daily operations limit of the access level that a quota error named in this sync.
        self.access_limit: int | None = None
        # The pauses that began in this sync, which are the only ones that a full refresh heeds.
        self._new: dict[str, Pause] = {}
        self._full_refresh_steps = full_refresh_steps

    def error_for(self, stream: str, account_id: str, now: float) -> ApiError | None:
        """Give the error of a pause that holds an account back in a stream, if one does."""
        pauses = self._in_force(stream, account_id, now)
        if not pauses:
            return None
        return ApiError(pauses[0].code, RULES[pauses[0].code], pauses[0].message)

    def quota_end(self, stream: str, account_id: str, now: float) -> int:
        """Give the time until which Google's quota holds an account back in a stream, or 0."""
        pauses = self._in_force(stream, account_id, now)
        return max((pause.until for pause in pauses if pause.code == _QUOTA), default=0)

    def note_refusal(self, stream: str, account_id: str, error: ApiError, now: float) -> ApiError:
        """Pause whatever a quota error affects, and return the error with the pause's end time."""
        self.access_limit = error.access_limit or self.access_limit
        if error.rule.reach is Reach.SOURCE:
            key = _PROJECT
        elif error.rule.reach is Reach.ACCOUNT and account_id:
            key = account_id
        else:
            key = f"{stream}|{account_id}"
        return self.pause(key, error, now)

    def pause(self, key: str, error: ApiError, now: float) -> ApiError:
        """Start a pause, and return the error with the pause's end time added to its message."""
        default_seconds = MINUTE if error.postpones else HOUR
        until = math.ceil(now + min(error.delay or default_seconds, _LONGEST_PAUSE))
        reason = error.brief.partition(" Paused until")[0]
        message = f"{reason} Paused until {utc_text(until)}."
        if key not in self._new or until > self._new[key].until:
            code = _QUOTA if error.postpones else "METRIC_ACCESS_DENIED"
            self._new[key] = Pause(until, code, message)
            self.all[key] = self._new[key]
        return error.reworded(message)

    def _in_force(self, stream: str, account_id: str, now: float) -> list[Pause]:
        """List the pauses that apply to an account in a stream, and are not over."""
        pauses = self._new if stream in self._full_refresh_steps else self.all
        keys = (_PROJECT, account_id, stream, f"{stream}|{account_id}")
        applying = [pauses[key] for key in keys if key in pauses]
        return [pause for pause in applying if 0 < pause.until - now <= _LONGEST_PAUSE + 1]
