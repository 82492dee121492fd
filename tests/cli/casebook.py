"""The notation of the exact cases: a shell script, its files, and the output or the refusal that it must give."""

from dataclasses import dataclass


@dataclass
class Refusal:
    words: tuple


@dataclass
class Case:
    script: str
    files: dict
    want: object


CASES = {}


def refusal(*words):
    """Exit status 2, and a message that holds each of the words."""
    return Refusal(words)


def case(name, script, files, want):
    assert name not in CASES, name
    CASES[name] = Case(script, files, want)


def with_line_ends(value):
    """In a str, ¦ stands for a line end, and one more follows."""
    return value.replace("¦", "\n") + "\n" if isinstance(value, str) else value


def table(name, args, text, want, file="in.csv"):
    case(name, f"numasort {file} {args}", {file: with_line_ends(text)}, with_line_ends(want))


def column(name, key, values, want):
    table(name, f"-t '|' --by \"x {key}\"", "¦".join(["x", *values]),
          "¦".join(["x", *want]) if isinstance(want, list) else want)


def ascending(name, key, *values):
    """The values, all different, are in order; they go in reversed."""
    column(name, key, values[::-1], list(values))


def equal(name, key, *values):
    """The values tie, so that neither direction moves them."""
    column(name, key, values, list(values))
    column(f"{name}-desc", f"{key} desc", values, list(values))


def labels(name, key, *pairs):
    """Pairs of a value and its label, in order."""
    table(name, f"-t '|' --by \"x {key} as g\"", "¦".join(["x", *(value for value, _ in pairs[::-1])]),
          "¦".join(["x|g", *map("|".join, pairs)]))
