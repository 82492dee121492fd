"""Random groupings and extractions against SQLite, and partitions and windows against a naive sort."""

import os
import select
from collections import Counter
from datetime import datetime, timedelta, timezone

import group_oracle as oracle
from columns import Cell, Key, stable_sort
from group_oracle import Extraction, GroupKey
from layouts import csv_field
from support import PATIENCE_SECONDS, ProgramTest, seeded

WORD, TREE, NUMBER, MOMENT = range(4)
NAMES, TYPES = ["word", "tree", "number", "moment"], ["text", "nocase", "num", "date"]
HEADER = ",".join([*NAMES, "note"])
AMOUNTS = ["1", "1", "2", "3", "10", "1000", "1%", "12.5%", "30%", "50%", "100%", "7%all", "25%all"]


def draw_cell(rng, column):
    if column == WORD:
        word = "".join(rng.choices("abé", k=rng.randint(1, 4))) + rng.choice(["", "", "", ",x", "\ny"])
        return Cell(word, word.encode())
    if column == TREE:
        word = rng.choice(["oak", "Oak", "OAK", "ash", "Ash", "elm", "oaken"])
        return Cell(word, word.lower())
    if column == NUMBER:
        value = rng.randint(-20, 60) / rng.choice([1, 1, 4])
        return Cell(rng.choice(["{:g}", "{:g}", "{:.2f}"]).format(value), value)
    zone = timezone(timedelta(hours=rng.choice([0, 0, 9, -8])))
    moment = datetime(rng.choice([2012, 2020, 2021, 2024]), 1, 1, tzinfo=zone)
    moment += timedelta(days=rng.choice([rng.randint(-4, 8), rng.randrange(366)]), seconds=rng.choice([0, rng.randrange(86400)]))
    return Cell(moment.isoformat(), moment.timestamp())


def draw_rows(rng, repeats=False):
    """With repeats, whole records recur; otherwise each has its own note."""
    pools = [[draw_cell(rng, column) for _ in range(rng.choice([1, 3, 6, 40]))] + [Cell("", None)] * rng.randint(0, 1)
             for column in range(len(NAMES))]
    rows = []
    for serial in range(rng.choice([1, 4, 25, 25, 100, 100, 400])):
        cells = [rng.choice(pool) for pool in pools]
        note = f"r{rng.randrange(3) if repeats else serial}"
        rows.append((*cells, ",".join([*(csv_field(cell.text) for cell in cells), note])))
    return rows


def draw_rule(rng, column):
    """A rule's words and its oracle."""
    if column == TREE or rng.random() < 0.3:
        return "", oracle.each_value
    if rng.random() < (0.7 if column == WORD else 0.15):
        start = rng.randint(0, 3)
        stop = start + rng.randint(1, 4)
        return f"substring({start}, {stop})", oracle.substring(start, stop)
    if column == MOMENT:
        part, interval = rng.choice(list(oracle.DATE_PARTS)), rng.choice([1, 1, 2, 3])
        return part + f"({interval})" * (interval > 1), oracle.date_part(part, interval, datetime.fromisoformat)
    if column == NUMBER and rng.random() < 0.5:
        start, middle, stop = sorted(rng.sample(range(-10, 50), 3))
        stretches = rng.choice([[(start, rng.randint(1, 12), stop)], [(start, 1, middle), (middle, rng.randint(1, 12), stop)]])
        return f"step({'; '.join(','.join(map(str, stretch)) for stretch in stretches)})", oracle.steps(*stretches)
    words, conditions = [], []
    for n in range(rng.randint(1, 3)):
        sign = rng.choice(["<", "<=", "=", ">=", ">"])
        bound = rng.randint(-5, 40) if column == NUMBER else rng.choice(["a", "ab", "b", "ba"])
        words.append(f"{sign}{bound}:band{n}")
        conditions.append((sign, bound if column == NUMBER else bound.encode(), f"band{n}"))
    if rng.random() < 0.5:
        words.append("else:rest")
        conditions.append(("else", None, "rest"))
    return f"range({', '.join(words)})", oracle.ranges(conditions)


