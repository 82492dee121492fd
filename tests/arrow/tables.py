"""Seeded tables of every Arrow type, and the order that their rows should take."""

import functools
import math
from dataclasses import dataclass
from decimal import Decimal

import pyarrow as pa

WORDS = ["", "a", "A", "ab", "a\0", "a\1b", "é", "NA", "10", "9", 'say "x", y\n', "twelve bytes", "thirteen byte", "z" * 200]


def integers(bits, signed=True):
    low = -(2 ** (bits - 1)) if signed else 0
    high = low + 2 ** bits - 1
    return lambda rng: rng.choice([low, high, 0, rng.randint(0, 5), rng.randint(low, high)])


def between(low, high):
    return lambda rng: rng.choice([low, high, 0, rng.randint(low, high)])


def decimals(precision, scale):
    return lambda rng: Decimal(f"{between(1 - 10 ** precision, 10 ** precision - 1)(rng)}e{-scale}")


def reals(rng):
    return rng.choice([0.0, -0.0, math.inf, -math.inf, math.nan, rng.randint(-500, 500) / 8])


def texts(rng):
    return rng.choice(WORDS) + rng.choice(["", "", str(rng.randrange(30))])


def binaries(rng):
    return rng.choice([b"", b"\xff", b"\0", rng.randbytes(rng.randrange(40))])


def maybe(draw):
    return lambda rng: None if rng.random() < 0.15 else draw(rng)


def lists(draw, sizes=(0, 1, 2, 3, 40)):
    return lambda rng: [draw(rng) for _ in range(rng.choice(sizes))]


def structs(**draws):
    return lambda rng: {name: draw(rng) for name, draw in draws.items()}


CATEGORIES = ["medium", "unused", "low", "", "high"]
POINT = pa.struct([pa.field("x", pa.int32(), nullable=False), pa.field("label", pa.string(), nullable=False)])
USER = pa.struct([("id", pa.int64()), ("home", pa.struct([("city", pa.string()), ("tags", pa.list_(pa.string()))]))])
DAYS = between(-700_000, 2_900_000)

# Those that can be keys.
FLAT = {
    "bool": (pa.bool_(), lambda rng: rng.random() < 0.5),
    **{f"int{bits}": (pa.type_for_alias(f"int{bits}"), integers(bits)) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (pa.type_for_alias(f"uint{bits}"), integers(bits, False)) for bits in (8, 16, 32, 64)},
    "half": (pa.float16(), reals),
    "single": (pa.float32(), reals),
    "double": (pa.float64(), lambda rng: rng.choice([reals(rng), rng.gauss() * 10 ** rng.randint(-300, 300)])),
    "decimal32": (pa.decimal32(7, 2), decimals(7, 2)),
    "decimal64": (pa.decimal64(15, 0), decimals(15, 0)),
    "price": (pa.decimal128(12, 2), decimals(12, 2)),
    "decimal128": (pa.decimal128(38, 10), decimals(38, 10)),
    "decimal256": (pa.decimal256(70, 20), decimals(70, 20)),
    "date32": (pa.date32(), DAYS),
    "date64": (pa.date64(), lambda rng: DAYS(rng) * 86_400_000),
    "time32": (pa.time32("ms"), between(0, 86_399_999)),
    "time64": (pa.time64("ns"), between(0, 86_399_999_999_999)),
    "local": (pa.timestamp("ms"), between(-(10 ** 13), 10 ** 14)),
    "zoned": (pa.timestamp("ns", "Asia/Kolkata"), between(-(2 ** 63) + 1, 2 ** 63 - 1)),
    "span": (pa.duration("us"), integers(64)),
    "string": (pa.string(), texts),
    "large_string": (pa.large_string(), texts),
    "string_view": (pa.string_view(), texts),
    "binary": (pa.binary(), binaries),
    "large_binary": (pa.large_binary(), binaries),
    "binary_view": (pa.binary_view(), binaries),
    "three_bytes": (pa.binary(3), lambda rng: rng.choice([b"\0\0\0", b"\xff\xff\xff", rng.randbytes(3)])),
    "uuid": (pa.uuid(), lambda rng: rng.randbytes(16)),
    "category": (pa.dictionary(pa.int8(), pa.string(), ordered=True), lambda rng: rng.choice(CATEGORIES[2:] + ["medium"])),
    "nothing": (pa.null(), lambda rng: None),
}
NESTED = {
    "user": (USER, structs(id=maybe(between(-3, 3)), home=maybe(structs(city=maybe(texts), tags=maybe(lists(texts)))))),
    "point": (POINT, structs(x=integers(32), label=texts)),
    "list": (pa.list_(pa.field("element", pa.int64())), lists(maybe(integers(64)))),
    "matrix": (pa.large_list(pa.field("element", pa.list_(pa.field("element", pa.int8())))),
               lists(maybe(lists(maybe(integers(8)))))),
    "map": (pa.map_(pa.string(), POINT), lists(lambda rng: (texts(rng), maybe(structs(x=integers(32), label=texts))(rng)))),
}
# Parquet has no place for these, or none for their nulls.
ARROW_ONLY = {
    "pair": (pa.list_(pa.int16(), 2), lists(maybe(integers(16)), [2])),
    "list_view": (pa.list_view(pa.string_view()), lists(maybe(texts))),
    "interval": (pa.month_day_nano_interval(), lambda rng: (integers(32)(rng), integers(32)(rng), integers(64)(rng))),
    "runs": (pa.run_end_encoded(pa.int32(), pa.string()), lambda rng: rng.choice(["on", "on", "off"])),
    "sparse": (pa.sparse_union([pa.field("n", pa.int8()), pa.field("s", pa.string())], [5, 2]),
               lambda rng: rng.choice([integers(8), texts])(rng)),
    "dense": (pa.dense_union([pa.field("n", pa.int8()), pa.field("s", pa.string())], [5, 2]),
              lambda rng: rng.choice([integers(8), texts])(rng)),
}
TYPES = FLAT | NESTED | ARROW_ONLY


