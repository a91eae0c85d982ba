"""`doctor`'s findings as text that is safe to post: no secret, name, account id or figure."""

import platform
import re
from collections.abc import Collection, Sequence
from importlib.metadata import version

from source_google_ads.check.examination import SPEND_CHECK, Examination, Finding
from source_google_ads.gaql.query import unquoted
from source_google_ads.redaction import redacted
from source_google_ads.resources.resource import Resource

# Addresses, resource names, quoted text that is no field or resource, and numbers.
_PRIVATE = re.compile(
    r"""\S*[@/]\S*|(?<!\w)(['"])(?![a-z_]+\.[a-z0-9_.]+\1|[A-Z_]+\1).*?\1(?!\w)|(?<![a-zA-Z\d])\d[\d.,:-]*"""
)


def public_report(resources: Sequence[Resource], examinations: Sequence[Examination], names: Collection[str]) -> str:
    """`names` are those of the accounts, which Google's words might hold."""
    custom = [each for each in resources if each.is_custom]
    labels = {each.name: f"custom query {number} (FROM {each.query.resource})" for number, each in enumerate(custom, 1)}
    typed = [unquoted(value) for each in custom for condition in each.query.conditions for value in condition.values]
    private = sorted(
        filter(None, {*names, *typed, *(each.name.removeprefix("custom_") for each in custom)}), key=len, reverse=True
    )
    lines = [
        "# source-google-ads doctor",
        f"\nConnector {version('source-google-ads')}, API {examinations[0].api_version}, "
        f"Python {platform.python_version()}.\n",
        "| Stream | Account | Result | Google's error | Request id |",
        "|---|---|---|---|---|",
    ]
    for name in (*(each.name for each in resources), SPEND_CHECK):
        found = [
            (chr(ord("A") + number), finding)
            for number, each in enumerate(examinations)
            for finding in each.findings.get(name, ())
        ]
        lines += [
            f"| {labels.get(name, name)} | {account} | {_cells(finding, private)} |" for account, finding in found
        ]
        if not found and (name != SPEND_CHECK or any(name in each.findings for each in examinations)):
            has_rows = name == SPEND_CHECK or any(each.rows[name] for each in examinations)
            lines.append(f"| {labels.get(name, name)} | all | {'ok' if has_rows else 'ok, no rows'} | | |")
    return redacted("\n".join(lines)) + "\n"


def _cells(finding: Finding, private: Sequence[str]) -> str:
    if not finding.error:
        return f"{finding.what} | |"
    said = " ".join(finding.error.said.replace("|", " ").split())
    for text in private:
        said = re.sub(rf"(?<![\w.]){re.escape(text)}(?!\w|\.\w)", "…", said, flags=re.IGNORECASE)
    return f"{finding.what} | {finding.error.code} {_PRIVATE.sub('…', said)} | {finding.error.request_id}"