def draw_keys(rng, unordered):
    """The keys and their --by. No level that orders follows all or count(N), whose own order would scatter it."""
    keys, words = [], []
    for k in range(rng.randint(1, 4)):
        key = GroupKey(rng.randrange(len(NAMES)), rng.choice(["asc", "asc", "desc"]), rng.random() < 0.3)
        form, rule = rng.choice(["plain", "plain", "rule", "rule", "rule", "cut", *["none"] * unordered]), ""
        if form == "rule" and any(earlier.cut for earlier in keys):
            form = "plain"
        if form == "cut":
            key.cut = rng.choice(["all", 1, 2, 3, 20])
            rule = "all" if key.cut == "all" else f"count({key.cut})"
        elif form != "plain":
            rule, key.rule = draw_rule(rng, key.column)
        if form == "none":
            key.direction, key.nulls_first = "none", False
        if key.is_level and rng.random() < 0.6:
            key.label = f"label{k}"
        keys.append(key)
        words.append(f"{NAMES[key.column]} {TYPES[key.column]} {key.direction}" + " nulls first" * key.nulls_first
                     + f" group {rule}" * key.is_level + f" as {key.label}" * bool(key.label))
    return keys, ", ".join(words)


class Query:
    def __init__(self, rng, extracts, unique):
        unique = rng.choice(["first", "last", "record"]) if unique else ""
        self.extraction = Extraction(unique=unique, with_ties=extracts and rng.random() < 0.3)
        self.keys, by = draw_keys(rng, unordered=not unique and not self.extraction.with_ties)
        if extracts:
            ends = rng.choice([["top"], ["top"], ["bottom"], ["top", "bottom"]])
            for end in ends:
                setattr(self.extraction, end, rng.choice(AMOUNTS))
            if rng.random() < 0.5:
                self.extraction.level = rng.randint(0, sum(key.is_level for key in self.keys))
        self.counts = bool(unique) and rng.random() < 0.6
        self.options = ["--by", by, *self.extraction.options(), *["--count=copies"] * self.counts]
        self.header = ",".join([HEADER, *(key.label for key in self.keys if key.label), *["copies"] * self.counts]) + "\n"
        self.rows = draw_rows(rng, repeats=unique == "record")

    def body(self, rows):
        return "".join(",".join([record, *map(csv_field, labels), *[str(copies)] * self.counts]) + "\n"
                       for record, labels, copies in oracle.extract(rows, self.keys, self.extraction))


def table_of(rows):
    return "".join(f"{line}\n" for line in [HEADER, *(row[-1] for row in rows)])