def make_union(kind, values):
    is_text = [isinstance(value, str) for value in values]
    codes = pa.array([2 if text else 5 for text in is_text], pa.int8())
    sparse = kind.mode == "sparse"
    children = [pa.array([value if text == wanted else None for value, text in zip(values, is_text, strict=True)
                          if sparse or text == wanted], field.type) for wanted, field in zip((False, True), kind, strict=True)]
    if sparse:
        return pa.UnionArray.from_sparse(codes, children, ["n", "s"], [5, 2])
    offsets = pa.array([is_text[:i].count(text) for i, text in enumerate(is_text)], pa.int32())
    return pa.UnionArray.from_dense(codes, offsets, children, ["n", "s"], [5, 2])


def make_array(kind, values):
    if pa.types.is_dictionary(kind):
        indexes = pa.array([None if value is None else CATEGORIES.index(value) for value in values], kind.index_type)
        return pa.DictionaryArray.from_arrays(indexes, CATEGORIES, ordered=True)
    if pa.types.is_union(kind):
        return make_union(kind, values)
    return pa.array(values, kind)


@dataclass
class Key:
    path: str
    descending: bool = False
    nulls_first: bool = False

    def __str__(self):
        return f'"{self.path}"' + " desc" * self.descending + " nulls first" * self.nulls_first

    def value(self, row):
        """NaN counts as a null, text orders by its bytes, and categories as they are listed."""
        for step in self.path.split("."):
            row = row and row[step]
        if isinstance(row, float) and math.isnan(row):
            return None
        if self.path == "category" and row is not None:
            return CATEGORIES.index(row)
        return row.encode() if isinstance(row, str) else row

    def compare(self, one, other):
        a, b = self.value(one), self.value(other)
        if a is None or b is None:
            return ((a is None) - (b is None)) * (-1 if self.nulls_first else 1)
        return ((a > b) - (a < b)) * (-1 if self.descending else 1)


def sort_rows(rows, keys):
    def compare(one, other):
        return next(filter(None, (key.compare(one, other) for key in keys)), 0)

    return sorted(rows, key=functools.cmp_to_key(compare))


@dataclass
class Sample:
    names: list
    rows: list
    keys: list

    @property
    def by(self):
        return ", ".join(map(str, self.keys))

    @property
    def schema(self):
        fields = [pa.field(name, TYPES[name][0], metadata={"PARQUET:field_id": str(100 + i), "note": name})
                  for i, name in enumerate(self.names)]
        return pa.schema([*fields, pa.field("place", pa.int32(), nullable=False)], metadata={"origin": "a test"})

    def table(self, rows):
        return pa.table([make_array(field.type, [row[field.name] for row in rows]) for field in self.schema], schema=self.schema)

    def sorted_table(self):
        return self.table(sort_rows(self.rows, self.keys))


def draw_sample(rng, types, count=None):
    names = rng.sample(list(types), rng.choice([1, 4, len(types)]))
    paths = [name for name in names if name in FLAT or name == "runs"] + ["user.id", "user.home.city"] * ("user" in names)
    draws = {name: rng.choice([maybe(types[name][1])] * 3 + [types[name][1]]) for name in names}
    count = rng.choice([0, 1, 9, 300, 700]) if count is None else count
    rows = [{name: draw(rng) for name, draw in draws.items()} | {"place": place} for place in range(count)]
    chosen = rng.sample(paths, min(len(paths), rng.randint(1, 3))) or ["place"]
    return Sample(names, rows, [Key(path, rng.random() < 0.4, rng.random() < 0.3) for path in chosen])


def assert_equal(test, got, want, context=""):
    got.validate(full=True)
    test.assertTrue(got.schema.equals(want.schema, check_metadata=True), f"{got.schema}\nis not\n{want.schema}{context}")
    for name in want.schema.names:
        if pa.types.is_floating(want[name].type):
            test.assertEqual(repr(got[name].to_pylist()), repr(want[name].to_pylist()), f"{name}{context}")
        elif not got[name].equals(want[name]):
            test.fail(f"the column {name} is\n{got[name]}\nand not\n{want[name]}{context}")
