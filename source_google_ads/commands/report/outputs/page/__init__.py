"""The page for a client: one file, with no script, that asks the network for nothing."""

import re
from contextlib import suppress
from datetime import date
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from source_google_ads.commands.report.outputs import wording
from source_google_ads.commands.report.outputs.excerpt import Layout
from source_google_ads.commands.report.outputs.page.sections import sections_of
from source_google_ads.commands.report.result import Report
from source_google_ads.common.problems import counted

_MOST_CHANGES = 200


def write(report: Report, draft: Path) -> None:
    layout = Layout(report)
    template = _environment().get_template("page.html")
    html = template.render(
        report=report,
        columns={column.name: column for column in layout.figures},
        judged=wording.judged_columns(report),
        sections=sections_of(report, layout),
        changes=report.changes(_MOST_CHANGES),
        account_names={account.id: account.name or _account_number(account.id) for account in report.accounts},
        # Only their text is shown. Their advice is for whoever runs the syncs.
        warnings=[note.text for note in report.notes if note.is_warning],
        notes=[_with_days_in_words(note.text) for note in report.notes if not note.is_warning],
    )
    draft.write_text(html, encoding="utf-8")


def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_without_controls,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        account_number=_account_number,
        by_text=wording.by_text,
        counted=counted,
        day_count=wording.day_count,
        day_text=wording.day_text,
        days_text=wording.days_text,
        figure_text=wording.figure_text,
        number_text=wording.number_text,
        symbols=wording.SYMBOLS,
        trend_of=wording.trend_of,
    )
    return environment


def _without_controls(value: object) -> object:
    """Clean every text on its way into the page, but not the template's own markup."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return wording.printable(value)
    return value


def _with_days_in_words(text: str) -> str:
    """Write a note's days as the rest of the page does.

    >>> _with_days_in_words("From 2026-08-03 on, but not 2026-13-01.")
    'From 3 August 2026 on, but not 2026-13-01.'
    """
    for day in re.findall(r"\d{4}-\d\d-\d\d", text):
        with suppress(ValueError):
            text = text.replace(day, wording.day_text(date.fromisoformat(day)))
    return text


def _account_number(account_id: int) -> str:
    """Write an account's id as Google Ads shows it.

    >>> _account_number(1234567890)
    '123-456-7890'
    """
    digits = f"{account_id:010}"
    return f"{digits[:3]}-{digits[3:6]}-{digits[6:]}"
