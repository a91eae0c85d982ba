"""`doctor`'s findings as text that is safe to post: no secret, name, account id or figure."""

import platform
import re
from collections.abc import Collection, Sequence
from importlib.metadata import version

from source_google_ads.catalog.gaql.query import unquoted
from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.check.examination import CHECKS, Examination, Finding
from source_google_ads.common.redaction import redacted

_QUOTED = re.compile(r"""(?<!\w)['"\u2018\u201c].*?['"\u2019\u201d](?!\w)""")
# Addresses, resource names and numbers, but not the few digits in a name such as v25 or p100.
_PRIVATE = re.compile(r"\S*[@/]\S*|(?<![a-zA-Z\d])\d[\d.,:-]*|\d{4}[\d.,:-]*")


def public_report(resources: Sequence[Resource], examinations: Sequence[Examination], names: Collection[str]) -> str:
    """Build the report. `names` are the accounts' names, which are removed from Google's error messages."""
    custom = [each for each in resources if each.is_custom]
    labels = {each.name: f"custom query {number} (FROM {each.query.resource})" for number, each in enumerate(custom, 1)}
    typed = [unquoted(value) for each in custom for condition in each.query.conditions for value in condition.values]
    private = sorted(
        filter(None, {*names, *typed, *(each.name.removeprefix("custom_") for each in custom)}), key=len, reverse=True
    )
    # Google quotes a field, its resource, or a metric without its prefix.
    public = {part for each in resources for field in each.query.fields for part in (field, *field.split(".", 1))}
    lines = [
        "# source-google-ads doctor",
        f"\nConnector {version('source-google-ads')}, API {examinations[0].api_version}, "
        f"Python {platform.python_version()}.\n",
        "| Stream | Account | Result | Google's error | Request id |",
        "|---|---|---|---|---|",
    ]
    for name in (*(each.name for each in resources), *CHECKS):
        found = [
            (chr(ord("A") + number), finding)
            for number, each in enumerate(examinations)
            for finding in each.findings.get(name, ())
        ]
        lines += [
            f"| {labels.get(name, name)} | {account} | {_cells(finding, private, public)} |"
            for account, finding in found
        ]
        if not found and (name not in CHECKS or any(name in each.findings for each in examinations)):
            has_rows = name in CHECKS or any(each.rows[name] for each in examinations)
            lines.append(f"| {labels.get(name, name)} | all | {'ok' if has_rows else 'ok, no rows'} | | |")
    return redacted("\n".join(lines)) + "\n"


def _cells(finding: Finding, private: Sequence[str], public: Collection[str]) -> str:
    if not finding.error:
        return f"{finding.what} | |"
    if finding.error.code == "BUG":
        return f"{finding.what} | None. A bug in the connector: {finding.error.said} |"
    said = " ".join(finding.error.said.replace("|", " ").split())
    said = _QUOTED.sub(lambda match: match[0] if match[0][1:-1].lower() in public else "…", said)
    for text in private:
        said = re.sub(rf"(?<![\w.]){re.escape(text)}(?!\w|\.\w)", "…", said, flags=re.IGNORECASE)
    return f"{finding.what} | {finding.error.code} {_PRIVATE.sub('…', said)} | {finding.error.request_id}"
