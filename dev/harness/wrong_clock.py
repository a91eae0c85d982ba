"""A machine whose clock differs from Google's."""

from unittest import mock

import time_machine


def wrong_clock(error):
    """Have the commands that run inside take the time to be `error` later than the sandbox's."""
    travel = time_machine.travel
    return mock.patch.object(time_machine, "travel", lambda moment, **options: travel(moment + error, **options))
