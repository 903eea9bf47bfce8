"""Seeded random queries over the tables of sql_tables.py, whose answers do not depend on the order of any rows.

    model = Model(seed)
    model.write_tables(directory)
    for query, answer in model.cases(directory, 100):
        difference = csv_difference(what_faro_prints(query.sql), answer, query.is_ordered)
        assert not difference or is_doubtful(directory, query, answer)

A value's kind says what may be done with it. A "double" may be -0.0 or NaN, so it never becomes text, a divisor or an
integer. A "rough" one depends on the order of additions in its last digits, so it is only shown.
"""

import itertools
import random
import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from duck import DuckDB, identifier, literal
from sql_answers import Oracle
from sql_tables import random_tables

MOST_ROWS = 6000
FEW_ROWS = 70
# Kinds that compare with each other. Each can stand in for those after it.
FAMILIES = ["int", "decimal", "double"], ["date", "timestamp"], ["digits", "text"]
NUMBERS = FAMILIES[0]
LITERALS = {
    "int": ["0", "1", "2", "3", "(-1)", "7::BIGINT"],
    "huge": ["2", "9007199254740993"],
    "decimal": ["0.25", "1.5", "2.0", "3.000"],
    "double": ["0e0", "1.5::DOUBLE", "2::DOUBLE"],
    "digits": ["'1'", "'01'", "'2'"],
    "text": ["''", "'a'", "'b'", "'it''s'", "'é'"],
    "bool": ["true", "false"],
    "date": ["DATE '2024-02-29'", "DATE '2024-02-28'"],
    "timestamp": ["TIMESTAMP '2024-02-29 00:00:00'", "TIMESTAMP '2024-02-29 06:00:00'"],
    "list": ["[1, 2]", "[1]", "[]::INTEGER[]"],
    "struct": ["{'n': 1, 'w': 'a'}"],
    "map": ["MAP {'a': 1}"],
}

# In these templates, @ is the value at hand, #KIND is a literal, and $KIND is a column if there is one, or a literal.
# The kind of @: the kind of the result: the templates. "any" is each kind, and "same" is that of @.
EXPRESSIONS = {
    "any": {"bool": ["(@ IS NULL)"], "other": ["[@]", "{'v': @, 'i': $int}"], "same": ["CASE WHEN $int > 1 THEN @ END"]},
    "int": {
        "int": ["(@ + $int)", "(@ % 3)", "(@ // 2)", "(- @)", "abs(@)", "coalesce(@, $int)", "nullif(@, #int)",
                "@::BIGINT"],
        "decimal": ["(@ * 0.5)", "@::DECIMAL(18, 1)"],
        "double": ["(@ / 4)", "@::DOUBLE"],
        "digits": ["CAST(@ AS VARCHAR)"],
        "text": ["CASE WHEN @ < 1 THEN 'low' WHEN @ < 4 THEN $text END"],
        "list": ["[@::INTEGER, #int::INTEGER]"],
        "bool": ["(@ > $int)"],
    },
    "huge": {"int": ["(@ % 5)"], "text": ["CAST(@ AS VARCHAR)"]},
    "decimal": {"decimal": ["(@ + $int)", "(@ * 2)", "round(@)", "coalesce(@, $decimal)"], "double": ["@::DOUBLE"]},
    "double": {"double": ["(@ + $int)", "(- @)", "(@ * 0)", "floor(@)", "greatest(@, $double)"], "bool": ["isnan(@)"]},
    "digits": {"int": ["@::INTEGER"], "text": ["(@ || $text)"]},
    "text": {
        "text": ["upper(@)", "(@ || $text)", "left(@, 1)", "coalesce(@, '?')", "concat(@, '''', $int)", "trim(@)", "@[2:]"],
        "int": ["(length(@) % 9)"],
        "other": ["string_split(@, ' ')"],
    },
    "bool": {"bool": ["(NOT @)", "(@ OR $bool)"], "int": ["@::INTEGER"]},
    "date": {
        "date": ["(@::DATE + 1)"],
        "timestamp": ["(@ + INTERVAL 1 DAY)"],
        "int": ["month(@)"],
        "text": ["CAST(@ AS VARCHAR)"],
    },
    "timestamp": {
        "date": ["@::DATE"],
        "timestamp": ["date_trunc('month', @)"],
        "int": ["extract(hour FROM @)"],
        "other": ["(@ - #timestamp)"],
    },
    "list": {
        "int": ["len(@)", "@[1]", "list_sum(@)"],
        "list": ["list_transform(@, lambda e: (e + $int)::INTEGER)", "list_filter(@, lambda k: k > 1)", "list_sort(@)",
                 "[e * 2 FOR e IN @ IF e <> 2]"],
    },
    "struct": {"int": ["@.n", "@['n']"], "text": ["@.w", "struct_extract(@, 'w')"]},
    "map": {"int": ["@['a']", "cardinality(@)::INTEGER"], "list": ["map_values(@)"], "other": ["map_keys(@)"]},
}  # fmt: skip
CONDITIONS = {
    "any": ["@ IS NOT NULL"],
    "int": ["@ > $int", "@ <= $int + 9", "@ <> $decimal", "@ BETWEEN 0 AND 20", "@ IN (0, 1, 2, NULL)", "@ NOT IN (1, 3)",
            "@ % 2 = 0", "coalesce(@, 0) < 4"],
    "huge": ["@ <> #huge", "@ > 0"],
    "decimal": ["@ >= $int", "@ <> $double", "@ < 3.5"],
    "double": ["@ >= 0", "@ > $decimal", "@ <> 0", "@ < 'nan'::DOUBLE"],
    "digits": ["@ <> #digits", "@ <> 1"],
    "text": ["@ <> $text", "@ >= #text", "@ NOT LIKE 'a%'", "@ ILIKE '%a%'", "@ IS DISTINCT FROM #text"],
    "bool": ["@", "@ IS NOT TRUE"],
    "date": ["@ >= #date", "@ <= $timestamp"],
    "timestamp": ["@ >= $date", "@ <> #timestamp"],
    "list": ["list_contains(@, 1)", "len(@) > 0"],
    "struct": ["@.w IS NOT NULL", "@.n = 1"],
    "map": ["cardinality(@) > 0"],
}  # fmt: skip
# These work over windows too.
SUMS = {"same": ["sum(@)", "sum(@)", "sum(DISTINCT @)"]}
AGGREGATES = {
    "any": {"int": ["count(*)", "count(@)", "count(DISTINCT @)"], "same": ["min(@)", "max(@)"]},
    "int": {
        **SUMS,
        "int": ["bit_xor(@)", "quantile_disc(@, 0.5)"],
        "rough": ["avg(@)", "avg(DISTINCT @)", "stddev(@)", "var_pop(@)", "median(@)", "quantile_cont(@, 0.95)",
                  "covar_pop(@, $int)"],
    },
    "huge": SUMS,
    "decimal": {**SUMS, "rough": ["avg(@)", "stddev_pop(@)", "median(@)"]},
    "double": {**SUMS, "rough": ["avg(@)", "quantile_cont(@, 0.25)"]},
    "bool": {"bool": ["bool_or(@)", "bool_and(@)"], "int": ["count_if(@)"]},
}  # fmt: skip
# These do not. $any is some other column.
GROUP_AGGREGATES = {
    "any": {
        "int": ["count(DISTINCT (@, $any))"],
        "same": ["first(@ ORDER BY $any DESC, @)", "arg_min(@, ($any, @))"],
        "other": ["list(@ ORDER BY $any, @ DESC)[:20]", "list(DISTINCT @ ORDER BY @)[:20]"],
    },
    "int": {
        "other": ["quantile_disc(@, [0.25, 0.75])", "max(@, 3)", "histogram(@)"],
        "rough": ["covar_pop(DISTINCT @, $int)"],
    },
    "text": {"text": ["string_agg(@, '|' ORDER BY @)[:80]", "string_agg(DISTINCT @, '' ORDER BY @ DESC)[:80]"]},
}  # fmt: skip
RANKINGS = {"rank()": "int", "dense_rank()": "int", "percent_rank()": "rough", "cume_dist()": "rough"}
BY_POSITION = {
    "any": {
        "int": ["row_number()", "row_number()", "ntile(3)"],
        "same": ["lag(@)", "lead(@, 2)", "first_value(@)", "last_value(@ IGNORE NULLS)", "nth_value(@, 2)"],
    }
}
JOINS = ["JOIN"] * 4 + ["LEFT JOIN"] * 3 + ["RIGHT JOIN", "FULL JOIN"] * 2 + ["SEMI JOIN", "ANTI JOIN"]
ALIASES = ["c{}"] * 12 + ["C{}", "a b{}", 'q"{}', "it's{}", "t.{}", "é,{}"]


