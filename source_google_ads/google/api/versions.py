"""The API's versions: which are tested, when they end, and which comes next."""

from datetime import date, timedelta

SUNSETS = {"v25": date(2027, 8, 1), "v26": date(2027, 11, 1)}
_NOTICE = timedelta(days=120)
# Google ends three or four versions a year.
_MOST_AHEAD = 6


def later_versions(version: str) -> list[str]:
    """List the versions to try once Google has ended this one."""
    return [f"v{int(version[1:]) + step}" for step in range(1, _MOST_AHEAD + 1)]


def version_warnings(configured: str, served: str, today: date) -> list[str]:
    """Warn if the configured version has ended, or if the one in use is untested or ends soon."""
    untested = "" if served in SUNSETS else f"API {served} is newer than this connector was tested with. "
    if served != configured:
        return [
            f"Google has ended API {configured}, so {served} is used instead. {untested}Set api_version to {served}."
        ]
    if untested:
        return [f"{untested}A field that it lacks is left out; upgrade the connector when you can."]
    if today < SUNSETS[served] - _NOTICE:
        return []
    return [
        f"Google's sunset of API {served} is in {SUNSETS[served]:%B %Y}. The connector then goes on with the next "
        "version by itself; upgrade it, or raise api_version, to choose the moment."
    ]
