"""How many days one query may span, found by trial."""


class QueryWidth:
    """Halves when Google is too slow, and doubles again until a width fails twice.

    So a spell of time-outs costs a few operations, and only a real limit is kept.

    >>> width = QueryWidth(0)
    >>> for days in (31, 31):
    ...     width.note_failure(days, may_be_chance=True)
    >>> width.days, width.note_success(), width.days, width.note_failure(31, True), width.days, width.is_settled
    (16, None, 32, None, 16, True)
    """

    def __init__(self, days: int) -> None:
        """Start from a known limit, or from 0 for none."""
        self.days = days
        self.is_settled = bool(days)
        self._has_just_failed = False
        self._last_good = 0

    def note_success(self) -> None:
        self._has_just_failed, self._last_good = False, 0
        if not self.is_settled:
            self._last_good, self.days = self.days, 2 * self.days

    def note_failure(self, days: int, may_be_chance: bool) -> None:
        """Choose the next width after `days` failed; the first failure that may be chance changes nothing."""
        if 0 < self._last_good < days:
            self.limit_to(self._last_good)
        elif self._has_just_failed or not may_be_chance:
            self.days, self.is_settled = max(1, (days + 1) // 2), False
        self._has_just_failed, self._last_good = True, 0

    def limit_to(self, days: int) -> None:
        self.days, self.is_settled = days, True
