"""Spare dbt and PyAirbyte work that changes no result. The tests use these, and the benchmarks do not."""

import json
from typing import Any

import jinja2
from dbt.clients.jinja import MacroGenerator
from dbt_common.dataclass_schema import dbtClassMixin
from dbt_common.events.base_types import EventLevel
from dbt_common.events.event_manager import EventManager
from dbt_common.invocation import get_invocation_id

from dev.host.undescribed import skip_generated_columns

_PACKAGE = "source_google_ads"


def take_all() -> None:
    take_dbts()
    _reflect_only_columns()


def take_dbts() -> None:
    _compile_each_template_once()
    _load_each_macro_once_a_node()
    _ask_each_question_once_a_command()
    _validate_each_config_once()
    _drop_debug_events()
    skip_generated_columns()


def _compile_each_template_once() -> None:
    compile_template, compiled = jinja2.Environment.compile, {}

    def remembered(environment: jinja2.Environment, source: Any, *more: Any, **options: Any) -> Any:
        if more or options or not isinstance(source, str):
            return compile_template(environment, source, *more, **options)
        if (key := (type(environment), source)) not in compiled:
            compiled[key] = compile_template(environment, source)
        return compiled[key]

    jinja2.Environment.compile = remembered


def _load_each_macro_once_a_node() -> None:
    """dbt runs a macro's whole template again at each call. The package's macros set nothing in their context."""
    load = MacroGenerator.get_macro

    def remembered(generator: MacroGenerator) -> Any:
        if generator.macro.package_name != _PACKAGE:
            return load(generator)
        if not hasattr(generator, "loaded"):
            generator.loaded = load(generator)
        return generator.loaded

    MacroGenerator.get_macro = remembered


def _ask_each_question_once_a_command() -> None:
    """The package asks for its dialect thousands of times, and for a table's columns only once that is built."""
    call, answers = MacroGenerator.call_macro, {}

    def remembered(generator: MacroGenerator, *arguments: Any, **options: Any) -> Any:
        macro = generator.macro.unique_id
        if macro not in (f"macro.{_PACKAGE}.dialect", f"macro.{_PACKAGE}.columns_of"):
            return call(generator, *arguments, **options)
        key = (get_invocation_id(), macro, generator.context["execute"], *map(str, arguments))
        if key not in answers:
            answers[key] = call(generator, *arguments, **options)
        return answers[key]

    MacroGenerator.call_macro = remembered


def _validate_each_config_once() -> None:
    validate, valid = dbtClassMixin.validate.__func__, set()

    def remembered(kind: type, data: Any) -> None:
        if (key := (kind, json.dumps(data, default=repr))) not in valid:
            validate(kind, data)
            valid.add(key)

    dbtClassMixin.validate = classmethod(remembered)


def _drop_debug_events() -> None:
    """dbt formats each one, though no log takes them."""
    fire = EventManager.fire_event

    def unless_debug(manager: EventManager, event: Any, level: EventLevel | None = None, *more: Any, **options: Any):
        if (level or event.level_tag()) != EventLevel.DEBUG:
            fire(manager, event, level, *more, **options)

    EventManager.fire_event = unless_debug


def _reflect_only_columns() -> None:
    """PyAirbyte asks for each table's columns, and SQLAlchemy adds slow queries for what its tables never have."""
    import duckdb_engine  # only PyAirbyte's environment has it

    for part in ("pk_constraint", "foreign_keys", "unique_constraints", "check_constraints", "table_comment"):
        setattr(duckdb_engine.Dialect, f"get_multi_{part}", lambda *_, **__: [])
