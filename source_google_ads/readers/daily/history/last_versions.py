"""Tell how the last version of each row of a day compares with a read, by the ledger or by the table."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from source_google_ads.catalog.records.ids import Identity
from source_google_ads.common.days import Span
from source_google_ads.readers.daily.history.figures import DROPPED, Figures, Hashes
from source_google_ads.state.ledgers.contents import Contents, digest_of, key_hashes
from source_google_ads.state.ledgers.figures import values_by_row
from source_google_ads.state.ledgers.snapshot import Snapshot
from source_google_ads.state.saved import TableDays

# One query of the table covers the days of a weekly read, and no more, since its rows are held in memory.
_DAYS_A_QUERY = 160


class LastVersion(NamedTuple):
    """What is known of a row's last version."""

    # It has the figures that the read has, or zeros if the read lacks the row.
    is_current: bool
    # In epoch microseconds; 0 if unknown.
    valid_from: int = 0
    # It may not be in the table.
    is_in_doubt: bool = False


# By the rows' keys.
LastVersions = dict[str, LastVersion]


def all_current(keys: Iterable[str]) -> LastVersions:
    return dict.fromkeys(keys, LastVersion(is_current=True))


def all_outdated(sent: Contents, keys_read: Collection[str]) -> LastVersions:
    """Judge a day that has changed in unknown rows. Its keys may be a list that it shares with other days."""
    has_same_keys = sent.key_digest == digest_of(key_hashes(keys_read))
    keys = keys_read if has_same_keys else [*(sent.keys or ()), *sent.gone]
    return dict.fromkeys(keys, LastVersion(is_current=False))


def in_ledger(sent: Contents, hashes: Sequence[Hashes]) -> LastVersions:
    """Judge a day by the ledger. `hashes` are the read's, in each way that the ledger may have hashed the day."""
    keys_read = hashes[0].fingerprints.keys()
    if not (sent.keys and sent.fingerprints and sent.valid_from):
        is_unchanged = any(sent.digest == hashed.digest for hashed in hashes)
        return all_current(keys_read) if is_unchanged else all_outdated(sent, keys_read)
    last_versions = {}
    for key, fingerprint, valid_from in zip(sent.keys, sent.fingerprints, sent.valid_from, strict=True):
        is_current = any(fingerprint == hashed.fingerprints.get(key, DROPPED) for hashed in hashes)
        last_versions[key] = LastVersion(is_current, valid_from, is_in_doubt=sent.digest is None)
    return last_versions


def with_lost_versions(in_table: LastVersions, recorded: LastVersions) -> LastVersions:
    """Add to the table's versions the later ones that it has lost, where they can be sent again as they were."""
    last_versions = dict(in_table)
    for key, version in recorded.items():
        valid_from_in_table = in_table[key].valid_from if key in in_table else 0
        if version.is_current and version.valid_from > valid_from_in_table:
            last_versions[key] = version._replace(is_in_doubt=True)
    return last_versions


class StoredVersions:
    """One account's last versions in a warehouse's table, for the days that the ledger cannot judge."""

    def __init__(self, table: TableDays, account_id: str, identity: Identity, figures: Figures) -> None:
        self._table = table
        self._account_id = account_id
        self._identity = identity
        self._figures = figures
        self._loaded = Span(0, 0)
        # By day and key.
        self._rows: defaultdict[int, dict[str, Mapping[str, Any]]] = defaultdict(dict)

    def rows_of(self, day: int) -> Mapping[str, Mapping[str, Any]]:
        """Give the figures and `valid_from` of each row's last version, by key. Days are read newest first."""
        if not self._loaded.first <= day <= self._loaded.last:
            self._load(Span(day - _DAYS_A_QUERY + 1, day))
        return self._rows[day]

    def compared(self, day: int, snapshot: Snapshot, unread_columns: Collection[str]) -> LastVersions:
        """Judge a day by the table, leaving out the figures that Google did not serve."""
        columns = [name for name in self._figures.columns if name not in unread_columns]
        read = dict(zip(snapshot.keys, values_by_row(snapshot, columns), strict=True))
        last_versions = {}
        for key, stored in self.rows_of(day).items():
            if key in read:
                is_current = self._has_figures(stored, dict(zip(columns, read[key], strict=True)))
            else:
                is_current = not any(stored[name] for name in self._figures.columns)
            last_versions[key] = LastVersion(is_current, stored["valid_from"])
        return last_versions

    def _has_figures(self, stored: Mapping[str, Any], figures: Mapping[str, Any]) -> bool:
        for name, value in figures.items():
            is_newer_than_version = stored[name] is None and name in self._figures.extra
            if (stored[name] or 0) != (value or 0) and not is_newer_than_version:
                return False
        return True

    def _load(self, span: Span) -> None:
        self._rows.clear()
        for row in self._table.rows(
            self._account_id, span, ["id", "segments_date", "valid_from", *self._figures.columns]
        ):
            row_id = row["id"].rpartition("|")[0]
            key = self._identity.key_of(row_id)
            if not row["valid_from"] or key == row_id:
                continue  # the user has added it
            rows = self._rows[row["segments_date"].toordinal()]
            if key not in rows or rows[key]["valid_from"] < row["valid_from"]:
                rows[key] = row
        self._loaded = span
