"""The steps of `init`: sign in, choose, and write a config."""

import time
from pathlib import Path
from typing import Any

from source_google_ads.catalog.resources import PRESETS
from source_google_ads.commands.init.account_choice import AccountChoice
from source_google_ads.commands.init.answers import ACCESS_LEVELS, Answers, Dialogue, budget_of
from source_google_ads.commands.init.conversion import Conversion, convert
from source_google_ads.commands.init.files import OutputFiles
from source_google_ads.commands.init.signing_in import sign_in
from source_google_ads.common.log import SILENT, Log
from source_google_ads.config import Config
from source_google_ads.config.file import NO_CREDENTIALS, load_config
from source_google_ads.config.form import Findings, specification
from source_google_ads.config.queries import read_queries
from source_google_ads.engine.scheduling.forecast import forecast


def write_config(path: Path, answers: Answers, user: Dialogue, log: Log) -> bool:
    """Write a config. Return False if it holds a converted query that the user has yet to correct."""
    # All that can be checked now is, so that nobody signs in only to see an error.
    files = OutputFiles(path, answers)
    old = convert(answers.old_config) if answers.old_config else Conversion()
    options = dict(old.options)
    if answers.start_date:
        options["start_date"] = answers.start_date
    _trial_config(options | {"resources": list(answers.resources)})
    if answers.access_level:
        _ask_for_budget(answers, user)  # it only checks the flag

    signed_in = sign_in(answers, user, old)
    preferred_login = signed_in.login_customer_id or old.login
    choice = AccountChoice(_trial_config({"credentials": signed_in.credentials}), preferred_login)
    if answers.access_level or "daily_operations_budget" not in options:
        options["daily_operations_budget"] = _ask_for_budget(answers, user)

    account_options = _ask_for_accounts(answers, user, old, choice)
    excluded = [*options.pop("excluded_customer_ids", ()), *account_options.get("excluded_customer_ids", ())]
    if excluded:
        account_options["excluded_customer_ids"] = excluded
    resources = _ask_for_streams(answers, user, old)

    for note in (*signed_in.warnings, *old.notes, *choice.notes, *_notes(resources, options)):
        user.say(f"Note: {note}")
    options = {**account_options, "resources": resources, **options}
    user.say(files.write(signed_in, options))
    for note in files.keep_out_of_git_and_images(signed_in):
        user.say(f"Note: {note}")
    user.say(_forecast(options, choice, log))
    for problem in old.problems:
        user.say(f"Correct this in {path}: {problem}")
    return not old.problems


def _ask_for_budget(answers: Answers, user: Dialogue) -> int:
    """Get the daily operations that the Cloud project's access level allows."""
    question = f"The Cloud project's access level ({', '.join(ACCESS_LEVELS)})"
    return user.ask(question, "--access-level", budget_of, given=answers.access_level, default="explorer")


def _ask_for_accounts(answers: Answers, user: Dialogue, old: Conversion, choice: AccountChoice) -> dict[str, Any]:
    """List the accounts, and get the options that read those chosen: by the flag, the old config, or else the user."""
    user.say("\n".join(["The credentials reach:", *choice.lines()]))
    given = ",".join(answers.accounts)
    if not given and old.accounts:
        given = choice.carry_over(old.accounts, with_clients=old.with_clients)
    question = "Accounts to read (ids with commas, or all)"
    return user.ask(question, "--customer-id", choice.options_for, given=given, default="all")


def _ask_for_streams(answers: Answers, user: Dialogue, old: Conversion) -> list[str]:
    """Get the option `resources` from the flag, the old config, or else the user."""
    question = f"Streams ({', '.join(PRESETS)}, or names)"
    given = ",".join(answers.resources) or old.resources
    return user.ask(question, "--resources", _parse_streams, given=given, default="overview, history")


def _parse_streams(answer: str) -> list[str]:
    names = [name.strip() for name in answer.split(",") if name.strip()]
    if not names:
        raise ValueError("it names no stream. Give, say, overview,history.")
    _trial_config({"resources": names})
    return names


def _notes(resources: list[str], options: dict[str, Any]) -> list[str]:
    """Point out a small budget, and a choice of streams that keeps no history."""
    notes = []
    if options["daily_operations_budget"] == ACCESS_LEVELS["explorer"]:
        notes.append("daily_operations_budget is 2880, for Explorer access. With Basic access, raise it to 15000.")
    keeps_history = any(resource.history_of for resource in _trial_config({"resources": resources}).resources)
    if not keeps_history:
        notes.append("Past budgets, bids and statuses will not be kept. To keep them, add history to resources.")
    return notes


def _forecast(options: dict[str, Any], choice: AccountChoice, log: Log) -> str:
    """Forecast the new config's syncs, without the converted queries that cannot be read yet."""
    config = _trial_config(options, log)
    schema = specification()["connectionSpecification"]["properties"]["custom_queries"]["items"]
    queries = read_queries(options.get("custom_queries", []), schema, Findings())
    readable_queries = [query for query in queries if not query.refusals]
    return str(forecast(config, [*config.resources, *readable_queries], choice.count_clients(config), int(time.time())))


def _trial_config(options: dict[str, Any], log: Log = SILENT) -> Config:
    """Load some options as a config, with stand-ins for the required ones. A wrong one raises ConfigError.

    Converted queries are left out, since they have been checked already.
    """
    return load_config({"credentials": NO_CREDENTIALS, "customer_id": "all", **options, "custom_queries": []}, log)
