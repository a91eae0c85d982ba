"""However little the ledger remembers, applying its differences gives the rows that were read."""

from hypothesis import given, settings
from hypothesis import strategies as st

from source_google_ads.state.ledgers.contents import Contents, compare, digest_of, key_hashes
from source_google_ads.state.ledgers.ledger import Ledger, Needs
from source_google_ads.state.ledgers.size_limit import size_cap

ALL_DAYS_MAY_SHARE = Needs(first_own_keys=99)
SHRINKS = {
    "nothing": lambda ledger: None,
    "some fingerprints": lambda ledger: ledger.trim(20, ALL_DAYS_MAY_SHARE),
    "all fingerprints": lambda ledger: ledger.trim(10**6, ALL_DAYS_MAY_SHARE),
    "all but a key list": lambda ledger: (
        ledger.expire(99, lambda _: False),
        ledger.share_keys(ALL_DAYS_MAY_SHARE, True),
    ),
    "trust": lambda ledger: ledger.forget_hashes(lambda _: True),
}
LOSSES = {f"keys over {size}": lambda ledger, size=size: ledger.give_up_keys(size) for size in (0, 80, 200)}
days = st.dictionaries(st.sampled_from([f"key {number}" for number in range(8)]), st.integers(1, 2)).map(
    lambda rows: {f"{key}/{copy}": value for key, value in rows.items() for copy in range(9)}
)


def steps(shrinks):
    return st.lists(
        st.tuples(st.integers(1, 3), days, st.sampled_from(sorted(shrinks)), st.sampled_from([1, 1, 0.5, 0])),
        max_size=25,
    )


def reading(rows, revision):
    fingerprints = key_hashes(f"{key}={value}" for key, value in rows.items())
    return Contents(digest_of(fingerprints), list(rows), fingerprints, revision)


def play(history):
    """Yield a day's table and rows after each read whose rows all went out."""
    blob, warehouse = b"", {1: {}, 2: {}, 3: {}}
    for revision, (unit, rows, shrink, delivered_share) in enumerate(history, 1):
        ledger, table, new, writes = Ledger(blob), warehouse[unit], reading(rows, revision), []
        if ledger.digest_of(unit) != new.digest:
            after, changed, needs_placeholder = compare(ledger.recall(unit), new, True, "placeholder")
            ledger.record(unit, after)
            writes = [row for row, wanted in zip(rows.items(), changed or [True] * len(rows), strict=True) if wanted]
            writes += [("placeholder", 0)] * needs_placeholder + [(key, None) for key in after.gone]
        (SHRINKS | LOSSES)[shrink](ledger)
        blob = ledger.encode()
        for key, value in writes[: int(len(writes) * delivered_share)]:
            table.pop(key, None) if value is None else table.update({key: (after.revision, value)})
        if delivered_share == 1:
            ledger.confirm()
            blob = ledger.encode()
            assert shrink not in SHRINKS or shrink == "trust" or not rows or Ledger(blob).digest_of(unit) == new.digest
            yield table, rows


@settings(max_examples=300)
@given(steps(SHRINKS))
def test_with_keys_the_table_equals_the_last_complete_read(history):
    for table, rows in play(history):
        assert {key: value for key, (_, value) in table.items()} == rows


@settings(max_examples=300)
@given(steps(SHRINKS | LOSSES))
def test_without_keys_the_greatest_revision_does(history):
    for table, rows in play(history):
        newest = max((written for written, _ in table.values()), default=0)
        assert {key: value for key, (written, value) in table.items() if written == newest and value} == rows


def test_keys_go_from_the_largest_units_first():
    ledger = Ledger()
    for unit, count in ((1, 10), (2, 2000), (3, 10)):
        ledger.record(unit, Contents(1, list(map(str, key_hashes(f"{unit} {n}" for n in range(count))))))
    ledger.confirm()
    ledger.give_up_keys(1000)

    assert len(ledger.encode()) <= 1000
    assert [ledger.recall(unit).keys is None for unit in (1, 2, 3)] == [False, True, False]


@given(st.lists(st.integers(0, 1000)), st.integers(0, 5000))
def test_the_water_level_is_the_highest_at_which_all_fit(sizes, room):
    level = size_cap(sizes, room)
    assert (level is None) == (sum(sizes) <= room)
    if level is not None:
        assert sum(min(size, level) for size in sizes) <= room < sum(min(size, level + 1) for size in sizes)
