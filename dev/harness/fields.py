"""Google's field list, which is not part of this repository."""

from pathlib import Path

_PATH = Path(__file__).resolve().parents[3] / "shared" / "google-ads" / "fields_v25.json.gz"
FIELDS_FILE = _PATH if _PATH.exists() else None
