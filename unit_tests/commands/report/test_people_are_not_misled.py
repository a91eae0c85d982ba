"""The page and the terminal: names stay text, tables add up, and a part never passes for the whole."""

import random
import re
from dataclasses import replace
from datetime import date
from decimal import Decimal
from html.parser import HTMLParser

import pytest

from dev.made_up_report import FIRST_ID, NOVEMBER, figures_of, made_up_report
from source_google_ads.cli.report_display import print_report
from source_google_ads.commands.report import outputs
from source_google_ads.commands.report.metrics import FIGURES
from source_google_ads.commands.report.outputs.page.charts import axis_levels, daily_chart
from source_google_ads.commands.report.outputs.wording import trend_of
from source_google_ads.commands.report.result import Change, Changes, Column, DailyTotal, Days, Kind, Note, Total

ONE_DAY = Days(NOVEMBER.first, NOVEMBER.first)
COLUMNS = {column.name: column for column in FIGURES}
HOSTILE = '"><script>alert(1)</script><img src=x>{{ 7 * 7 }} [bold]a[/] :smile: \x1b[2J\x9b\u202e'
WARNING = Note("Boots lacks 3 days.", "Run sync --to secret.duckdb.", is_warning=True)


class Page(HTMLParser):
    """A written page's elements and visible text."""

    def __init__(self, report, folder):
        super().__init__()
        outputs.write(report, folder / "report.html")
        self.html = (folder / "report.html").read_text()
        self.elements = []
        self._texts = []
        self.feed(self.html)
        self.text = " ".join("".join(self._texts).split())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.lasttag != "style":
            self._texts.append(data)

    def costs(self, part):
        """Give the costs in the part of the table that begins with this tag."""
        rows = re.search(rf"{part}(.*?)</t(body|foot)>", self.html.partition('"breakdown"')[2], re.DOTALL)[1]
        return [Decimal(cost.replace(",", "")) for cost in re.findall(r'"Cost">€([\d,.]+)', rows)]


def hostile_report():
    change = Change(NOVEMBER.first, 1234567890, HOSTILE, "Keyword", HOSTILE, "changed", "text", HOSTILE, HOSTILE)
    report = made_up_report(
        [HOSTILE, "Brand"],
        compare="previous",
        notes=[Note(HOSTILE), Note(HOSTILE, is_warning=True)],
        changes=lambda most: Changes([change], 1),
    )
    return replace(report, accounts=[replace(report.accounts[0], name=HOSTILE)])


def test_the_page_keeps_names_as_text_and_asks_for_nothing(tmp_path):
    page = Page(hostile_report(), tmp_path)

    assert "<script>alert(1)</script><img src=x>{{ 7 * 7 }}" in page.text
    assert not {tag for tag, _ in page.elements} & {"script", "img", "link", "iframe", "object"}
    assert not [attributes for _, attributes in page.elements if {"src", "href"} & set(attributes)]
    assert not re.search("url\\(|@import|https?:|[\x1b\x9b\u202e]", page.html)


def test_the_terminal_keeps_names_as_text(capsys):
    print_report(hostile_report())

    for printed in capsys.readouterr():
        assert "[bold]a[/] :smile:" in printed
        assert not re.search("[\x1b\x9b\u202e]", printed)


def test_an_incomplete_page_says_so_first_judges_nothing_and_keeps_the_advice_to_itself(tmp_path):
    whole = made_up_report(["Brand", "Generic"], compare="previous")
    page = Page(replace(whole, notes=[WARNING]), tmp_path)

    assert page.text.startswith("Incomplete: ")
    assert page.text.index(WARNING.text) < page.text.index("€")
    assert "secret" not in page.html
    assert not re.search("% (better|worse|✓|✕)", page.text)
    assert "incomplete" not in Page(whole, tmp_path).html.lower()


def test_the_page_shows_the_period_before_and_its_day_and_says_what_is_better(tmp_path):
    total = Total("EUR", figures_of([(1000, 100, 1200, 60, 0)]), figures_of([(1000, 125, 1000, 40, 0)]))
    text = Page(made_up_report(["Brand"], totals=lambda: [total]), tmp_path).text

    assert "Cost €1,200.00 ▲ 20.0% Was €1,000.00" in text
    assert "Cost per conversion €20.00 ▼ 20.0% better Was €25.00" in text
    assert "Clicks 100 ▼ 20.0% worse Was 125" in text
    assert "Return on ad spend" not in text
    assert "as they stood on 3 December 2026" in text


@pytest.mark.parametrize(
    ("old", "new", "text", "verdict"),
    [(0, 5, "from 0", "better"), (0, 0, "0.0%", ""), (1000, 995, "-0.5%", ""), (-10, -5, "+50.0%", "better")],
)
def test_a_change_from_an_odd_figure(old, new, text, verdict):
    trend = trend_of(COLUMNS["conversions"], {"conversions": new}, {"conversions": old}, may_judge=True)

    assert (str(trend), trend.verdict) == (text, verdict)


