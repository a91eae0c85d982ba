"""However little the ledger remembers, applying its differences gives the rows that were read."""

from array import array
from types import SimpleNamespace
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st
from xxhash import xxh32_intdigest

from source_google_ads.tracking import ledger as ledger_module
from source_google_ads.tracking.ledger import Ledger, digest_of
from source_google_ads.tracking.size_limit import water_level

scopes = st.dictionaries(st.sampled_from([f"key {number}" for number in range(12)]), st.integers(1, 2))
steps = st.tuples(st.integers(1, 3), scopes, st.sampled_from([None, 0, 60, 100, 130]), st.sampled_from([1, 1, 0.5, 0]))


def reading(rows):
    prints = array("I", (xxh32_intdigest(f"{key}={value}".encode()) for key, value in rows.items()))
    return SimpleNamespace(count=len(rows), digest=digest_of(prints), keys=list(rows), prints=prints)


@settings(max_examples=500)
@given(st.lists(steps, max_size=25), st.sampled_from([6, 12, 1000]))
def test_the_greatest_revision_always_equals_the_last_complete_read(history, most_keys):
    blob, warehouse = b"", {1: {}, 2: {}, 3: {}}
    with mock.patch.object(ledger_module, "MOST_KEYS", most_keys):
        for revision, (scope, rows, size, delivered_share) in enumerate(history, 1):
            ledger, table = Ledger(blob), warehouse[scope]
            writes = []
            if difference := ledger.compare(scope, reading(rows), revision, "placeholder"):
                changed = difference.changed or [True] * len(rows)
                writes = [row for row, wanted in zip(rows.items(), changed, strict=True) if wanted]
                writes += [("placeholder", 0)] * difference.needs_placeholder
                writes += [(key, None) for key in difference.vanished]
            if size is not None:
                ledger.shrink(size)
            blob = ledger.encode()
            for key, value in writes[: int(len(writes) * delivered_share)]:
                table.pop(key, None) if value is None else table.update({key: (difference.revision, value)})
            if delivered_share == 1:
                ledger.confirm()
                blob = ledger.encode()
                newest = max((written for written, _ in table.values()), default=0)
                assert {key: value for key, (written, value) in table.items() if written == newest and value} == rows
                assert size is not None or Ledger(blob).compare(scope, reading(rows), revision, "placeholder") is None


def test_keys_go_from_the_largest_scopes_first():
    ledger = Ledger()
    for scope, count in ((1, 10), (2, 2000), (3, 10)):
        ledger.compare(scope, reading({str(xxh32_intdigest(b"%d %d" % (scope, n))): 1 for n in range(count)}), 1, "x")
    ledger.confirm()
    ledger.shrink(1000)

    assert len(ledger.encode()) <= 1000
    assert [ledger.keys_of(scope) is None for scope in (1, 2, 3)] == [False, True, False]


@given(st.lists(st.integers(0, 1000)), st.integers(0, 5000))
def test_the_water_level_is_the_highest_at_which_all_fit(sizes, room):
    level = water_level(sizes, room)
    assert (level is None) == (sum(sizes) <= room)
    if level is not None:
        assert sum(min(size, level) for size in sizes) <= room < sum(min(size, level + 1) for size in sizes)
