"""One SELECT that a model wrote: what it reads, what it gives, and the rows that this rests on."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Literal, NamedTuple

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from core.records.facts import Kind
from core.stores.sandbox.database import BadQuery, Sandbox, Value

Tables = Mapping[str, Mapping[str, Kind]]

_ADDING = exp.Sum, exp.Avg, exp.Median
_MEASURING = (*_ADDING, exp.Min, exp.Max, exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Cast)
_ORDERING = exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between
_TESTING = exp.Predicate, exp.Count, exp.Length, exp.Select


class Name(NamedTuple):
    table: str
    column: str


class Output(NamedTuple):
    """One column of the result."""

    form: Literal["cell", "amount", "percentage", "truth", "number"]
    column: Name | None = None
    """That of a cell, or the one in whose unit an amount is."""


class Outcome(NamedTuple):
    rows: list[tuple[Value, ...]]
    basis: list[tuple[str, int]]
    """The table and `rowid` of each row that they rest on."""


class Statement:
    def __init__(self, text: str, tables: Tables) -> None:
        self._tables = tables
        try:
            found = [each for each in sqlglot.parse(text, "sqlite") if each]
        except (SqlglotError, RecursionError):
            raise BadQuery("it isn't valid SQL") from None
        if len(found) != 1 or not isinstance(found[0], exp.Select):
            raise BadQuery("it must be one SELECT")
        self._tree: exp.Select = found[0]
        self.text = " ".join(text.split()).rstrip("; ")
        self._check()

    @property
    def read(self) -> dict[str, list[str]]:
        """The columns of each table."""
        names = dict.fromkeys(name for _, name in self._columns(self._tree))
        tables = (each.name.lower() for each in self._tree.find_all(exp.Table))
        return {t: [n.column for n in names if n.table == t] for t in tables if t in self._tables}

    @property
    def added(self) -> set[Name]:
        """The columns that it sums or averages."""
        return {name for node, name in self._columns(self._tree) if isinstance(_use(node), _ADDING)}

    @property
    def measured(self) -> list[Name]:
        """The columns that it treats as figures, those too."""
        return [*dict.fromkeys(name for node, name in self._columns(self._tree) if _use(node))]

    @property
    def is_grouped(self) -> bool:
        return bool(self._tree.args.get("group"))

    @property
    def picks_a_row(self) -> bool:
        """The first in some order, or the one beside another."""
        steps = self._tree.find_all(exp.Add, exp.Sub)
        is_beside = any(isinstance(each.parent, exp.EQ) for each in steps)
        return is_beside or bool(self._tree.args.get("limit"))

    @property
    def totals_rows(self) -> bool:
        return bool(self._tree.find(exp.Count, *_ADDING))

    @property
    def denies(self) -> bool:
        """It looks for something that isn't so."""
        nulls = (each for each in self._tree.find_all(exp.Is) if not _is_negated(each))
        others = self._tree.find_all(exp.In, exp.Like, exp.Exists, exp.EQ)
        return bool(self._tree.find(exp.NEQ) or any(nulls) or any(map(_is_negated, others)))

    @property
    def literals(self) -> list[str]:
        return [each.name for each in self._tree.find_all(exp.Literal)]

    @property
    def sought(self) -> Iterator[tuple[Name, str]]:
        """Each text that a column is tested for being."""
        for node, name in self._columns(self._tree):
            if isinstance(test := node.parent, exp.EQ | exp.NEQ | exp.In):
                texts = (e for e in test.iter_expressions() if e.is_string)
                yield from ((name, text.name) for text in texts)

    @property
    def outputs(self) -> list[Output]:
        return [self._output(each) for each in self._tree.expressions]

    def run(self, sandbox: Sandbox) -> Outcome:
        tree = self._tree.copy()
        tree.transform(_as_people_mean_it, copy=False)
        _check_single_values(tree, sandbox)
        rows = _with_ties(tree, sandbox)
        basis: dict[tuple[str, int], None] = {}
        for select in tree.find_all(exp.Select):
            with suppress(BadQuery):  # a correlated subquery can't run alone
                basis |= dict.fromkeys(self._basis(select, sandbox))
        return Outcome(rows, [*basis])

    def _check(self) -> None:
        tree = self._tree
        known = {*self._tables, *(each.alias.lower() for each in tree.find_all(exp.CTE))}
        if unknown := [t.name for t in tree.find_all(exp.Table) if t.name.lower() not in known]:
            raise BadQuery(f"there is no table {unknown[0]!r}")
        if not self.read:
            raise BadQuery("it reads no table")
        if any(not isinstance(star.parent, exp.Count) for star in tree.find_all(exp.Star)):
            raise BadQuery("it must name its columns, and not select *")
        aliases = {each.alias.lower() for each in tree.find_all(exp.Alias)}
        for node in tree.find_all(exp.Column):
            if not (name := self._name(node)):
                if node.name.lower() not in aliases:  # SQLite would take it, quoted, for a text
                    raise BadQuery(f"there is no column {node.name!r}")
            elif self._tables[name.table][name.column] == "text" and _use(node):
                raise BadQuery(f"{name.column!r} doesn't hold plain figures in one unit")

    def _columns(self, root: exp.Expr) -> Iterator[tuple[exp.Column, Name]]:
        found = root.find_all(exp.Column, bfs=False)
        return ((node, name) for node in found if (name := self._name(node)))

    def _name(self, node: exp.Column) -> Name | None:
        """In the nearest table that has such a column."""
        column, select, near = node.name.lower(), node.parent_select, list[exp.Table]()
        while select:
            near, select = [*near, *_sources(select)], select.parent_select
        tables = [*near, *self._tree.find_all(exp.Table)]
        tables.sort(key=lambda table: table.alias_or_name.lower() != node.table.lower())
        names = (table.name.lower() for table in tables)
        return next((Name(t, column) for t in names if column in self._tables.get(t, ())), None)

    def _output(self, node: exp.Expr) -> Output:
        if isinstance(node, exp.Select):
            return self._output(node.expressions[0])
        if isinstance(node, exp.Alias | exp.Paren | exp.Subquery | exp.Min | exp.Max):
            return self._output(node.this)
        if isinstance(node, exp.Column):
            return Output("cell", self._name(node))
        if isinstance(node, exp.Predicate | exp.Not | exp.Connector):
            return Output("truth")
        if isinstance(node, (*_ADDING, exp.Add, exp.Sub, exp.Abs, exp.Round)):
            inner = self._output(node.this)
            return inner._replace(form="amount") if inner.form == "cell" else inner
        factors = (e for each in node.find_all(exp.Mul) for e in each.iter_expressions())
        is_share = node.find(exp.Div, exp.Avg) and any(e.name in ("100", "100.0") for e in factors)
        return Output("percentage" if is_share else "number")

    def _basis(self, select: exp.Select, sandbox: Sandbox) -> Iterator[tuple[str, int]]:
        tables = [each for each in _sources(select) if each.name.lower() in self._tables]
        if not tables:
            return
        rows = select.copy()
        rows.set("expressions", [exp.column("rowid", each.alias_or_name) for each in tables])
        is_reduced = _is_reduced(select) or select.args.get("distinct")
        for clause in ("group", "having", "distinct", "order", "limit", "offset") * bool(
            is_reduced
        ):
            rows.set(clause, None)
        for ids in _with_ties(rows, sandbox):
            found = zip(tables, ids, strict=True)
            yield from ((table.name.lower(), int(id_)) for table, id_ in found if id_)


