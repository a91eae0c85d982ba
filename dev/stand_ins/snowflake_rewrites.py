"""Make fakesnow's translation of a statement cheap. Runs in .venv-snowflake.

Left alone, it walks the whole statement for each of its 80 rewrites, though few of them change anything.
"""

from functools import partial

from fakesnow.cursor import FakeSnowflakeCursor
from sqlglot import exp

_edits = 0


def speed_up():
    translate = FakeSnowflakeCursor._transform
    FakeSnowflakeCursor._transform = lambda cursor, tree, values: translate(cursor, _Statement(tree), values).tree
    FakeSnowflakeCursor._describe_last_sql = _described_once(FakeSnowflakeCursor._describe_last_sql)
    exp.Expression.set = _counted(exp.Expression.set)
    exp.Expression.append = _counted(exp.Expression.append)


def _described_once(describe):
    """Most statements answer with a row of constants, whose columns cannot change."""
    columns = {}

    def described(cursor):
        sql = cursor._last_sql
        if cursor._last_params or "FROM" in sql.upper() or not sql.startswith("SELECT"):
            return describe(cursor)
        if sql not in columns:
            columns[sql] = describe(cursor)
        return columns[sql]

    return described


def _counted(edit):
    def counted(*arguments, **options):
        global _edits
        _edits += 1
        return edit(*arguments, **options)

    return counted


class _Statement:
    """A syntax tree and the list of its nodes, which is made again only after an edit."""

    def __init__(self, tree):
        self.tree = tree
        self._listed_at = None

    def transform(self, rewrite, copy, **options):
        """As sqlglot's, in place: the parts of a node that was replaced are passed over."""
        if self._listed_at != _edits:
            self._listed_at = _edits
            self._nodes = [(node, node.parent, node.arg_key, node.index) for node in self.tree.dfs()]
        if options:
            rewrite = partial(rewrite, **options)
        gone = set()
        for node, parent, key, index in self._nodes:
            if gone and id(parent) in gone:
                gone.add(id(node))
            elif (new := rewrite(node)) is not node:
                gone.add(id(node))
                self._listed_at = None
                if node is self.tree:
                    self.tree = new
                    break
                parent.set(key, new, index)
        return self