class Groups(ProgramTest):
    def check(self, rng, extracts, unique):
        query = Query(rng, extracts, unique)
        self.write("in", table_of(query.rows))
        want = query.header + query.body(query.rows)
        # A small --top is pruned in the workers, and may leave nothing to spill.
        self.assert_output(self.run_anyhow(rng, query.options, ["in"], must_spill=not extracts), want)
        spilling = self.numasort("in", *query.options, "--spill=always", "--threads=3", f"--run-rows={len(query.rows) // 9 + 1}",
                                 env={"NUMASORT_BLOCK_BYTES": "300"}, stats=True)
        self.assert_output(spilling, want)
        if not query.extraction.top.isdigit() and not query.extraction.bottom.isdigit():
            self.assertGreater(spilling.stats["runs_spilled"], 0, spilling)

    @seeded(40)
    def test_counts_of_whole_lines(self, rng):
        words = [f"{rng.getrandbits(30):x}" * rng.choice([0, 1, 1, 5, 600]) for _ in range(rng.choice([1, 20, 500]))]
        lines = rng.choices(words, [1 / (place + 1) for place in range(len(words))], k=2000)
        self.write("in", "".join(f"{line}\n" for line in lines))
        result = self.run_anyhow(rng, [rng.choice(["--unique", "--unique=last"]), "--count=n"], ["in"])
        self.assert_output(result, "".join(f"{line}\t{count}\n" for line, count in sorted(Counter(lines).items())))

    def test_repeated_keys_are_not_sorted(self):
        self.write("in.csv", "k,v\n" + "".join(f"{serial % 500},{serial}\n" for serial in range(200_000)))
        result = self.numasort("in.csv", "--by=k", "-u", "--count=n", "--threads=1", stats=True)
        self.assert_output(result, "k,v,n\n" + "".join(f"{key},{key},400\n" for key in range(500)))
        self.assertEqual(result.stats["records_merged"], 2 * 500)

    @seeded(150)
    def test_labels(self, rng):
        self.check(rng, extracts=False, unique=False)

    @seeded(300)
    def test_extraction(self, rng):
        self.check(rng, extracts=True, unique=False)

    @seeded(150)
    def test_unique(self, rng):
        self.check(rng, extracts=rng.random() < 0.5, unique=True)

    @seeded(40)
    def test_xml_within_each_parent(self, rng):
        extraction = Extraction(**{rng.choice(["top", "bottom"]): rng.choice(["1", "3", "40%"])}, unique=rng.choice(["", "last"]))
        keys = [GroupKey(0, rule=oracle.each_value), GroupKey(1, "desc")]
        given = want = "<r>"
        for parent in range(rng.randint(1, 12)):
            pairs = [(rng.randrange(3), rng.randrange(9)) for _ in range(rng.choice([0, 1, 5, 30]) if parent else 2)]
            rows = [(Cell("", g), Cell("", n), f"\n <i g='{g}' n='{n}' s='{serial}'/>") for serial, (g, n) in enumerate(pairs)]
            given += f"\n<o><h>{parent}</h>{''.join(row[-1] for row in rows)}\n</o>"
            want += f"\n<o><h>{parent}</h>{''.join(kept[0] for kept in oracle.extract(rows, keys, extraction))}\n</o>"
        options = ["--format=xml", "--record=r/o/i", "--by", "g group, n desc", *extraction.options()]
        self.assert_output(self.run_anyhow(rng, options, [self.write("in", given + "</r>")], must_spill=False), want + "</r>")

    def test_small_top_writes_nothing_to_disk(self):
        self.write("in", "".join(f"{n * 7919 % 500000} {'x' * 90}\n" for n in range(500000)))
        result = self.numasort("in", "--format=lines", "--by=1", "--top=2", "-S32M", stats=True)
        self.assert_output(result, f"0 {'x' * 90}\n1 {'x' * 90}\n")
        self.assertEqual(result.stats["bytes_spilled"], 0)


def range_parts(rows, key, count):
    ordered = stable_sort(rows, [key])
    new_keys = [at for at in range(len(rows)) if at == 0 or ordered[at][key.column].value != ordered[at - 1][key.column].value]
    starts = [next((at for at in new_keys if at * count >= part * len(rows)), len(rows)) for part in range(count)]
    return [ordered[start:stop] for start, stop in zip(starts, [*starts[1:], len(rows)])]


