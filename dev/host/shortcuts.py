"""Spare dbt and PyAirbyte work that changes no result. The tests use these, and the benchmarks do not."""

import json
from typing import Any

import jinja2
from dbt_common.dataclass_schema import dbtClassMixin
from dbt_common.events.base_types import EventLevel
from dbt_common.events.event_manager import EventManager

from dev.host.undescribed import skip_generated_columns


def take_all() -> None:
    take_dbts()
    _reflect_only_columns()


def take_dbts() -> None:
    _compile_each_template_once()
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