def test_the_sums_of_a_month_that_is_not_over_are_not_judged_against_a_whole_one(tmp_path):
    total = Total("EUR", figures_of([(1000, 100, 200, 20, 0)]), figures_of([(1000, 500, 1000, 50, 0)]))
    report = made_up_report(["Brand"], period=ONE_DAY, period_before=NOVEMBER, totals=lambda: [total])
    text = Page(replace(report, accounts=[replace(report.accounts[0], period_before=NOVEMBER)]), tmp_path).text

    assert "Conversions 20 ▼ 60.0% Was 50" in text
    assert "€10.00 ▼ 50.0% better" in text
    assert "This period has 1 day, and the one that it is compared with has 30." in text


def test_each_currency_has_totals_of_its_own(tmp_path, capsys):
    report = made_up_report(["Brand", "Generic"], currencies=("CHF", "EUR"))
    francs, euros = (total.figures["cost"] for total in report.totals())
    print_report(report)

    for text in (Page(report, tmp_path).text, capsys.readouterr().out):
        assert f"{francs:,.2f}" in text and f"{euros:,.2f}" in text
        assert f"{francs + euros:,.2f}" not in text


def test_a_table_of_very_many_rows_adds_up_folded_and_unfolded(tmp_path):
    report = made_up_report([f"Campaign {number}" for number in range(1010)], period=ONE_DAY, scale=100)
    page = Page(report, tmp_path)

    first = page.costs("<tbody>")
    unfolded = page.costs('<tbody class="unfolded">')
    folded, total = page.costs("<tfoot>")
    assert (len(first), len(unfolded)) == (25, 976)
    assert sum(first) + folded == sum(first + unfolded) == total == report.totals()[0].figures["cost"]
    assert "985 other rows" in page.text and "10 other rows" in page.text


def test_a_screen_of_80_columns_cuts_no_number_and_its_table_adds_up(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("FORCE_COLOR", "1")
    report = made_up_report([f"{'Long name ' * 5}{number}" for number in range(60)], period=ONE_DAY, compare="year")
    print_report(report)

    printed = re.sub("\x1b\\[[0-9;]*m", "", capsys.readouterr().out)
    assert max(map(len, printed.splitlines())) <= 80
    assert "…" not in printed and "Left out to fit: Impressions" in printed
    *costs, total = re.findall(r"^\S.*?  ([\d,]+\.\d\d) ", printed.partition("Totals in")[0], re.MULTILINE)
    assert len(costs) == 51 and "10 other rows" in printed
    assert f"{sum(Decimal(cost.replace(',', '')) for cost in costs):,}" == total
    assert "Moved most" in printed


def test_a_narrow_screen_still_says_where_a_row_belongs(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    report = made_up_report(["A campaign with a long name"])
    rows = [("A client with a long name", *row) for row in report.rows()]
    columns = [Column("account_name", "Account", Kind.TEXT, is_context=True), *report.columns]
    print_report(replace(report, accounts=[*report.accounts] * 2, columns=columns, rows=lambda: iter(rows)))

    assert re.search(r"\nA campaign with a long name .*\d\n  A client with a long name", capsys.readouterr().out)


def test_a_pipe_gets_each_row_whole_and_namesakes_get_their_ids(capsys, monkeypatch):
    monkeypatch.delenv("COLUMNS", raising=False)
    print_report(made_up_report(["Long name " * 20, "Same", "Same"], notes=[WARNING]))

    printed, warned = capsys.readouterr()
    (line,) = (line for line in printed.splitlines() if "Long name" in line)
    assert len(line.removeprefix("Long name " * 20).split()) == len(FIGURES)
    assert f"Same ({FIRST_ID + 1})" in printed and f"Same ({FIRST_ID + 2})" in printed
    assert "INCOMPLETE" in printed
    assert warned == f"Warning: {WARNING}\n"


def test_an_axis_includes_zero_and_every_value_in_even_steps():
    generator = random.Random(0)
    for _ in range(500):
        size = 10 ** generator.uniform(-3, 12)
        values = [generator.uniform(generator.choice([0, -size]), size) for _ in range(3)]
        levels = axis_levels(values, is_whole=False)

        assert 0 in levels and 2 <= len(levels) <= 6
        assert levels[0] <= min(values) and max(values) <= levels[-1]
        assert levels == pytest.approx([levels[0] + step * (levels[1] - levels[0]) for step in range(len(levels))])


def test_a_chart_tells_a_day_without_figures_from_a_day_without_spend():
    days = [
        DailyTotal("EUR", date(2026, 11, day), {"cost": cost}, {"cost": 10}) for day, cost in [(1, 40), (2, 0), (5, 10)]
    ]
    chart = daily_chart(COLUMNS["cost"], days, Days(date(2026, 11, 1), date(2026, 11, 5)), "EUR")

    assert [(gap.x, gap.width) for gap in chart.gaps] == [(40, 40)]
    assert re.findall(r"100\.0V([\d.]+)H", chart.bars) == ["0.0", "75.0"]
    assert chart.line_before.count("M") == 2
    assert "Highest: €40.00 on 1 November 2026" in chart.description
