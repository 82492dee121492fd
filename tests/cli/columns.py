"""Random columns of each key type. A value is drawn first and spelled afterwards, so the oracle parses nothing."""

import calendar
import ipaddress
import struct
from collections import namedtuple
from dataclasses import dataclass
from datetime import datetime, timedelta
from fractions import Fraction

from support import as_bytes

Cell = namedtuple("Cell", "text value")  # A value of None is a null.
NULL_WORDS = ["NA", "n/a", "#N/A", "NaN", "null", "\\N", ".", "-"]
ALPHABETS = ["ab", "abAB z", "a,;|\t\"' ", "a\n\r\",", "a\0\x01\udcff\udc80", "aéz€😀\\/<&>", 'x"\n']
EPOCH = datetime(1970, 1, 1)


@dataclass
class Kind:
    words: str  # As --by names it.
    draw: object  # Gives one Cell.
    inferable: bool = False
    null_words: tuple = ()


def text_kind(rng):
    alphabet = rng.choice(ALPHABETS)
    prefix = "p" * rng.choice([0, 0, 0, 6, 7, 8, 15, 16, 63, 260])

    def draw():
        text = prefix + "".join(rng.choices(alphabet, k=rng.choice([1, 1, 2, 3, 8, 9, 20])))
        return Cell(text, as_bytes(text))

    return Kind("text", draw, inferable=bool(prefix))


def nocase_kind(rng):
    alphabet = rng.choice(["aAbB_[", "aAéÉσΣςжЖzZ"])

    def draw():
        text = "".join(rng.choices(alphabet, k=rng.choice([1, 2, 3, 18])))
        return Cell(text, text.casefold().encode())

    return Kind("nocase", draw)


def natural_kind(rng):
    def draw():
        text, value = "", []
        for _ in range(rng.randint(1, 3)):
            word, number = rng.choice(["a", "ab", "chr", "_", "."]), rng.randrange(10 ** rng.choice([1, 1, 2, 3, 25]))
            text += f"{word}{number}"
            value += [*((ord(letter), 0) for letter in word), (ord("0"), number)]
        return Cell(text, value)

    return Kind("natural", draw)


def list_kind(rng):
    words = ["low", "mid", "high", "lo", "chr1", "chr10", "chrM", "x"]
    listed = rng.sample(words, rng.randint(1, 6))

    def draw():
        word = rng.choice(words)
        return Cell(word, (listed.index(word) if word in listed else len(listed), word))

    return Kind(f"list({', '.join(listed)})", draw)


def number_kind(rng):
    style = rng.choice(["integer", "integer", "decimal", "science", "point", "comma"])
    sizes = rng.choice([[1], [2, 3], [1, 8, 9], [15, 16, 17, 18, 19, 20], [1, 4, 40]])
    base = rng.choice([0, 0, 0, 2 ** 53, 2 ** 63 - 3, 10 ** 30])

    def draw():
        digits, negative = base + rng.randrange(10 ** rng.choice(sizes)), rng.random() < 0.3
        places = 0 if style == "integer" else rng.choice([0, 1, 2, 2, 4, 12])
        value = Fraction(-digits if negative else digits, 10 ** places)
        whole, fraction = divmod(digits, 10 ** places)
        decimals = f"{fraction:0{places}}" if places else ""
        if style in ("point", "comma"):
            mark, other = ".," if style == "point" else ",."
            text = f"{whole:,}".replace(",", rng.choice([other, other, "'", " ", "\u00a0", ""])) + (decimals and mark + decimals)
            forms = ["-{}", "({})", "-${}", "(${})", "-{} €"] if negative else ["{}", "${}", "£{}", "{} €"]
            return Cell(rng.choice(forms).format(text), value)
        text = rng.choice(["", "", "", "00"]) + f"{whole}" + (decimals and "." + decimals + rng.choice(["", "", "000"]))
        if style == "science":
            if rng.random() < 0.05:
                return Cell("-inf", float("-inf")) if negative else Cell("inf", float("inf"))
            exponent = rng.choice([0, 1, -1, 5, -7, 127, -128, 400, -500])
            text += rng.choice(["e{}", "E{:+}"]).format(exponent)
            value *= Fraction(10) ** exponent
        text = ("-" if negative else rng.choice(["", "", "", "+"])) + text.replace("0.", rng.choice(["0.", "."]), text.startswith("0."))
        return Cell(rng.choice(["{}"] * 8 + [" {}", "{} "]).format(text), value)

    named = style in ("point", "comma")
    return Kind(f"num({style})" if named else "num(point)" if style != "integer" else "num", draw,
                inferable=style == "integer", null_words=NULL_WORDS)


