"""The steps of `init`: sign in, choose, and write a config."""

import time
from pathlib import Path
from typing import Any

from source_google_ads.catalog.resources import PRESETS
from source_google_ads.commands.init.account_choice import AccountChoice
from source_google_ads.commands.init.answers import ACCESS_LEVELS, Answers, Dialogue, budget_of
from source_google_ads.commands.init.conversion import Conversion, converted
from source_google_ads.commands.init.files import Files
from source_google_ads.commands.init.signing_in import sign_in
from source_google_ads.common.log import SILENT, Log
from source_google_ads.config import Config
from source_google_ads.config.file import NO_CREDENTIALS, load_config
from source_google_ads.config.form import Findings, specification
from source_google_ads.config.queries import read_queries
from source_google_ads.engine.scheduling.forecast import forecast


def write_config(path: Path, answers: Answers, user: Dialogue, log: Log) -> bool:
    """Write a config. Give False if it holds a converted query that the user has yet to correct."""
    # All that can be checked now is, so that nobody signs in only to see an error.
    files = Files(path, answers)
    old = converted(answers.old_config) if answers.old_config else Conversion()
    options = old.options | ({"start_date": answers.start_date} if answers.start_date else {})
    _checked(options | {"resources": list(answers.resources)})
    if answers.access_level:
        user.ask("", "--access-level", budget_of, answers.access_level, None)

    signed_in = sign_in(answers, user, old)
    choice = AccountChoice(_checked({"credentials": signed_in.credentials}), signed_in.login_customer_id or old.login)
    if answers.access_level or "daily_operations_budget" not in options:
        question = f"The Cloud project's access level ({', '.join(ACCESS_LEVELS)})"
        budget = user.ask(question, "--access-level", budget_of, answers.access_level, "explorer")
        options["daily_operations_budget"] = budget

    user.say("\n".join(["The credentials reach:", *choice.lines()]))
    given = ",".join(answers.accounts) or (old.accounts and choice.readable_of(old.accounts, old.with_clients))
    accounts = user.ask("Accounts to read (ids with commas, or all)", "--customer-id", choice.options, given, "all")
    if excluded := [*options.pop("excluded_customer_ids", ()), *accounts.get("excluded_customer_ids", ())]:
        accounts["excluded_customer_ids"] = excluded
    question, given = f"Streams ({', '.join(PRESETS)}, or names)", ",".join(answers.resources) or old.resources
    resources = user.ask(question, "--resources", _resources, given, "overview, history")

    for note in (*signed_in.warnings, *old.notes, *choice.notes, *_notes(resources, options)):
        user.say(f"Note: {note}")
    options = {**accounts, "resources": resources, **options}
    user.say(files.write(signed_in, options))
    user.say(_forecast(_checked(options, log), options, choice))
    for problem in old.problems:
        user.say(f"Correct this in {path}: {problem}")
    return not old.problems


def _resources(answer: str) -> list[str]:
    names = [name.strip() for name in answer.split(",") if name.strip()]
    if not names:
        raise ValueError("it names no stream. Give, say, overview,history.")
    _checked({"resources": names})
    return names


def _notes(resources: list[str], options: dict[str, Any]) -> list[str]:
    notes = []
    if options["daily_operations_budget"] == ACCESS_LEVELS["explorer"]:
        notes.append("daily_operations_budget is 2880, for Explorer access. With Basic access, raise it to 15000.")
    if not any(each.base for each in _checked({"resources": resources}).resources):
        notes.append("Past budgets, bids and statuses will not be kept. To keep them, add history to resources.")
    return notes


def _forecast(config: Config, options: dict[str, Any], choice: AccountChoice) -> str:
    schema = specification()["connectionSpecification"]["properties"]["custom_queries"]["items"]
    queries = read_queries(options.get("custom_queries", []), schema, Findings())
    resources = [*config.resources, *(query for query in queries if not query.refusals)]
    return str(forecast(config, resources, choice.count_clients(config), int(time.time())))


def _checked(options: dict[str, Any], log: Log = SILENT) -> Config:
    """Check some options, with stand-ins for the required ones. Converted queries have been checked already."""
    return load_config({"credentials": NO_CREDENTIALS, "customer_id": "all", **options, "custom_queries": []}, log)
