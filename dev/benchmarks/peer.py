"""Airbyte's own Google Ads connector, from an environment of its own, pointed at the sandbox."""

import re
from datetime import date
from pathlib import Path

from dev.benchmarks.processes import Timing, arguments, timed
from dev.sandbox import Sandbox

_ENVIRONMENT = Path(__file__).resolve().parents[2] / ".venv-peer"


def read_keywords(google: Sandbox, account_id: int, first: date, last: date, folder: Path) -> Timing:
    """Read its built-in keyword_view; its custom queries would call Google over gRPC."""
    _point_at(google)
    oauth = {key: value for key, value in google.credentials("refresh_token").items() if key != "auth_type"}
    config = {
        "credentials": {**oauth, "developer_token": "unused"},
        "customer_id": str(account_id),
        "start_date": str(first),
        "end_date": str(last),
    }
    stream = {"name": "keyword_view", "json_schema": {}, "supported_sync_modes": ["full_refresh", "incremental"]}
    catalog = {"streams": [{"stream": stream, "sync_mode": "incremental", "destination_sync_mode": "append"}]}
    command = [_ENVIRONMENT / "bin" / "source-google-ads", "read", *arguments(folder, config=config, catalog=catalog)]
    return timed(google, command, folder / "peer.jsonl")


def _point_at(google: Sandbox) -> None:
    (manifest,) = _ENVIRONMENT.glob("lib/*/site-packages/source_google_ads/manifest.yaml")
    original = manifest.with_suffix(".original")
    if not original.exists():
        manifest.rename(original)
    text = original.read_text()
    text = text.replace("https://www.googleapis.com/oauth2/v3/token", google.env["GOOGLE_OAUTH_TOKEN_URL"])
    text = text.replace("https://googleads.googleapis.com", google.url)
    if re.search(r"https://[\w.]*googleapis\.com", text):
        raise RuntimeError("The peer's manifest still names a Google host.")
    manifest.write_text(text)