def date_kind(rng):
    words, pattern = rng.choice([
        ("date", "iso"), ("date", "iso"), ("date", "iso"), ("date", "%Y-%m-%d"), ("date", "%Y/%m/%d"), ("date", "{d}.{m}.%Y"),
        ("date(dmy)", "%d/%m/%Y %H:%M"), ("date(mdy, 1969)", "{m}/{d}/%y"), ("date(mdy)", "{m}/{d}/%Y %I:%M:%S %p"),
        ("date", "{d} %b %Y"), ("date(1970)", "%d-%b-%y"), ("date", "%B {d}, %Y"), ("date", "%H:%M:%S"),
        ("date('%d/%b/%Y:%H:%M:%S')", "%d/%b/%Y:%H:%M:%S"), ("date", "[%d/%b/%Y:%H:%M:%S +0000]"),
    ])
    spread_days = rng.choice([2, 400, 30000])

    def draw():
        day = EPOCH + timedelta(days=rng.randrange(spread_days) if "%Y" in pattern or "%y" in pattern or pattern == "iso" else 0)
        if pattern == "iso":
            return iso_cell(rng, day.replace(year=rng.choice([1492, 2400, 9000]), day=1) if rng.random() < 0.1 else day)
        moment = day + timedelta(minutes=rng.randrange(1440) * ("%M" in pattern), seconds=rng.randrange(60) * ("%S" in pattern))
        return Cell(moment.strftime(pattern.format(d=moment.day, m=moment.month)), moment)

    return Kind(words, draw, inferable=words == "date", null_words=NULL_WORDS)


def iso_cell(rng, day):
    if rng.random() < 0.15:
        return Cell(f"{day:%Y-%m-%d}", calendar.timegm(day.timetuple()) * 10 ** 9)
    moment = day + timedelta(seconds=rng.choice([0, 1800, 3600, rng.randrange(86400)]))
    decimals = "".join(rng.choices("009", k=rng.choice([0, 0, 1, 3, 6, 9])))
    zone, minutes = rng.choice([("", 0), ("Z", 0), ("+01:00", 60), ("-00:30", -30), ("+0530", 330), ("-08:00", -480)])
    seconds = calendar.timegm(moment.timetuple()) - 60 * minutes
    text = f"{moment:%Y-%m-%d}{rng.choice('TT ')}{moment:%H:%M:%S}{decimals and '.' + decimals}{zone}"
    return Cell(text, seconds * 10 ** 9 + int(decimals.ljust(9, "0")))


def hexadecimal_kind(rng):
    bits = rng.choice([4, 16, 64, 128, 500])

    def draw():
        value = rng.getrandbits(rng.randint(1, bits))
        return Cell(rng.choice(["0x{:x}", "0x{:X}", "0X{:08x}", "{}"]).format(value), value)

    return Kind("num", draw, inferable=bits <= 128, null_words=NULL_WORDS)


def size_kind(rng):
    units = {}
    for power, letter in enumerate("KMGTPEZY", 1):
        units |= {f"{letter}B": 1000 ** power, f"{letter}iB": 1024 ** power, f"{letter}i": 1024 ** power}
    units |= {"k": 1024, "K": 1024, "M": 1024 ** 2, "G": 1024 ** 3, "T": 1024 ** 4, "kB": 1000, "mb": 1000 ** 2}
    chosen, mark = rng.sample(sorted(units), rng.choice([2, 6])), rng.choice(".,")

    def draw():
        unit, digits, places = rng.choice(chosen), rng.randrange(10 ** rng.choice([1, 3, 4, 12, 25])), rng.choice([0, 0, 1, 2])
        whole, fraction = divmod(digits, 10 ** places)
        text = f"{whole}{mark}{fraction:0{places}}" if places else f"{whole}"
        return Cell(text + rng.choice(["", " "]) + unit, Fraction(digits, 10 ** places) * units[unit])

    return Kind("size", draw, inferable=True, null_words=NULL_WORDS)


