"""Writes rows of cells in each format, in the many ways that the format allows."""

import json
import re
from fractions import Fraction
from xml.sax.saxutils import escape

from columns import TEXT_KINDS, binary_kind
from support import as_bytes

JSON_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?")


def is_utf8(text):
    return not re.search("[\udc80-\udcff]", text)


def csv_field(text, delimiter=",", always=False):
    if always or text.startswith('"') or re.search(f"[{re.escape(delimiter)}\r\n]", text):
        return '"' + text.replace('"', '""') + '"'
    return text


class Layout:
    """One random dialect. Each record carries its serial number, so that a tie out of order shows."""

    kinds, nulls, several_inputs = TEXT_KINDS, True, True
    head = tail = end = b""
    blank_lines = False

    def __init__(self, rng, columns):
        self.rng, self.columns = rng, columns
        self.serial_at = rng.randint(0, columns)
        self.choose()

    def with_serial(self, fields, serial):
        return [*fields[:self.serial_at], serial, *fields[self.serial_at:]]

    def key(self, column, kind):
        inferred = kind.inferable and self.rng.random() < 0.5
        return f"{self.field(column)} {'' if inferred else kind.words}"

    def field(self, column):
        return f"c{column}"

    def file(self, records):
        """The input that holds these records, perhaps with blank lines and without its last line end."""
        gaps = self.blank_lines and self.rng.random() < 0.2
        body = b"".join(self.end * (gaps and self.rng.random() < 0.2) + record for record in records)
        if (len(records) > 1 or records and self.head) and self.rng.random() < 0.3:
            body = body.removesuffix(self.end)
        return self.head + body + self.tail

    def output(self, records):
        return self.head + b"".join(records) + self.tail


class Csv(Layout):
    blank_lines = True
    name = "csv"

    def choose(self):
        self.delimiter = self.rng.choice(",,,;|\t") if self.name == "csv" else "\t"
        self.end = self.rng.choice([b"\n"] * 5 + [b"\r\n"] * 3 + [b"\r"])
        self.quote_chance = self.rng.choice([0, 0, 0.3, 1])
        self.options = ["--format", self.name]
        if self.name == "csv" and self.rng.random() < 0.3:
            self.options += ["-t", self.delimiter]
        above = self.rng.choice([[]] * 5 + [[b"# one", b"#two"], [b"A title"]])
        names = self.with_serial([self.quoted(self.field(column)) for column in range(self.columns)], "serial")
        lines = [*above, as_bytes(self.delimiter.join(names))]
        self.head = self.rng.choice([b""] * 5 + [b"\xef\xbb\xbf"]) + b"".join(line + self.end for line in lines)

    def allows(self, text):
        return self.end != b"\r" or "\n" not in text

    def quoted(self, text):
        return csv_field(text, self.delimiter, self.rng.random() < self.quote_chance)

    def record(self, cells, serial):
        line = self.delimiter.join(self.with_serial([self.quoted(cell.text) for cell in cells], f"r{serial}"))
        if self.rng.random() < 0.3 and (self.name == "csv" or '"' not in line):
            line = line.rstrip(self.delimiter)
        return as_bytes(line) + self.end


class Tsv(Csv):
    name = "tsv"

    def allows(self, text):
        return not re.search('^"|[\t\r\n]', text)

    def quoted(self, text):
        return f'"{text}"' if text and '"' not in text and self.rng.random() < self.quote_chance else text


class Lines(Layout):
    end = b"\n"

    def choose(self):
        self.delimiter = self.rng.choice(["|", "\t", None])
        self.options = ["--format", "lines", *(["-t", self.delimiter] if self.delimiter else [])]

    def allows(self, text):
        return not re.search(f"[\r\n{self.delimiter}]" if self.delimiter else "^$|[\r\n \t]", text)

    def field(self, column):
        return column + 1 + (column >= self.serial_at)

    def record(self, cells, serial):
        gap = self.delimiter or self.rng.choice([" ", "\t", "  \t"])
        return as_bytes(gap.join(self.with_serial([cell.text for cell in cells], f"r{serial}"))) + self.end


class Fixed(Layout):
    kinds, nulls = [binary_kind], False

    def choose(self):
        self.padding = bytes(self.rng.choice([0, 0, 3, 90]))

    def allows(self, _):
        return True

    def record(self, cells, serial):
        fields = self.with_serial([cell.text for cell in cells], serial.to_bytes(2, "big") + self.padding)
        self.sizes = [len(field) for field in fields]
        self.options = ["--record-size", str(sum(self.sizes))]
        return b"".join(fields)

    def key(self, column, kind):
        return f"@{sum(self.sizes[:column + (column >= self.serial_at)])}:{kind.words}"


class Jsonl(Layout):
    options = ["--format", "jsonl"]

    def choose(self):
        self.end = self.rng.choice([b"\n", b"\n", b"\r\n"])
        self.shapes = self.rng.choices([("", "%s"), (".k", '{"x":{"k":0},"k":%s}'), (".1", '[["]"],%s]')], k=self.columns)

    def allows(self, text):
        return is_utf8(text)

    def field(self, column):
        return f"c{column}{self.shapes[column][0]}"

    def record(self, cells, serial):
        members = [f'"serial":{serial}', self.rng.choice(['"x":{"c0":1}', '"x":"\\"c0\\":}\\\\"', '"c00":[true,null,{}]'])]
        for column, cell in enumerate(cells):
            value = json.dumps(cell.text, ensure_ascii=self.rng.random() < 0.5)
            if JSON_NUMBER.fullmatch(cell.text) and Fraction(cell.text) == cell.value and self.rng.random() < 0.8:
                value = cell.text
            if cell.text or self.rng.random() < 0.5:
                members.append(f'"c{column}"{self.rng.choice([":", " : "])}' + self.shapes[column][1] % (value if cell.text else "null"))
        self.rng.shuffle(members)
        return as_bytes("{" + self.rng.choice([",", ", "]).join(members) + "}") + self.end


class Xml(Layout):
    several_inputs = False
    options = ["--format", "xml"]

    def choose(self):
        self.head = self.rng.choice([b"<r>", b'<?xml version="1.0" encoding="UTF-8"?>\n<!-- top -->\n<r a="1">'])
        self.tail = self.rng.choice([b"</r>", b"\n</r>\n"])
        self.nested = [self.rng.random() < 0.5 for _ in range(self.columns)]

    def allows(self, text):
        return is_utf8(text) and text == text.strip() and not re.search("[\0\x01]", text)

    def field(self, column):
        return f"e{column}.v" if self.nested[column] else f"c{column}"

    def record(self, cells, serial):
        attributes, children = f' serial="{serial}"', self.rng.choice(["", "", "<x><![CDATA[</i>]]></x>"])
        for column, cell in enumerate(cells):
            text = escape(cell.text, {'"': "&quot;", "\n": "&#10;", "\r": "&#xD;", "\t": "&#9;"})
            if not text and self.rng.random() < 0.5:
                continue
            if self.nested[column]:
                children += f"<e{column}><v>{text}</v></e{column}>" if self.rng.random() < 0.5 else f'<e{column} v="{text}"/>'
            elif self.rng.random() < 0.5:
                children += f"<c{column}>{text}</c{column}>"
            else:
                attributes += f' c{column}="{text}"'
        before = self.rng.choice(["", "\n  ", "\r\n", "\n<!-- <i> -->\n"])
        return as_bytes(f"{before}<i{attributes}" + (f">{children}</i>" if children else "/>"))