def _sources(select: exp.Select) -> list[exp.Table]:
    return [each for each in select.find_all(exp.Table) if each.parent_select is select]


def _is_negated(test: exp.Expr) -> bool:
    return isinstance(test.parent, exp.Not) or bool(test.args.get("negate"))


def _is_reduced(select: exp.Select) -> bool:
    functions = (
        f for each in select.expressions for f in each.find_all(exp.AggFunc, exp.Anonymous)
    )
    return bool(select.args.get("group")) or any(f.parent_select is select for f in functions)


def _use(column: exp.Column) -> exp.Expr | None:
    """What treats it as a figure, if anything does: a sum by preference."""
    uses, node = list[exp.Expr](), column.parent
    while node:
        is_ranking = isinstance(node, exp.Ordered) and not node.index
        select = node.parent_select
        if isinstance(node, _MEASURING + _ORDERING) or (
            is_ranking and select and select.args.get("limit")
        ):
            uses.append(node)
        node = None if isinstance(node, _TESTING) else node.parent
    return max(uses, key=lambda use: isinstance(use, _ADDING), default=None)


def _as_people_mean_it(node: exp.Expr) -> exp.Expr:
    """In SQLite 1 / 2 is 0, and an empty cell is the least of all."""
    if isinstance(node, exp.Div):
        node.set("this", exp.Mul(this=exp.Literal.number("1.0"), expression=exp.paren(node.this)))
    elif isinstance(node, exp.Ordered):
        node.set("nulls_first", False)
    elif isinstance(node, exp.Median):  # which sqlglot would write as a function that SQLite lacks
        return exp.Anonymous(this="median", expressions=[node.this])
    return node


def _check_single_values(tree: exp.Select, sandbox: Sandbox) -> None:
    """Where one value is wanted and a subquery gives several, SQLite silently takes the first."""
    for subquery in tree.find_all(exp.Subquery):
        if isinstance(subquery.parent, exp.Binary | exp.Select | exp.Alias | exp.Paren):
            values = set()
            with suppress(BadQuery):
                values = set(sandbox.rows(subquery.this.sql("sqlite")))
            if len(values) > 1:
                raise BadQuery("a subquery gives several values where one is needed")


def _with_ties(select: exp.Select, sandbox: Sandbox) -> list[tuple[Value, ...]]:
    """A limit keeps the rows that tie with its last, and none that has nothing to be ranked by."""
    order, limit = select.args.get("order"), select.args.get("limit")
    if not (order and limit and limit.expression.is_int) or select.args.get("offset"):
        return sandbox.rows(select.sql("sqlite"))
    width, most = len(select.expressions), int(limit.expression.to_py())
    named = {each.alias: each.unalias() for each in select.expressions if each.alias}
    named |= {str(n): each.unalias() for n, each in enumerate(select.expressions, 1)}
    keys = [named.get(each.this.sql(), each.this).copy() for each in order.expressions]
    unlimited = select.select(*keys)
    unlimited.set("limit", None)
    rows = [row for row in sandbox.rows(unlimited.sql("sqlite")) if row[width] is not None]
    last = {row[width:] for row in rows[:most][-1:]}
    return [row[:width] for n, row in enumerate(rows) if n < most or row[width:] in last]
