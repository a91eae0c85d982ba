"""The docs agree with the code."""

import json
import re
from pathlib import Path

from dev.harness import Connection
from source_google_ads.catalog.records.columns import column_name
from source_google_ads.catalog.resources import BUILT_IN
from source_google_ads.config.form import specification
from source_google_ads.google.api.errors import RULES

ROOT = Path(__file__).resolve().parents[1]


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def anchors(path):
    headings = re.findall(r"^#+ (.+)", path.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_option_is_documented_with_its_default():
    lines = (page("options") + page("airbyte-state")).splitlines()
    rows = {key: row for row in lines if row.startswith("| `") for key in re.findall(r"`(\w+)`", row.split(" | ")[0])}
    for key, option in specification()["connectionSpecification"]["properties"].items():
        default = rows[key].split(" | ")[1].strip("`")
        assert "default" not in option or default in (option["default"], json.dumps(option["default"])), key


def test_each_of_the_other_connectors_30_streams_maps_to_ours_or_to_a_query_that_syncs(google, account):
    table = page("from-airbytes-connector").partition("## Streams")[2]
    targets = [re.findall(r"`(.+?)`", row) for row in table.splitlines() if re.match(r"\| [a-z_]+ \|", row)]
    assert len(targets) == 30 and all(targets)
    unknown = [target for row in targets for target in row if target not in BUILT_IN]
    queries = [{"name": f"q{number}", "query": query} for number, query in enumerate(unknown)]
    queries += json.loads(re.search(r'"custom_queries":(.+?)```', page("custom-queries"), re.DOTALL)[1])

    output = Connection(google, account, custom_queries=queries, start_date="2026-09-24").sync()
    assert all(request.status == 200 for request in output.requests) and not output.warnings


def test_the_examples_of_extra_fields_sync(google, account):
    in_form = specification()["connectionSpecification"]["properties"]["extra_fields"]["items"]["properties"]
    examples = json.loads(re.search(r'"extra_fields": (.+)', page("custom-queries"))[1])
    examples.append({key: option["examples"][0] for key, option in in_form.items()})

    output = Connection(google, account, [each["stream"] for each in examples], extra_fields=examples).sync()
    for each in examples:
        assert {column_name(field) for field in each["fields"]} <= output.records(each["stream"])[0].keys()


def test_the_codes_in_troubleshooting_are_in_the_error_table():
    codes = set(re.findall(r"`([A-Z_]{8,})`", page("troubleshooting")))
    assert codes - set(RULES) == {"UNRECOGNIZED_FIELD"}  # which the rule for all bad requests covers


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    for path in [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]:
        for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)", path.read_text()):
            target = path.parent / name if name else path
            assert target.exists() and (not anchor or anchor in anchors(target)), (path.name, name, anchor)
    listed = set(re.findall(r"docs/([\w-]+\.md)", (ROOT / "README.md").read_text()))
    assert listed == {path.name for path in (ROOT / "docs").glob("*.md")}
