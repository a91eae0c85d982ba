"""Many small accounts under one manager, and how long each waited."""

from collections import defaultdict
from itertools import pairwise

from dev.sandbox import seed_account

_ZONES = ("America/New_York", "Europe/Berlin", "Pacific/Auckland", "America/Los_Angeles")


def small_agency(google, active, dormant=0, days=40):
    """Return a manager and its clients, the active ones first."""
    manager = google.add_manager(9000000000)
    accounts = [
        google.add_account(1000000000 + number, manager=manager, time_zone=_ZONES[number % len(_ZONES)])
        for number in range(active + dormant)
    ]
    for account in accounts[:active]:
        seed_account(account, days=days, full=False, active=True)
    for account in accounts[active:]:
        account.first("campaign")
    return manager, accounts


def of(account):
    """Match an account's requests."""
    return lambda request: request.customer_id == account.id


def longest_waits(google, resource, after):
    """Give each account's longest wait for a report of `resource` (or the feed) that ends `after` the first request."""
    polls = defaultdict(list)
    for request in google.requests:
        is_poll = resource == "change_status" or "metrics." in (request.query or "")
        if request.resource == resource and is_poll and request.status == 200:
            polls[int(request.customer_id)].append(request.time)
    start, end = google.requests[0].time + after, google.clock.now()
    return {
        account: max(later - earlier for earlier, later in pairwise([*times, end]) if later > start)
        for account, times in polls.items()
    }
