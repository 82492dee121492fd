"""Groups, labels, --unique and extraction, worked out by SQLite's window functions."""

import calendar
import operator
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from fractions import Fraction


@dataclass
class GroupKey:
    column: int
    direction: str = "asc"
    nulls_first: bool = False
    rule: object = None  # Takes a cell that is not null to (what orders its group, label), or to (None, "").
    cut: object = None  # "all", or the N of count(N).
    label: str = ""

    @property
    def is_level(self):
        return bool(self.rule or self.cut)

    def order_by(self, name, flipped=False):
        descending, nulls_first = (self.direction == "desc") != flipped, self.nulls_first != flipped
        return f"{name} {'desc' if descending else 'asc'} nulls {'first' if nulls_first else 'last'}"


@dataclass
class Extraction:
    top: str = ""
    bottom: str = ""
    level: object = None
    with_ties: bool = False
    unique: str = ""

    def options(self):
        named = {"top": self.top, "bottom": self.bottom, "level": self.level, "unique": self.unique}
        return [f"--{name}={value}" for name, value in named.items() if value not in ("", None)] + ["--with-ties"] * self.with_ties


def each_value(cell):
    return cell.value, cell.text


def substring(start, stop):
    return lambda cell: (cell.text[start:stop].encode() or None, cell.text[start:stop])


def ranges(conditions):
    """Conditions are (sign, bound, label), where the sign may be else."""
    tests = {"<": operator.lt, "<=": operator.le, "=": operator.eq, ">=": operator.ge, ">": operator.gt, "else": lambda *_: True}
    return lambda cell: next(((place, label) for place, (sign, bound, label) in enumerate(conditions)
                              if tests[sign](cell.value, bound)), (None, ""))


def steps(*stretches):
    edges = [edge for start, step, stop in stretches for edge in range(start, stop, step)] + [stretches[-1][2]]
    names = [f"<{edges[0]}", *(f"{low}..{high}" for low, high in zip(edges, edges[1:])), f">={edges[-1]}"]

    def rule(cell):
        place = sum(edge <= cell.value for edge in edges)
        return place, names[place]

    return rule


def week_from(first, moment):
    return ((moment - first).days + first.weekday()) // 7 + 1


