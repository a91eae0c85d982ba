"""How many days one query may span, found by trial."""


class QueryWidth:
    """The number of days to ask for in one query, adjusted after each success or failure.

    It halves after a failure, drops to 1 after a second in a row, and doubles after each success until that fails.
    An account is allowed few time-outs, so a read's last try asks for 1 day, which is likeliest to succeed.

    >>> width = QueryWidth(31)
    >>> width.note_failure(31); width.days
    16
    >>> width.note_failure(16); width.days
    1
    >>> width.note_success(); width.days
    2
    >>> width.note_success(); width.days
    4
    >>> width.note_failure(4); width.days
    2
    """

    def __init__(self, days: int, is_limit: bool = False) -> None:
        self.days = days
        # Whether `days` is known to be the most that works, so that a success does not double it.
        self._is_limit = is_limit
        self._has_just_failed = False
        # The width that worked just before it was doubled; 0 if it was not just doubled.
        self._last_good = 0

    def note_success(self) -> None:
        self._has_just_failed = False
        if self._is_limit:
            self._last_good = 0
        else:
            self._last_good = self.days
            self.days *= 2

    def note_failure(self, days: int, is_last_try: bool = False) -> None:
        """Narrow after a query for `days` days has failed."""
        if 0 < self._last_good < days:  # doubling went too far
            self.limit_to(self._last_good)
        else:
            half = max(1, (days + 1) // 2)
            self.days = 1 if self._has_just_failed or is_last_try else half
            self._is_limit = False
        self._has_just_failed = True
        self._last_good = 0

    def limit_to(self, days: int) -> None:
        self.days = days
        self._is_limit = True
