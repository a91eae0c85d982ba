"""`doctor`'s findings as text that is safe to post: no secret, name, account id or figure."""

import platform
import re
from collections.abc import Collection, Sequence
from importlib.metadata import version

from source_google_ads.catalog.gaql.query import unquoted
from source_google_ads.catalog.resources.resource import Resource
from source_google_ads.check.examination import CHECKS, Examination, Finding
from source_google_ads.common.redaction import redacted

# Text in straight or curly quotes.
_QUOTED = re.compile(r"""(?<!\w)['"\u2018\u201c].*?['"\u2019\u201d](?!\w)""")
# Addresses, resource names and numbers, but not the few digits in a name such as v25 or p100.
_PRIVATE = re.compile(r"\S*[@/]\S*|(?<![a-zA-Z\d])\d[\d.,:-]*|\d{4}[\d.,:-]*")


def public_report(resources: Sequence[Resource], examinations: Sequence[Examination], names: Collection[str]) -> str:
    """Build the report. `names` are the accounts' names, which are removed from Google's error messages."""
    custom_queries = [resource for resource in resources if resource.is_custom]
    # A custom query's name is the user's own text, so it gets a number instead.
    labels = {
        resource.name: f"custom query {number} (FROM {resource.query.resource})"
        for number, resource in enumerate(custom_queries, start=1)
    }
    private = _private_texts(custom_queries, names)
    public = _field_names(resources)
    lines = [
        "# source-google-ads doctor",
        f"\nConnector {version('source-google-ads')}, API {examinations[0].api_version}, "
        f"Python {platform.python_version()}.\n",
        "| Stream | Account | Result | Google's error | Request id |",
        "|---|---|---|---|---|",
    ]
    streams = [resource.name for resource in resources]
    checks_made = [check for check in CHECKS if any(check in examination.findings for examination in examinations)]
    for name in (*streams, *checks_made):
        label = labels.get(name, name)
        findings = _findings_by_account(name, examinations)
        for letter, finding in findings:
            lines.append(f"| {label} | {letter} | {_finding_cells(finding, private, public)} |")
        if not findings:
            has_rows = name in CHECKS or any(examination.rows[name] for examination in examinations)
            lines.append(f"| {label} | all | {'ok' if has_rows else 'ok, no rows'} | | |")
    return redacted("\n".join(lines)) + "\n"


def _private_texts(custom_queries: Sequence[Resource], account_names: Collection[str]) -> list[str]:
    """List the accounts' names and what the user typed in queries, longest first, since one may contain another."""
    texts = set(account_names)
    for resource in custom_queries:
        texts.add(resource.name.removeprefix("custom_"))
        for condition in resource.query.conditions:
            texts.update(unquoted(value) for value in condition.values)
    return sorted((text for text in texts if text), key=len, reverse=True)


def _field_names(resources: Sequence[Resource]) -> set[str]:
    """Give the names that are safe where Google quotes them: a field, its resource, or a metric without its prefix."""
    names = set()
    for resource in resources:
        for field in resource.query.fields:
            names.add(field)
            names.update(field.split(".", 1))
    return names


def _findings_by_account(name: str, examinations: Sequence[Examination]) -> list[tuple[str, Finding]]:
    """List the findings of a stream or check, each with the letter that stands for its account: A, B and so on."""
    findings = []
    for number, examination in enumerate(examinations):
        letter = chr(ord("A") + number)
        findings += [(letter, finding) for finding in examination.findings.get(name, ())]
    return findings


def _finding_cells(finding: Finding, private: Sequence[str], public: Collection[str]) -> str:
    """Give the table's last three cells: the result, Google's error and the request id."""
    if not finding.error:
        return f"{finding.what} | |"
    if finding.error.code == "BUG":
        return f"{finding.what} | None. A bug in the connector: {finding.error.explanation} |"
    message = _public_message(finding.error.explanation, private, public)
    return f"{finding.what} | {finding.error.code} {message} | {finding.error.request_id}"


def _public_message(message: str, private: Sequence[str], public: Collection[str]) -> str:
    """Fit Google's message in a cell, and hide all quoted text that is not `public`, the `private` texts, and ids."""

    def hide_unless_public(quoted: re.Match[str]) -> str:
        without_quotes = quoted[0][1:-1]
        return quoted[0] if without_quotes.lower() in public else "…"

    message = " ".join(message.replace("|", " ").split())
    message = _QUOTED.sub(hide_unless_public, message)
    for text in private:
        # Only where it stands alone, and not as part of a word or of a field's dotted name.
        message = re.sub(rf"(?<![\w.]){re.escape(text)}(?!\w|\.\w)", "…", message, flags=re.IGNORECASE)
    return _PRIVATE.sub("…", message)
