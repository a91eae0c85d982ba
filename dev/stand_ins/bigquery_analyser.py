"""Read lines of queries as JSON, and write the analyser's error, or null, for each query. Runs in .venv-bigquery."""

import json
import re
import sys

import wasmtime
from zetasql import types
from zetasql.core import wasm_client
from zetasql.core.exceptions import ZetaSQLError
from zetasql.core.local_service import ZetaSqlLocalService
from zetasql.wasi._pb2.zetasql.local_service.local_service_pb2 import AnalyzeResponse

_KINDS = {"INTEGER": "INT64", "FLOAT": "DOUBLE", "FLOAT64": "DOUBLE", "BOOLEAN": "BOOL"}
# What differs between two runs of one statement: a test's dataset, a stage or a lease's holder, and a time or an id.
_INCIDENTAL = re.compile(r"(?<=test_)[0-9a-f]{8}|(?<=[_'])[0-9a-f]{16}\b|\b1\d{9}\b")
_accepted = set()


def _cached_config():
    """Compiling the analyser takes far longer than running it."""
    config = wasmtime.Config()
    config.cache = True
    return config


def _type(field):
    if field.get("mode") == "REPEATED":
        element = _type(field | {"mode": "NULLABLE"})
        return types.Type(type_kind=types.TypeKind.TYPE_ARRAY, array_type=types.ArrayType(element_type=element))
    if field["type"] in ("RECORD", "STRUCT"):
        parts = [types.StructField(field_name=each["name"], field_type=_type(each)) for each in field["fields"]]
        return types.Type(type_kind=types.TypeKind.TYPE_STRUCT, struct_type=types.StructType(field=parts))
    return types.Type(type_kind=types.TypeKind[f"TYPE_{_KINDS.get(field['type'], field['type'])}"])


def _catalog(tables, language):
    """Hold each table both as `project.dataset.table` and as `project`.`dataset`.`table`."""
    functions = types.ZetaSQLBuiltinFunctionOptions(language_options=language)
    root = types.SimpleCatalog(name="bigquery", builtin_function_options=functions)
    for path, fields in tables.items():
        columns = [types.SimpleColumn(name=each["name"], type=_type(each), is_writable_column=True) for each in fields]
        *parents, name = path.split(".")
        catalog = root
        for parent in parents:
            if all(each.name != parent for each in catalog.catalog):
                catalog.catalog.append(types.SimpleCatalog(name=parent))
            catalog = next(each for each in catalog.catalog if each.name == parent)
        catalog.table.append(types.SimpleTable(name=name, column=columns))
        if parents:
            root.table.append(types.SimpleTable(name=path, column=columns))
    return root


def _names(sql):
    return re.findall(r"[\w.*-]+", sql.replace("`", ""))


def _shape(statement, tables):
    """Give all that the analyser's verdict on a statement depends on."""
    text = statement.decode().strip()
    fields = [tables.get(name) for name in _names(text)]
    return _INCIDENTAL.sub(lambda found: "#" * len(found[0]), text), json.dumps(fields)


def _groups(queries):
    """Group the queries that agree on each table that they name, even on its absence. A catalog is slow to register."""
    paths = {path for query in queries for path in query["tables"]}
    groups = []
    for number, query in enumerate(queries):
        seen = dict.fromkeys(paths.intersection(_names(query["sql"]))) | query["tables"]
        for tables, numbers in groups:
            if all(tables.get(path, fields) == fields for path, fields in seen.items()):
                tables.update(seen)
                numbers.append(number)
                break
        else:
            groups.append((seen, [number]))
    return groups


def _error(service, request, sql, tables):
    """Analyse each statement of a script, unless one of the same shape has been accepted."""
    script = sql.encode()
    place = request.parse_resume_location
    place.input = sql
    start = 0
    while script[start:].strip():
        statement, semicolon, _ = script[start:].partition(b";")
        if _shape(statement + semicolon, tables) in _accepted:
            start += len(statement + semicolon)
            continue
        place.byte_position = start
        try:
            # `service.analyze` would also turn the whole tree into Python objects, which is slow.
            reply = service.wasm_client.call_grpc_func("ZetaSqlLocalService_Analyze", request, AnalyzeResponse)
        except ZetaSQLError as error:
            return str(error)
        _accepted.add(_shape(script[start : reply.resume_byte_position], tables))
        start = reply.resume_byte_position
    return None


def _errors(service, language, queries):
    errors = [None] * len(queries)
    for tables, numbers in _groups(queries):
        existing = {path: fields for path, fields in tables.items() if fields is not None}
        catalog = service.register_catalog(simple_catalog=_catalog(existing, language)).registered_id
        request = types.AnalyzeRequest(
            options=types.AnalyzerOptions(language_options=language),
            registered_catalog_id=catalog,
            parse_resume_location=types.ParseResumeLocation(allow_resume=True),
        ).to_proto()
        for number in numbers:
            errors[number] = _error(service, request, **queries[number])
        service.unregister_catalog(registered_id=catalog)
    return errors


def main():
    wasm_client.Config = _cached_config
    service = ZetaSqlLocalService.get_instance()
    language = types.LanguageOptions.maximum_features()
    language.product_mode = types.ProductMode.PRODUCT_EXTERNAL  # BigQuery's types: no INT32, no DOUBLE
    language.reserved_keywords = ["QUALIFY"]
    for line in sys.stdin:
        print(json.dumps(_errors(service, language, json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