class Partitions(ProgramTest):
    def plain_query(self, rng):
        """A query on one key, perhaps with --unique and an extraction, and that key for the naive sort."""
        query, key = Query(rng, False, False), Key(rng.randrange(len(NAMES)), rng.random() < 0.5, False)
        query.keys, query.header = [GroupKey(key.column, "desc" if key.descending else "asc")], HEADER + "\n"
        query.extraction = Extraction(top=rng.choice(["", "", "2", "50%all"]), unique=rng.choice(["", "", "first", "last"]))
        query.options = ["--by", f"{NAMES[key.column]} {TYPES[key.column]} {query.keys[0].direction}", *query.extraction.options()]
        return query, key

    def run_parts(self, rng, options, count, inputs=("in",)):
        options = [*options, f"--partitions={count}", "--departition=none", "-o", "part-{partition}", "--no-sync"]
        result = self.run_anyhow(rng, options, inputs, must_spill=False, to_stdout=True)
        self.assert_output(result, "")
        names = [f"part-{part}" for part in range(count)]
        self.assertEqual([name for name in self.names() if "part" in name], sorted(names), result)
        return result, [self.read(name) for name in names]

    def check_parts(self, rng, query, options, parts, inputs=("in",)):
        options, bodies = [*query.options, *options], [query.body(part) for part in parts]
        result, files = self.run_parts(rng, options, len(parts), inputs)
        for part, (got, body) in enumerate(zip(files, bodies)):
            self.assert_same(got, query.header + body, f"\n  in part {part}{result}")
        joined = self.run_anyhow(rng, [*options, f"--partitions={len(parts)}", "--departition=concat"], inputs, must_spill=False)
        self.assert_output(joined, query.header + "".join(bodies))

    @seeded(60)
    def test_range(self, rng):
        query, key = self.plain_query(rng)
        self.write("in", table_of(query.rows))
        self.check_parts(rng, query, rng.choice([[], ["--partition=range"]]), range_parts(query.rows, key, rng.choice([1, 2, 3, 5, 12])))

    @seeded(20)
    def test_range_of_sorted_inputs(self, rng):
        query, key = self.plain_query(rng)
        half = len(query.rows) // 2
        inputs = [self.write(f"in{n}", table_of(stable_sort(rows, [key]))) for n, rows in enumerate([query.rows[:half], query.rows[half:]])]
        self.check_parts(rng, query, ["-m"], range_parts(query.rows, key, rng.randint(2, 5)), inputs)

    @seeded(60)
    def test_round_robin(self, rng):
        query, count = Query(rng, rng.random() < 0.5, rng.random() < 0.3), rng.choice([1, 2, 3, 11])
        self.write("in", table_of(query.rows))
        self.check_parts(rng, query, ["--partition=round-robin"], [query.rows[part::count] for part in range(count)])

    @seeded(40)
    def test_hash(self, rng):
        """One shuffled run shows where each value goes; every other run must agree with it."""
        (query, key), count = self.plain_query(rng), rng.choice([2, 3, 11])
        column = rng.choice([key.column, key.column if query.extraction.unique else WORD])
        options = ["--partition=hash", *[f"--partition-by={NAMES[WORD]}"] * (column != key.column)]
        self.write("in", table_of(rng.sample(query.rows, len(query.rows))))
        result, files = self.run_parts(rng, [*query.options[:2], *options], count)
        homes = {}
        for row in query.rows:
            found = [part for part, data in enumerate(files) if f"\n{row[-1]}\n".encode() in data]
            self.assertEqual(found, [homes.setdefault(row[column].value, *found[:1])], f"{row}{result}")
        if len(homes) > 25:
            self.assertGreater(len(set(homes.values())), 1, result)
        self.write("in", table_of(query.rows))
        self.check_parts(rng, query, options, [[row for row in query.rows if homes[row[column].value] == part] for part in range(count)])


class Windows(ProgramTest):
    @seeded(60)
    def test_each_on_its_own(self, rng):
        query, size = Query(rng, rng.random() < 0.3, rng.random() < 0.2), rng.choice([1, 2, 7, 25, 1000])
        size += len(query.rows) // 40
        result = self.run_anyhow(rng, [*query.options, f"--window={size}"], [self.write("in", table_of(query.rows))], must_spill=False)
        self.assert_output(result, query.header + "".join(query.body(query.rows[at:at + size]) for at in range(0, len(query.rows), size)))

    def check_written_at_once(self, options, exchanges):
        process = self.start("--window=3", *options)
        for given, want in exchanges:
            process.stdin.write(given)
            got = b""
            while len(got) < len(want):
                self.assertTrue(select.select([process.stdout], [], [], PATIENCE_SECONDS)[0], f"only {got!r} of {want!r} came")
                got += os.read(process.stdout.fileno(), 100) or self.fail(process.stderr.read())
            self.assertEqual(got, want)
        self.assertEqual(process.communicate(timeout=PATIENCE_SECONDS), (b"", b""))
        self.assertEqual(process.returncode, 0)

    def test_lines_are_written_at_once(self):
        self.check_written_at_once(["-n"], [(b"3\n10\n2\n", b"2\n3\n10\n"), (b"1\n0\n5\n", b"0\n1\n5\n")])

    def test_tables_are_written_at_once(self):
        self.check_written_at_once(["--by=k"], [(b"k\n3\n10\n2\n", b"k\n2\n3\n10\n"), (b"1\n0\n5\n", b"0\n1\n5\n")])
