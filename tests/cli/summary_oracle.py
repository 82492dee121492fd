"""What --aggregate and --rank must write, worked out naively with exact fractions. A row maps field names to cells."""

import itertools
import math
from fractions import Fraction
from typing import Any, NamedTuple


class Cell(NamedTuple):
    text: str
    value: Any = None
    decimals: int = 0


class Key(NamedTuple):
    field: str
    words: str
    descending: bool = False
    nulls_first: bool = False
    label: str = ""
    rule: Any = None  # From a cell to its group's cell.

    def cell(self, row):
        return self.rule(row[self.field]) if self.rule and row[self.field].value is not None else row[self.field]


def spelled(value, decimals, mark):
    digits = str(abs(value * 10 ** decimals)).rjust(decimals + 1, "0")
    return "-" * (value < 0) + (digits[:-decimals] + mark + digits[-decimals:] if decimals else digits)


def ordered(rows, keys):
    for key in reversed(keys):
        nulls = [row for row in rows if key.cell(row).value is None]
        others = sorted((row for row in rows if key.cell(row).value is not None), key=lambda row: key.cell(row).value, reverse=key.descending)
        rows = nulls + others if key.nulls_first else others + nulls
    return rows


def stretches(rows, keys):
    return [list(group) for _, group in itertools.groupby(rows, lambda row: [key.cell(row).value for key in keys])]


def total(cells, mark):
    return {spelled(sum(cell.value for cell in cells), max(cell.decimals for cell in cells), mark)}


def mean(cells, mark):
    decimals = max(cell.decimals for cell in cells) + 6
    return {spelled(round(Fraction(sum(cell.value for cell in cells), len(cells)), decimals), decimals, mark).rstrip("0").rstrip(mark)}


def quantile(share):
    def spellings(cells, _):
        value = sorted(cell.value for cell in cells)[max(math.ceil(Fraction(share) * len(cells)) - 1, 0)]
        return {cell.text for cell in cells if cell.value == value}

    return spellings


OF_VALUES = {"sum": total, "mean": mean, "min": quantile(0), "max": quantile(1), "median": quantile("0.5"),
             "first": lambda cells, _: {cells[0].text}, "last": lambda cells, _: {cells[-1].text}}


class Function(NamedTuple):
    name: str
    field: str = ""
    share: str = ""

    def result(self, group, mark):
        """The texts that would be right: several if equal values are spelled in several ways. An empty one is a null."""
        if not self.field:
            return {str(len(group))}
        cells = [row[self.field] for row in group if row[self.field].value is not None]
        if self.name in ("count", "distinct"):
            return {str(len(cells if self.name == "count" else {cell.value for cell in cells}))}
        return (quantile(self.share) if self.share else OF_VALUES[self.name])(cells, mark) if cells else {""}


def summarise(rows, levels, others, functions, mark):
    return [[*({"" if key.cell(row).value is None else key.cell(row).text for row in group} for key in levels),
             *(function.result(group, mark) for function in functions)]
            for group in stretches(ordered(rows, levels + others), levels)]


def ranked(rows, levels, others):
    """For each group, its rows in order, each with its place."""
    groups = []
    for group in stretches(ordered(rows, levels + others), levels):
        groups.append(own := [])
        for ties in stretches(group, others):
            own += [(row, len(own) + 1) for row in ties]
    return groups