# Each part's first and last value, how to find it, and how to name it.
DATE_PARTS = {
    "year": (0, 9999, lambda t: t.year, str),
    "quarter": (1, 4, lambda t: (t.month + 2) // 3, str),
    "month": (1, 12, lambda t: t.month, str),
    "month-name": (1, 12, lambda t: t.month, lambda n: calendar.month_name[n]),
    "month-short": (1, 12, lambda t: t.month, lambda n: calendar.month_abbr[n]),
    "day-of-year": (1, 366, lambda t: t.timetuple().tm_yday, str),
    "day-of-month": (1, 31, lambda t: t.day, str),
    "day-of-week": (1, 7, lambda t: t.isoweekday(), str),
    "day-name": (1, 7, lambda t: t.isoweekday(), lambda n: calendar.day_name[n - 1]),
    "day-short": (1, 7, lambda t: t.isoweekday(), lambda n: calendar.day_abbr[n - 1]),
    "hour": (0, 23, lambda t: t.hour, str),
    "minute": (0, 59, lambda t: t.minute, str),
    "second": (0, 59, lambda t: t.second, str),
    "week-of-year": (1, 54, lambda t: week_from(t.replace(month=1, day=1), t), str),
    "week-of-month": (1, 6, lambda t: week_from(t.replace(day=1), t), str),
    "iso-year": (0, 9999, lambda t: t.isocalendar()[0], str),
    "iso-week": (1, 53, lambda t: t.isocalendar()[1], str),
}


def date_part(part, interval, parse):
    first, last, find, name = DATE_PARTS[part]

    def rule(cell):
        low = first + (find(parse(cell.text)) - first) // interval * interval
        high = min(low + interval - 1, last)
        return low, name(low) if low == high else f"{name(low)}-{name(high)}"

    return rule


def load(db, rows, keys):
    """Key k has its full value in vK, its group in gK and its label in lK."""
    names = ["arrival", "record", *(f"{letter}{k}" for k in range(len(keys)) for letter in "vgl")]
    db.execute(f"create table input({','.join(names)})")
    for arrival, row in enumerate(rows):
        values = [arrival, row[-1].encode()]
        for key in keys:
            cell = row[key.column]
            values += [cell.value, *(key.rule(cell) if key.rule and cell.value is not None else (None, ""))]
        db.execute(f"insert into input values ({','.join('?' * len(names))})", values)


def distinct_query(keys, unique):
    values = [f"v{k}" for k in range(len(keys))]
    groups = [f"g{k}" for k, key in enumerate(keys) if key.rule]  # A rule can tell equal values apart by their spelling.
    all_null = " and ".join(f"{value} is null" for value in values)
    same = {"": "arrival", "record": "record"}.get(unique, f"{','.join(values + groups)}, iif({all_null}, arrival, -1)")
    return (f"select * from (select *, count(*) over (partition by {same}) copies, row_number() over "
            f"(partition by {same} order by arrival {'desc' if unique == 'last' else 'asc'}) copy from input) where copy = 1")


def level_query(query, keys, k, level):
    """Adds the column groupLEVEL, which numbers that level's groups, and labelLEVEL."""
    key, parent = keys[k], f"group{level - 1}"
    if key.cut:
        page = "1" if key.cut == "all" else f"(row_number() over (partition by {parent} order by place) - 1) / {key.cut} + 1"
        query, identity = f"select *, {page} page{level} from ({query})", [f"page{level}"]
        label = "'all'" if key.cut == "all" else f"page{level}"
    else:
        before = [f"v{j}" for j in range(k) if not keys[j].is_level and key.direction != "none"]
        identity, label = [*before, f"g{k}"], f"first_value(l{k}) over (partition by group{level} order by place)"
    changed = " or ".join(f"{name} is not lag({name}) over (order by place)" for name in [parent, *identity])
    query = f"select *, {changed} starts{level} from ({query})"
    query = f"select *, sum(starts{level}) over (order by place) group{level} from ({query})"
    return f"select *, {label} label{level} from ({query})"


def quota(amount, group):
    if "%" not in amount:
        return amount
    percent, whole = amount.split("%")
    share = Fraction(percent) / 100
    size = "count(*) over ()" if whole == "all" else f"count(*) over (partition by {group})"
    return f"({size} * {share.numerator} + {share.denominator - 1}) / {share.denominator}"


def extract(rows, keys, extraction):
    """Rows are cells and then the record's text. Gives (record, labels asked for, copies) for each one kept."""
    ordering = [(key, f"g{k}" if key.rule else f"v{k}") for k, key in enumerate(keys) if key.direction != "none"]
    tie_breaks = [(key, f"v{k}") for k, key in enumerate(keys) if key.rule and key.direction != "none"]
    order = [key.order_by(name) for key, name in ordering + tie_breaks] + ["record" if extraction.unique == "record" else "arrival"]
    query = f"select *, row_number() over (order by {','.join(order)}) place, 0 group0 from ({distinct_query(keys, extraction.unique)})"
    levels = [k for k, key in enumerate(keys) if key.is_level]
    group = f"group{len(levels) if extraction.level is None else extraction.level}"
    wanted = []
    for amount, flipped in ((extraction.top, False), (extraction.bottom, True)):
        if amount:
            ties = ",".join(key.order_by(name, flipped) for key, name in ordering)
            by = ties if extraction.with_ties else "place desc" if flipped else "place"
            wanted.append(f"rank() over (partition by {group} order by {by}) <= {quota(amount, group)}")
    shown = ["record", "copies", *(f"label{level}" for level, k in enumerate(levels, 1) if keys[k].label)]
    with closing(sqlite3.connect(":memory:")) as db:
        load(db, rows, keys)
        for level, k in enumerate(levels, 1):
            db.execute(f"create table level{level} as {level_query(query, keys, k, level)}")
            query = f"select * from level{level}"
        kept = db.execute(f"select {','.join(shown)} from (select *, {' or '.join(wanted) or 1} kept from ({query})) "
                          "where kept order by place")
        return [(record.decode(), [str(label) for label in labels], copies) for record, copies, *labels in kept]
