"""Read SQL as BigQuery's with sqlglot, and put it in DuckDB's words so that it can be run."""

import re

import sqlglot
from sqlglot import exp
from sqlglot.tokens import TokenType

_TYPES = {"STRING", "INT64", "NUMERIC", "FLOAT64", "BOOL", "BYTES", "DATE", "TIMESTAMP"}
_DUCKDB_RELATION = re.compile(r'"(\w+)"\."(\w+)"\."(\w+)"')


def as_duckdb(sql: str) -> str:
    """Translate a statement whose tables DuckDB's adapter quoted; raise on what BigQuery lacks."""
    sql = _DUCKDB_RELATION.sub(r"`\1`.`\2`.`\3`", sql)
    _refuse_foreign_casts(sql)
    tree = sqlglot.parse_one(sql, read="bigquery")
    if unknown := tree.find(exp.Anonymous, exp.Command):
        raise ValueError(f"Not BigQuery's: {unknown.sql()}")
    for kind in list(tree.find_all(exp.DataType)):
        if kind.is_type("decimal"):
            kind.replace(exp.DataType.build("decimal(38, 9)"))  # DuckDB's own default keeps three places
    for call in list(tree.find_all(exp.SafeConvertBytesToString)):
        call.replace(exp.Anonymous(this="decode", expressions=[call.this]))  # sqlglot has no translation for it
    for cast in list(tree.find_all(exp.Cast)):
        if cast.is_type("binary"):
            cast.replace(exp.Anonymous(this="encode", expressions=[cast.this]))  # DuckDB's cast takes only ASCII
    return tree.sql("duckdb", unsupported_level=sqlglot.ErrorLevel.RAISE)


def _refuse_foreign_casts(sql: str) -> None:
    """Look at the tokens, since sqlglot's parser takes any dialect's types."""
    tokens = sqlglot.tokenize(sql, read="bigquery")
    opened_by = []
    for index, token in enumerate(tokens):
        if token.token_type is TokenType.L_PAREN:
            opened_by.append(tokens[index - 1].text.upper())
        elif token.token_type is TokenType.R_PAREN:
            opened_by.pop()
        elif token.token_type is TokenType.DCOLON:
            raise ValueError("Not BigQuery's: ::")
        elif token.token_type is TokenType.ALIAS and opened_by[-1:] == ["CAST"]:
            kind, after = tokens[index + 1 : index + 3]
            if kind.text.upper() not in _TYPES or after.token_type is not TokenType.R_PAREN:
                raise ValueError(f"Not BigQuery's: {kind.text}{after.text}")