class Query(NamedTuple):
    sql: str
    is_ordered: bool  # whether the order of its rows is to be compared


class Value(NamedTuple):
    sql: str
    kind: str


class Column(NamedTuple):
    table: str  # its alias. Empty for the column that USING makes of two.
    name: str
    kind: str


class Relation(NamedTuple):
    """A query, or what FROM can name."""

    sql: str
    kinds: dict  # by the columns' names
    rows: int  # a guess
    is_ordered: bool = False


@dataclass
class Scope:
    """A FROM clause."""

    sql: str
    columns: list
    rows: int
    identity: list  # the columns in which two rows differ, if they do at all
    links: list = field(default_factory=list)  # the conditions of joins by commas, for WHERE
    hidden: frozenset = frozenset()  # names that would mean something else without their table's

    def seen_from(self, inner):
        hidden = self.hidden | {column.name for column in inner.columns}
        return replace(self, columns=[c for c in self.columns if c.table or c.name not in hidden], hidden=hidden)

    def part(self, columns):
        ambiguous = {column.name for column in self.columns if self.count(column.name) > 1}
        return replace(self, columns=columns, hidden=self.hidden | ambiguous)

    def count(self, name):
        return sum(column.name == name for column in self.columns)


def family(kind):
    return next((kinds for kinds in FAMILIES if kind in kinds), [kind])


def widest(one, other):
    return max(one, other, key=family(one).index)


def can_order(one, other):
    return other in family(one) and one in NUMBERS + FAMILIES[1]


def can_be_in(one, other):
    return one != "other" and other in family(one) or {one, other} == {"int", "huge"}


def can_equal(one, other):
    return can_be_in(one, other) or {one, other} == {"int", "digits"}


def quoted(name):
    return name if re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) else identifier(name)


def listed(items):
    return ", ".join(map(str, items))


def alias_of(value, name):
    """Before a dot, DuckDB would take a bare alias for a table's."""
    return Value(f"({quoted(name)})" if value.kind == "struct" else quoted(name), value.kind)


def settled(value):
    """Steps that lie far from all likely values make a rough one exact."""
    return Value(f"floor({value.sql} * 16 + 0.31831e0)", "double") if value.kind == "rough" else value


