"""Pauses that Google's errors call for, and the daily limit that it reports. Both are saved for later syncs."""

import math
from collections.abc import Collection, Mapping

from source_google_ads.common.schedule import DAY, HOUR, MINUTE, utc_text
from source_google_ads.google.api.errors import RULES, ApiError, Reach
from source_google_ads.state.saved import Pause

_PROJECT, _QUOTA = "project", "RESOURCE_EXHAUSTED"
# Google's quota is for 24 hours, so a pause that ends later than this was dated by a wrong clock.
_LONGEST_PAUSE = 2 * DAY


class Pauses:
    """Pauses of the project, of an account, of a stream, or of one account in one stream."""

    def __init__(self, earlier: Mapping[str, Pause], full_refresh_steps: Collection[str]) -> None:
        self.all = dict(earlier)
        # The daily operations limit of the access level that a quota error named in this sync.
        self.access_limit: int | None = None
        self._new: dict[str, Pause] = {}
        self._full_refresh_steps = full_refresh_steps

    def error_for(self, stream: str, account_id: str, now: float) -> ApiError | None:
        pause = next(iter(self._in_force(stream, account_id, now)), None)
        return ApiError(pause.code, RULES[pause.code], pause.message) if pause else None

    def quota_end(self, stream: str, account_id: str, now: float) -> int:
        """Give the time until which Google's quota holds an account back in a stream, or 0."""
        return max((each.until for each in self._in_force(stream, account_id, now) if each.code == _QUOTA), default=0)

    def _in_force(self, stream: str, account_id: str, now: float) -> list[Pause]:
        pauses = self._new if stream in self._full_refresh_steps else self.all
        found = (pauses.get(key) for key in (_PROJECT, account_id, stream, f"{stream}|{account_id}"))
        return [each for each in found if each and 0 < each.until - now <= _LONGEST_PAUSE + 1]

    def note_refusal(self, stream: str, account_id: str, error: ApiError, now: float) -> ApiError:
        self.access_limit = error.access_limit or self.access_limit
        key = {Reach.SOURCE: _PROJECT, Reach.ACCOUNT: account_id}.get(error.rule.reach) or f"{stream}|{account_id}"
        return self.pause(key, error, now)

    def pause(self, key: str, error: ApiError, now: float) -> ApiError:
        """Start a pause, and return the error with the pause's end time added to its message."""
        until = math.ceil(now + min(error.delay or (MINUTE if error.postpones else HOUR), _LONGEST_PAUSE))
        message = f"{error.brief.partition(' Paused until')[0]} Paused until {utc_text(until)}."
        if key not in self._new or until > self._new[key].until:
            code = _QUOTA if error.postpones else "METRIC_ACCESS_DENIED"
            self.all[key] = self._new[key] = Pause(until, code, message)
        return error.reworded(message)