def duration_kind(rng):
    def draw():
        seconds, thousandths = rng.randrange(rng.choice([70, 4000, 400_000, 10 ** 13])), rng.choice([0, 0, 500, 7])
        decimals = f".{thousandths:03}" if thousandths else ""
        days, hours, minutes, rest = seconds // 86400, seconds // 3600, seconds // 60, seconds % 60
        clock = f"{minutes % 60:02}:{rest:02}{decimals}"
        value = seconds + Fraction(thousandths, 1000)
        if rng.random() < 0.1:
            return Cell(f"-{hours}h{minutes % 60}m{rest}{decimals}s", -value)
        return Cell(rng.choice([
            f"{seconds}{decimals}", f"{minutes}:{rest:02}{decimals}", f"{hours}:{clock}", f"{days}-{hours % 24:02}:{clock}",
            f"{days} days {hours % 24}:{clock}", f"{hours}h{minutes % 60}m{rest}{decimals}s", f"{value * 1000}ms",
            f"{minutes} min {rest}{decimals} s", f"P{days}DT{hours % 24}H{minutes % 60}M{rest}{decimals}S",
        ]), value)

    return Kind("duration", draw, null_words=NULL_WORDS)


def address_kind(rng):
    sixes = rng.choice([0, 0.5, 1])

    def draw():
        if rng.random() < sixes:
            address = ipaddress.IPv6Address(b"".join(rng.choice([b"\0\0", b"\0\0", b"\0\1", rng.randbytes(2)]) for _ in range(8)))
            text = rng.choice([address.compressed, address.compressed.upper(), address.exploded])
        else:
            address = ipaddress.IPv4Address(bytes(rng.choice([0, 9, 10, 100, 255, rng.randrange(256)]) for _ in range(4)))
            text = str(address)
        prefix = rng.choice([address.max_prefixlen] * 6 + [0, 8, 24])
        return Cell(text if prefix == address.max_prefixlen else f"{text}/{prefix}", (address.version, int(address), prefix))

    return Kind("ip", draw, inferable=True, null_words=NULL_WORDS)


def binary_kind(rng):
    """A kind whose cells are bytes of one length."""
    code, name = rng.choice([("B", "u8"), ("b", "i8"), ("H", "u16"), ("h", "i16"), ("I", "u32"), ("i", "i32"), ("Q", "u64"),
                             ("q", "i64"), ("f", "f32"), ("d", "f64"), ("s", ""), ("s", ""), ("s", "")])
    order, suffix = rng.choice([("<", "le"), (">", "be")])
    layout = struct.Struct(f"{rng.choice([1, 7, 8, 9, 10, 30])}s" if code == "s" else order + code)
    alphabet = rng.choice([b"\0\1\n\x7f\x80\xff", bytes(range(256))])

    def draw():
        while True:
            data = bytes(rng.choices(alphabet, k=layout.size))
            (value,) = layout.unpack(data)
            if value == value:  # NaN has no place of its own.
                return Cell(data, value)

    return Kind(name + suffix * (layout.size > 1) if name else str(layout.size), draw)


TEXT_KINDS = [text_kind, text_kind, text_kind, number_kind, number_kind, date_kind, nocase_kind, natural_kind, list_kind,
              hexadecimal_kind, size_kind, duration_kind, address_kind]


def draw_column(rng, choices, rows, allowed, nulls):
    """A kind and its cells, the first of which is never null. The format says which spellings it can hold."""
    pool = []
    while not pool:
        kind = rng.choice(choices)(rng)
        pool = [cell for cell in (kind.draw() for _ in range(rng.choice([1, 3, 12, rows]))) if allowed(cell.text)]
    empty = [Cell(text, None) for text in ("", "", "", *kind.null_words) if allowed(text)] if nulls else []
    chance = rng.choice([0, 0, 0.1, 0.7]) if empty else 0
    return kind, [rng.choice(empty if row and rng.random() < chance else pool) for row in range(rows)]


@dataclass
class Key:
    column: int
    descending: bool
    nulls_first: bool


def stable_sort(rows, keys):
    """Rows are sequences of cells. One stable pass for each key, the least significant first."""
    for key in reversed(keys):
        nulls = [row for row in rows if row[key.column].value is None]
        others = [row for row in rows if row[key.column].value is not None]
        others.sort(key=lambda row: row[key.column].value, reverse=key.descending)
        rows = nulls + others if key.nulls_first else others + nulls
    return rows