class Model:
    def __init__(self, seed):
        self.seed = seed
        self.tables = random_tables(random.Random(seed))

    def write_tables(self, directory, shuffle=None):
        with DuckDB() as db:
            for table in self.tables:
                table.write(db, directory, shuffle)

    def query(self, number, depth=None):
        """Queries nest at most `depth` deep. The paths in them are relative to the tables' directory."""
        rng = random.Random(f"{self.seed} {number}")
        return Writer(self.tables, rng).statement(rng.choice([0, 1, 1, 2, 2]) if depth is None else depth)

    def cases(self, directory, count, depth=None):
        """Yields `count` queries, each with DuckDB's answer. Passes over the few that DuckDB fails on, and most of
        those that have no rows."""
        failures = []
        with Oracle(directory) as oracle:
            for number in itertools.count():
                if not count:
                    return
                query = self.query(number, depth)
                if isinstance(answer := oracle.ask(query.sql), str):
                    failures.append(f"{query.sql}\n{answer}")
                    assert len(failures) <= 5 + number // 20, "DuckDB fails too often:\n" + "\n".join(failures)
                elif answer.rows or number % 4 == 0:
                    count -= 1
                    yield query, answer


class Writer:
    """Writes one query. `depth` is how much deeper a part may nest, and `most` is about how many rows it may have."""

    def __init__(self, tables, rng):
        self.tables, self.rng, self.pick = tables, rng, rng.choice
        self.numbers = itertools.count(1)
        self.with_ids = set()  # the aliases of tables, in which a row is told by its id
        self.ctes = []  # those that are in sight
        self.due = []  # those that FROM is to name next

    def chance(self, probability):
        return self.rng.random() < probability

    def some(self, items, least, most):
        return self.rng.sample(items, min(self.rng.randint(least, most), len(items)))

    def times(self, least, most):
        return range(self.rng.randint(least, most))

    def new_name(self):
        return self.pick(ALIASES).format(next(self.numbers))

    # Values

    def mention(self, scope, column):
        is_plain = scope.count(column.name) == 1 and column.name not in scope.hidden
        prefix = "" if not column.table or is_plain and self.chance(0.6) else f"{column.table}."
        name = quoted(column.name)
        return Value(prefix + (name.upper() if name.isascii() and self.chance(0.03) else name), column.kind)

    def column(self, scope, kinds=None):
        """None if there is none of these kinds."""
        columns = [column for column in scope.columns if not kinds or column.kind in kinds]
        return self.mention(scope, self.pick(columns)) if columns else None

    def key(self, scope):
        """Most likely one with few values."""
        columns = [column for column in scope.columns if column.name in ("k", "g", "day")]
        return self.mention(scope, self.pick(columns)) if columns and self.chance(0.6) else self.expression(scope)

    def constant(self, kind):
        return Value(self.pick(LITERALS[kind]), kind)

    def fill(self, template, value, scope):
        def part(match):
            if match[0] == "@":
                return value.sql
            if match[0] == "$any":
                return self.column(scope).sql
            column = match[1] == "$" and self.chance(0.6) and self.column(scope, [match[2]])
            return (column if column and column != value else self.constant(match[2])).sql

        return re.sub(r"@|([$#])([a-z]+)", part, template)

    def apply(self, templates, value, scope):
        groups = [*templates["any"].items(), *list(templates.get(value.kind, {}).items()) * 2]
        kind, template = self.pick([(kind, template) for kind, group in groups for template in group])
        return Value(self.fill(template, value, scope), value.kind if kind == "same" else kind)

    def expression(self, scope, kinds=None):
        """Of a column of these kinds, if there is one."""
        value = self.column(scope, kinds) or self.column(scope)
        while self.chance(0.3):
            value = self.apply(EXPRESSIONS, value, scope)
        return value

    def test(self, value, scope):
        return self.fill(self.pick(CONDITIONS["any"] + CONDITIONS.get(value.kind, [])), value, scope)

    def condition(self, scope, depth):
        if self.chance(0.3):
            form = self.pick(["({} OR {})", "({} OR {})", "{} AND {}", "NOT ({} AND {})"])
            return form.format(self.condition(scope, 0), self.condition(scope, depth))
        if depth > 0 and self.chance(0.6):
            return self.subquery_condition(scope, depth - 1)
        if self.chance(0.05):
            return f"{self.column(scope).sql} IS NULL"
        return self.test(self.expression(scope), scope)

    def comparable(self, left, right, fits):
        """A value of each scope, or two constants."""
        pairs = [(one, other) for one in left.columns for other in right.columns if fits(one.kind, other.kind)]
        alike = [(one, other) for one, other in pairs if one.name == other.name and one.name != "id"]
        keys = [(one, other) for one, other in alike if one.name == "k"]
        if not pairs:
            return self.constant("int"), self.constant("decimal")
        one, other = self.pick(self.pick([keys, keys, alike, alike, pairs]) or pairs)
        one, other = self.mention(left, one), self.mention(right, other)
        return (Value(f"({one.sql} + 1)", one.kind) if one.kind in NUMBERS and self.chance(0.1) else one), other

    def comparison(self, left, right, operators):
        operator = self.pick(operators)
        sides = [value.sql for value in self.comparable(left, right, can_equal if operator[0] in "=I" else can_order)]
        return f" {operator} ".join(self.some(sides, 2, 2))

    def thinning(self, scope):
        return f"{(self.column(scope, ['int']) or self.constant('int')).sql} % 7 = 1"

    def link(self, left, right):
        """A condition on two scopes, for a join or a correlated subquery."""
        equalities, others = ["="] * 5 + ["IS NOT DISTINCT FROM"], ["<", "<=", "<>"]
        if self.chance(0.1):
            return self.comparison(left, right, others)
        terms = [self.comparison(left, right, equalities) for _ in range(self.pick([1, 1, 1, 1, 2]))]
        if self.chance(0.2):
            terms.append(self.comparison(left, right, others))
        if self.chance(0.2):
            terms.append(self.condition(self.pick([left, right]), 0))
        return f"({' OR '.join(terms)})" if len(terms) > 1 and self.chance(0.15) else " AND ".join(terms)

    def aggregate(self, scope, is_window=False):
        value = self.expression(scope, NUMBERS if self.chance(0.5) else None)
        identified = [column for column in scope.columns if column.table in self.with_ids]
        if identified and self.chance(0.06):
            column = self.pick(identified)
            return Value(f"arg_max({self.mention(scope, column).sql}, {column.table}.id)", column.kind)
        call = self.apply(AGGREGATES if is_window or self.chance(0.8) else GROUP_AGGREGATES, value, scope)
        if call.sql.endswith(")") and self.chance(0.15):
            return Value(f"{call.sql} FILTER (WHERE {self.condition(scope, 0)})", call.kind)
        return call

    def directed(self, sql):
        direction = self.pick(["", "", " ASC", " DESC", " DESC"])
        return f"{sql}{direction}{self.pick(['', '', '', ' NULLS FIRST', ' NULLS LAST'])}"

    # Subqueries

    def inner(self, outer, depth, is_sparse=False):
        """The scope of a subquery, and its text from FROM on. A sparse one has few rows, which leave some key out."""
        scope = self.scope(depth, FEW_ROWS if outer.rows > FEW_ROWS else MOST_ROWS // 2, self.pick([1, 1, 1, 1, 2]))
        outer = outer.seen_from(scope)
        links = [self.link(outer, scope)] if outer.columns and self.chance(0.65) else []
        if is_sparse:
            links.append(self.thinning(scope))
        return scope, self.from_where(scope, depth, links)

    def scalar(self, outer, depth):
        scope, rest = self.inner(outer, depth)
        if self.chance(0.15):
            value = self.column(scope)
            return Value(f"(SELECT {value.sql} {rest} ORDER BY {self.directed(1)} LIMIT 1)", value.kind)
        # Unlike a join, a count gives 0 and not NULL for a row that nothing matches.
        counts = [Value("count(*)", "int"), Value("count(*) + 1", "int")]
        value = self.pick(counts) if self.chance(0.3) else settled(self.aggregate(scope))
        return Value(f"(SELECT {value.sql} {rest})", value.kind)

    def subquery_condition(self, outer, depth):
        form = self.pick(["EXISTS", "EXISTS", "NOT EXISTS", "IN", "IN", "NOT IN", "ANY", "ALL", "scalar", "scalar", "query"])
        if form == "scalar":
            value = self.scalar(outer, depth)
            other = value.kind != "other" and self.column(outer, family(value.kind))
            return f"{other.sql} {self.pick(['=', '<>', '<=', '>='])} {value.sql}" if other else self.test(value, outer)
        if form == "query":
            query = self.query(depth, MOST_ROWS)
            scope = self.named(query._replace(sql=f"({query.sql})"))
            one, other = self.comparable(outer, scope, can_be_in)
            return f"{one.sql} IN (SELECT {other.sql} FROM {scope.sql})"
        scope, rest = self.inner(outer, depth, is_sparse=form in ("NOT EXISTS", "NOT IN", "ALL"))
        if "EXISTS" in form:
            return f"{form} (SELECT {self.pick(['*', '1'])} {rest})"
        one, other = self.comparable(outer, scope, can_be_in if "IN" in form else can_order)
        operator = "" if "IN" in form else self.pick(["< ", ">= ", "<> "] if form == "ALL" else ["= ", "> ", "<> "])
        grouping = self.pick(["", "", "", "", " GROUP BY 1 HAVING count(*) > 1"])
        return f"{one.sql} {operator}{form} (SELECT {other.sql} {rest}{grouping})"

    # FROM

    def named(self, relation, has_id=False, alias=None):
        sql = relation.sql
        if not alias:
            alias = f"t{next(self.numbers)}"
            sql += self.pick([" ", " AS "]) + alias
            if not has_id and self.chance(0.1):
                relation = relation._replace(kinds={self.new_name(): kind for kind in relation.kinds.values()})
                sql += f"({listed(map(quoted, relation.kinds))})"
        if has_id:
            self.with_ids.add(alias)
        columns = [Column(alias, name, kind) for name, kind in relation.kinds.items()]
        return Scope(sql, columns, relation.rows, columns[:1] if has_id else columns)

    def some_table(self, most):
        tables = [table for table in self.tables if table.rows <= max(most, 16)]
        return self.rng.choices(tables, [8 if table.rows > 1 else 1 for table in tables])[0]

    def table(self, most):
        table = self.some_table(most)
        relation = Relation(literal(table.path), table.kinds, table.rows)
        if table.files == 1 and table.name not in self.with_ids and self.chance(0.3):
            return self.named(relation, True, table.name)
        return self.named(relation._replace(sql=f"read_parquet({relation.sql})") if self.chance(0.1) else relation, True)

    def values(self):
        kinds = {"k": self.pick(NUMBERS), "g": "text", self.new_name(): self.pick(sorted(LITERALS))}
        rows = [
            listed("NULL" if row and self.chance(0.2) else self.constant(kind).sql for kind in kinds.values())
            for row in self.times(1, 5)
        ]
        alias = f"t{next(self.numbers)}"
        sql = f"(VALUES {listed(f'({row})' for row in rows)}) {alias}({listed(map(quoted, kinds))})"
        return self.named(Relation(sql, kinds, len(rows)), alias=alias)

    def source(self, depth, most):
        if self.due:
            return self.named(self.due.pop())
        if self.ctes and self.chance(0.3):
            return self.named(self.pick(self.ctes))
        if depth > 0 and self.chance(0.45):
            query = self.query(depth - 1, most)
            return self.named(query._replace(sql=f"({query.sql})"))
        return self.values() if self.chance(0.05) else self.table(most)

    def scope(self, depth, most, sources=None):
        sources = max(sources or self.pick([1, 1, 1, 1, 2, 2, 2, 3, 4]), len(self.due))
        scope = self.source(depth, most if sources == 1 or self.chance(0.3) else min(most, FEW_ROWS))
        joins = [self.join_on] * 9 + [self.join_using] * 3 + [self.join_by_comma] * 3
        joins += [self.join_naturally, self.join_as_of, self.join_across, self.join_laterally]
        for _ in range(sources - 1):
            if scope.rows > most and not self.due:
                break
            # A comma binds less tightly than JOIN, so only commas follow it.
            join = self.join_by_comma if scope.links else self.join_on if self.due else self.pick(joins)
            scope = join(scope, depth, 4 * most // max(scope.rows, 1))
        return scope

    def joined(self, left, join, right, condition=""):
        sql = f"{left.sql}{'' if join == ',' else ' '}{join} {right.sql} {condition}".rstrip()
        if "SEMI" in join or "ANTI" in join:
            return replace(left, sql=sql)
        columns = left.seen_from(right).columns + right.seen_from(left).columns
        rows = max(left.rows, right.rows, left.rows * right.rows // (1 if "CROSS" in join else 4))
        return Scope(sql, columns, rows, left.identity + right.identity, left.links)

    def join_on(self, left, depth, most):
        right = self.source(depth, most)
        if right.rows < most // 4 and self.chance(0.1):
            right = self.join_on(right, 0, most // max(right.rows, 1))
            right.sql = f"({right.sql})"
        return self.joined_on(left, self.pick(JOINS), right)

    def joined_on(self, left, join, right):
        ours, theirs = left.seen_from(right), right.seen_from(left)
        thinning = f" AND {self.thinning(theirs)}" if self.chance(0.7 if "ANTI" in join else 0.1) else ""
        return self.joined(left, join, right, f"ON {self.link(ours, theirs)}{thinning}")

    def join_by_comma(self, left, depth, most):
        right = self.source(depth, most)
        return replace(self.joined(left, ",", right), links=[*left.links, (left, right)])

    def join_across(self, left, depth, most):
        return self.joined(left, "CROSS JOIN", self.source(depth, most // 4))

    @staticmethod
    def shared(left, right):
        """What USING can name: the kind of each."""
        ours = {c.name: c.kind for c in left.columns if not c.table or left.count(c.name) == 1}
        pairs = [(c.name, ours[c.name], c.kind) for c in right.columns if c.name in ours]
        return {name: widest(one, other) for name, one, other in pairs if one in family(other) and one != "other"}

    def merged(self, left, join, right, names, condition=""):
        scope, kinds = self.joined(left, join, right, condition), self.shared(left, right)
        if scope.columns is not left.columns:
            scope.columns += [Column("", name, kinds[name]) for name in names]
        return scope

    def join_using(self, left, depth, most):
        right = self.source(depth, most)
        if not (names := self.some(list(self.shared(left, right)), 1, self.pick([1, 1, 2]))):
            return self.joined_on(left, "JOIN", right)
        return self.merged(left, self.pick(JOINS), right, names, f"USING ({listed(map(quoted, names))})")

    def join_naturally(self, left, depth, most):
        table = self.table(most)
        if not (names := self.some(list(self.shared(left, table)), 1, 2)):
            return self.join_on(left, depth, most)
        own, name = self.expression(table), self.new_name()
        sql = f"(SELECT {listed(map(quoted, names))}, {own.sql} AS {quoted(name)} FROM {table.sql})"
        kinds = {column.name: column.kind for column in table.columns}
        alias = f"t{next(self.numbers)}"
        right = Relation(f"{sql} {alias}", {**{name: kinds[name] for name in names}, name: own.kind}, table.rows)
        return self.merged(left, f"NATURAL {self.pick(JOINS)}", self.named(right, alias=alias), names)

    def join_as_of(self, left, depth, most):
        """No two rows on the right are equally near."""
        if (moment := self.column(left, FAMILIES[1])) and self.chance(0.5):
            table, count = self.some_table(MOST_ROWS), self.new_name()
            kinds = {self.new_name(): table.kinds["day"], self.new_name(): "text", count: "int"}
            items = listed(f"{sql} AS {quoted(name)}" for sql, name in zip(["day", "g", "count(*)"], kinds))
            right = self.named(Relation(f"(SELECT {items} FROM {literal(table.path)} GROUP BY ALL)", kinds, 30))
            day, word = (self.mention(right, column).sql for column in right.columns[:2])
            text = self.column(left, ["text"]) or self.constant("text")
            terms = [f"{moment.sql} {self.pick(['>=', '>', '<='])} {day}", f"{text.sql} = {word}"]
        else:
            right = self.table(FEW_ROWS)
            ours, theirs = left.seen_from(right), right.seen_from(left)
            if not (number := self.column(ours, ["int"])):
                return self.join_on(left, depth, most)
            terms = [f"{number.sql} {self.pick(['>=', '<', '<='])} {right.columns[0].table}.id"]
            terms += [self.comparison(ours, theirs, ["="]) for _ in self.times(0, 1)]
        scope = self.joined(left, self.pick(["ASOF JOIN", "ASOF LEFT JOIN"]), right, f"ON {' AND '.join(terms)}")
        return replace(scope, rows=left.rows)

    def join_laterally(self, left, depth, most):
        if (items := self.column(left, ["list"])) and self.chance(0.7):
            alias, name = f"t{next(self.numbers)}", self.new_name()
            right = self.named(Relation(f"unnest({items.sql}) {alias}({quoted(name)})", {name: "int"}, 2), alias=alias)
        else:
            scope, rest = self.inner(left, 0)
            if self.chance(0.5):
                select = self.select([settled(self.aggregate(scope))], rest, 1)
            else:
                select = self.select([self.column(scope) for _ in self.times(1, 2)], f"{rest} ORDER BY ALL LIMIT 2", 2)
            right = self.named(select._replace(sql=f"LATERAL ({select.sql})"))
        return self.joined(left, "CROSS JOIN", right)

    def from_where(self, scope, depth, links=()):
        terms = list(links)
        for left, right in scope.links:
            sides = ([column for column in scope.columns if column in side.columns] for side in (left, right))
            terms.append(self.link(*map(scope.part, sides)))
        if self.chance(0.25 if terms else 0.55):
            terms.append(self.condition(scope, depth))
        return f"FROM {scope.sql}" + (f" WHERE {' AND '.join(terms)}" if terms else "")

    # Queries. Only the outermost (`is_shown`) may have rough values, or columns without names of their own.

    def select(self, values, rest, rows, is_shown=False, names=None, start="SELECT"):
        names, items = list(names or [None] * len(values)), []
        for place, value in enumerate(values):
            own = re.fullmatch(r"(?:\w+\.)?(k|g|day)", value.sql, re.IGNORECASE)
            if not names[place] and own and own[1].islower() and own[1] not in names:
                names[place] = own[1]
                items.append(value.sql)
            elif not names[place] and not own and is_shown and self.chance(0.3):
                names[place] = place
                items.append(value.sql)
            else:
                names[place] = names[place] or self.new_name()
                items.append(f"{value.sql} AS {quoted(names[place])}")
        return Relation(f"{start} {listed(items)} {rest}", dict(zip(names, (value.kind for value in values))), rows)

    def projection(self, depth, most, is_shown):
        scope = self.scope(depth, most)
        values = [self.key(scope), *(self.expression(scope) for _ in self.times(0, 3))]
        names, rows = [None] * len(values), scope.rows
        numbers = [column for column in scope.columns if column.kind in NUMBERS and column.name not in ("k", "id")]
        if depth > 0 and self.chance(0.25):
            values.append(self.scalar(scope, depth - 1))
        elif depth > 0 and self.chance(0.15):
            values.append(Value(f"({self.subquery_condition(scope, depth - 1)})", "bool"))
        elif self.chance(0.2):
            names[-1] = self.new_name()
            values.append(self.apply(EXPRESSIONS, alias_of(values[-1], names[-1]), scope))
        elif (items := self.column(scope, ["list"])) and self.chance(0.5):
            values.append(Value(f"unnest({items.sql})", "int"))
            rows *= 2
        elif numbers and self.chance(0.2):
            # The alias has a column's name, and in WHERE the column wins.
            column = self.pick(numbers)
            values.append(Value(f"1 - {self.mention(scope, column).sql}", column.kind))
            names.append(column.name)
        names += [None] * (len(values) - len(names))
        start = "SELECT DISTINCT" if self.chance(0.2) else "SELECT"
        return self.select(values, self.from_where(scope, depth), rows, is_shown, names, start)

    def star(self, depth, most, is_shown):
        scope = self.scope(depth, most)
        rest = self.from_where(scope, depth)
        if is_shown and self.chance(0.6):
            return Relation(self.pick(["SELECT * ", "SELECT * ", "SELECT DISTINCT * ", ""]) + rest, {}, scope.rows)
        table = self.pick([column.table for column in scope.columns if column.table])
        columns = [column for column in scope.columns if column.table == table]
        sql = f"{table}.*" if any(column.table != table for column in scope.columns) else "*"
        kinds = {column.name: column.kind for column in columns}
        if dropped := self.some(columns, 0, min(3, len(columns) - 1)):
            sql += f" EXCLUDE ({listed(quoted(column.name) for column in dropped)})"
            kinds = {column.name: column.kind for column in columns if column not in dropped}
        if self.chance(0.3):
            name, value = self.pick(list(kinds)), self.expression(scope)
            sql += f" REPLACE ({value.sql} AS {quoted(name)})"
            kinds[name] = value.kind
        elif self.chance(0.2):
            old, new = self.pick(list(kinds)), self.new_name()
            sql += f" RENAME ({quoted(old)} AS {quoted(new)})"
            kinds = {new if name == old else name: kind for name, kind in kinds.items()}
        return Relation(f"SELECT {sql} {rest}", kinds, scope.rows)

    def first_of_each(self, depth, most, is_shown):
        scope = self.scope(depth, most)
        keys, values = [self.key(scope).sql for _ in self.times(1, 2)], [self.expression(scope) for _ in self.times(1, 3)]
        order = [*keys[: self.rng.randint(0, 2)], self.column(scope).sql, *range(1, len(values) + 1)]
        rest = f"{self.from_where(scope, depth)} ORDER BY {listed(map(self.directed, order))}"
        names = [self.new_name() for _ in values]
        select = self.select(values, rest, min(scope.rows, 30), False, names, f"SELECT DISTINCT ON ({listed(keys)})")
        return select._replace(sql=f"FROM ({select.sql})") if not is_shown else select._replace(kinds={})

    def aggregation(self, depth, most, is_shown):
        scope = self.scope(depth, MOST_ROWS)
        keys = [self.key(scope) for _ in range(self.pick([0, 1, 1, 1, 2, 2, 3]))]
        keys = list({key.sql.lower().split(".")[-1]: key for key in keys}.values())
        calls = [self.aggregate(scope) for _ in self.times(0 if keys and self.chance(0.2) else 1, 3)]
        groups = Scope("", [], 30, [])
        values = [call if is_shown else settled(call) for call in calls]
        values = [self.apply(EXPRESSIONS, v, groups) if v.kind != "rough" and self.chance(0.15) else v for v in values]
        rest, texts, shown = self.from_where(scope, depth), [key.sql for key in keys], keys
        names = [None] * len(keys)
        form = self.pick(["plain"] * 4 + ["ALL"] * 3 + ["positions", "aliases", "ROLLUP", "CUBE", "SETS"]) if keys else None
        if form == "plain":
            rest += f" GROUP BY {listed(texts)}"
            shown = self.some(keys, 1, 3) if self.chance(0.3) else keys
            names = [None] * len(shown)
        elif form == "ALL":
            rest += " GROUP BY ALL"
        elif form == "positions":
            rest += f" GROUP BY {listed(range(1, len(keys) + 1))}"
        elif form == "aliases":
            names = [self.new_name() for _ in keys]
            rest += f" GROUP BY {listed(map(quoted, names))}"
        elif form:
            sets = listed(f"({listed(part)})" for part in (texts, self.some(texts, 0, 1), texts[1:]))
            rest += f" GROUP BY GROUPING SETS ({sets})" if form == "SETS" else f" GROUP BY {form} ({listed(texts)})"
            values += [Value(f"GROUPING({listed(self.some(texts, 1, 2))})", "int") for _ in self.times(0, 1)]
        if self.chance(0.3):
            rest += f" HAVING {self.having(scope, keys if form == 'plain' else [], depth)}"
        if form == "plain" and self.chance(0.15):
            window = self.pick(["rank() OVER (ORDER BY count(*) DESC)", f"sum(count(*)) OVER (PARTITION BY {texts[0]})"])
            values.append(Value(window, "int"))
        rows = min(scope.rows, 8 ** len(keys)) + 1
        return self.select([*shown, *values], rest, rows, is_shown, names + [None] * len(values))

    def having(self, scope, keys, depth):
        texts = {key.sql for key in keys}
        columns = [column for column in scope.columns if f"{column.table}.{quoted(column.name)}" in texts]
        groups = scope.part(columns)
        if depth > 0 and self.chance(0.5):
            if columns and self.chance(0.5):
                return self.subquery_condition(groups, depth - 1)
            return f"count(*) {self.pick(['<', '>=', '<>'])} (SELECT count(*) // 8 {self.inner(groups, depth - 1)[1]})"
        return self.test(settled(self.aggregate(scope)), groups)

    def window(self, scope, partition, is_by_position):
        """A call, and what follows its OVER."""
        order = [self.key(scope).sql for _ in self.times(0, 2)]
        frame = ""
        if is_by_position:
            order += [f"{column.table}.{quoted(column.name)}" for column in scope.identity]
            call = self.aggregate(scope, True) if self.chance(0.3) else self.apply(BY_POSITION, self.column(scope), scope)
            frame = self.pick(["", "ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING", "ROWS UNBOUNDED PRECEDING"])
        elif self.chance(0.3):
            call = Value(*self.pick(list(RANKINGS.items())))
        else:
            call = self.aggregate(scope, True)
            if (number := self.column(scope, ["int"])) and self.chance(0.2):
                order, frame = [number.sql], "RANGE BETWEEN 2 PRECEDING AND CURRENT ROW"
        clauses = [
            partition and f"PARTITION BY {listed(partition)}",
            order and f"ORDER BY {listed(map(self.directed, order))}",
            frame,
        ]
        return call, f"({' '.join(filter(None, clauses))})"

    def windowing(self, depth, most, is_shown):
        scope = self.scope(depth, min(most, MOST_ROWS // 2))
        values, rest = [self.key(scope), self.column(scope)], self.from_where(scope, depth)
        partitions = [[self.key(scope).sql for _ in range(self.pick([0, 1, 1, 1, 2]))] for _ in range(2)]
        # Two windows that count positions could number equal rows in different orders.
        windows = [self.window(scope, partitions[place // 2], not place and self.chance(0.6)) for place in self.times(1, 3)]
        if self.chance(0.15):
            rest += f" WINDOW w{(number := next(self.numbers))} AS {windows[0][1]}"
            windows[0] = windows[0][0], f"w{number}"
        calls = [Value(f"{call.sql} OVER {over}", call.kind) for call, over in windows]
        names = [None] * (len(values) + len(calls))
        if self.chance(0.3):
            tested = settled(calls.pop(0))
            if self.chance(0.5):
                calls.append(tested)
                names[-1] = self.new_name()
                tested = alias_of(tested, names[-1])
            rest += f" QUALIFY {tested.sql} <= 2" if tested.kind == "int" else f" QUALIFY {self.test(tested, scope)}"
        values += calls if is_shown else map(settled, calls)
        return self.select(values, rest, scope.rows, is_shown, names[: len(values)])

    def branch(self, depth, most, kinds, names):
        scope = self.scope(depth, most, self.pick([1, 1, 1, 2]))
        values = [self.column(scope, family(kind)) or self.constant(kind) for kind in kinds]
        select = self.select(values, self.from_where(scope, depth), scope.rows, False, names)
        return select._replace(sql=f"({self.sorted(select, True).sql})") if self.chance(0.1) else select

    def set_operation(self, depth, most, is_shown):
        kinds = {self.new_name(): self.pick(["int", "int", "text", "date", "list", "struct"]) for _ in self.times(1, 2)}
        left = self.branch(depth, most, kinds.values(), kinds)
        for place in range(self.pick([1, 1, 2])):
            operator = self.pick(["UNION", "UNION", "INTERSECT", "EXCEPT"]) + self.pick(["", " ALL"])
            kinds = dict(left.kinds)
            if "UNION" in operator and self.chance(0.3):
                operator += " BY NAME"
                kinds = dict(self.some([*kinds.items(), (self.new_name(), "int")], 1, 3))
            right = self.branch(depth, most, kinds.values(), kinds)
            kinds = {**left.kinds, **{name: widest(kind, left.kinds.get(name, kind)) for name, kind in right.kinds.items()}}
            # INTERSECT binds more tightly than the others.
            first = f"({left.sql})" if place and ("INTERSECT" in operator or self.chance(0.3)) else left.sql
            left = Relation(f"{first} {operator} {right.sql}", kinds, left.rows + right.rows)
        return left

    def recursion(self, name):
        """A walk from row to row, of a few steps."""
        table = self.pick([table for table in self.tables if 1 < table.rows <= FEW_ROWS])
        path, step = literal(table.path), quoted(list(table.kinds)[4])
        sql = (
            f"SELECT id, g, 0 FROM {path} WHERE id % 3 = 0 {self.pick(['UNION', 'UNION ALL'])} "
            f"SELECT {step}, t.g, steps + 1 FROM {name} JOIN {path} t ON {name}.k = t.id WHERE steps < 3"
        )
        return f"{name}(k, g, steps) AS ({sql})", Relation(name, {"k": "int", "g": "text", "steps": "int"}, table.rows)

    def with_ctes(self, depth, most, is_shown):
        outer, due, self.due = self.ctes, self.due, []
        is_recursive, definitions = self.chance(0.2), []
        for place in self.times(1, 2):
            name = f"cte{next(self.numbers)}"
            if is_recursive and not place:
                definition, relation = self.recursion(name)
            else:
                relation = self.query(depth - 1, FEW_ROWS)
                manner = self.pick(["", "", "", "MATERIALIZED ", "NOT MATERIALIZED "])
                # After RECURSIVE, DuckDB takes any union for a recursion.
                select = f"FROM ({relation.sql})" if is_recursive else relation.sql
                definition = f"{name} AS {manner}({select})"
            definitions.append(definition)
            self.ctes = [*self.ctes, relation._replace(sql=name)]
        self.due = due + self.ctes[-1:] * self.pick([1, 2])
        body = self.pick([self.projection, self.aggregation, self.windowing, self.set_operation])(depth - 1, most, is_shown)
        self.ctes = outer
        return body._replace(sql=f"WITH {'RECURSIVE ' * is_recursive}{listed(definitions)} {body.sql}")

    def sorted(self, query, is_limited, first=()):
        """By all of its columns, so that only equal rows tie."""
        places = enumerate(query.kinds, 1)
        terms = [place if isinstance(name, int) or self.chance(0.3) else quoted(name) for place, name in places]
        order = listed(map(self.directed, [*first, *self.rng.sample(terms, len(terms))]))
        sql, rows = f"{query.sql} ORDER BY {self.pick([order] * 8 + ['ALL', 'ALL DESC'])}", query.rows
        if is_limited and self.chance(0.9):
            limit = self.pick([0, 100, 3000] + [1, 3, 5, 10, 25] * 4)
            sql, rows = f"{sql} LIMIT {limit}", min(rows, limit)
        if is_limited and self.chance(0.3):
            sql += f" OFFSET {self.pick([1, 2, 7])}"
        return Relation(sql, query.kinds, rows, True)

    def top_rows(self, depth, most, is_shown):
        """In the order of something that is not selected."""
        scope = self.scope(depth, most)
        values = [self.expression(scope) for _ in self.times(1, 3)]
        select = self.select(values, self.from_where(scope, depth), scope.rows, False, [self.new_name() for _ in values])
        return self.sorted(select, not is_shown or self.chance(0.6), [self.expression(scope).sql])

    def query(self, depth, most, is_shown=False):
        forms = [self.projection] * 4 + [self.aggregation] * 7 + [self.windowing, self.set_operation] * 3
        forms += [self.star, self.star, self.first_of_each, self.top_rows] + [self.with_ctes] * (3 if depth > 0 else 0)
        query = self.pick(forms)(depth, most, is_shown)
        can_sort = query.kinds and not query.is_ordered and "rough" not in query.kinds.values()
        if can_sort and self.chance(0.45 if is_shown else 0.15):
            return self.sorted(query, self.chance(0.5 if is_shown else 0.85))
        return query

    def statement(self, depth):
        query = self.query(depth, MOST_ROWS, True)
        return Query(query.sql, query.is_ordered)
