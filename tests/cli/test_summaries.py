"""Random jobs with --aggregate, --rank and --shuffle against an exact oracle, and the evenness of the shuffle."""

import csv
import gzip
import io
import itertools
import json
import math
import random
import re
from collections import Counter
from datetime import date, timedelta
from fractions import Fraction

import summary_oracle as oracle
import test_mpi
import test_resume
from layouts import csv_field
from summary_oracle import Cell, Function, Key
from support import ProgramTest, seeded

TYPES = {"word": "text", "tree": "text", "day": "date", "whole": "num", "amount": "num"}
FIELDS = list(TYPES)
SHARES = ["0", "0.001", "0.1", "0.25", "0.3", "0.333", "0.7", "0.9", "0.99", "1"]
SMALL_BLOCKS = {"NUMASORT_BLOCK_BYTES": "300"}


class Table:
    name, options, mark, grouping, nulls = "in.csv", (), ".", ",", ("", "", "NA", "-")
    oddities = (",", ";", '"', "\n", "\\", " é", '"""')

    def __init__(self, rng):
        self.end = rng.choice(["\n", "\n", "\r\n"])
        self.delimiter, self.mark, self.grouping = rng.choice([",.,", ",.,", ";,.", ",,.", "|.,"])
        self.quotes_all = rng.random() < 0.2

    def field(self, name):
        return name

    def header(self, *added):
        return self.delimiter.join([*FIELDS, "note", *added]) + self.end

    def record(self, row, place=None):
        texts = [csv_field(cell.text, self.delimiter, self.quotes_all) for cell in row.values()]
        return self.delimiter.join(texts + [str(place)] * bool(place)) + self.end

    def parse(self, text, names):
        """The records as lists of texts, in which an empty one is a null."""
        assert text.endswith(self.end), "another line end"
        header, *records = csv.reader(io.StringIO(text, newline=""), delimiter=self.delimiter, strict=True)
        assert header == names, f"the header is {header}, not {names}"
        return [record or [""] for record in records]


class Tabs(Table):
    name, options, delimiter, oddities = "in.tsv", ("--format=tsv",), "\t", (",", "' x", "\\", " é")

    def __init__(self, rng):
        self.end, self.quotes_all = rng.choice(["\n", "\r\n"]), False


class Lines(Table):
    name, end, quotes_all, oddities = "in.txt", "\n", False, (",", '"x', "\\", " é")

    def __init__(self, rng):
        self.delimiter = rng.choice(["\t", "|"])
        self.options = ("--format=lines", "-t", self.delimiter)

    def field(self, name):
        return str(FIELDS.index(name) + 1)

    def header(self, *added):
        return ""

    def parse(self, text, names):
        return [line.split(self.delimiter) for line in text.split("\n")[:-1]]


class JsonLines(Lines):
    name, options, grouping, nulls, oddities = "in.jsonl", ("--format=jsonl",), "", ("",), ('"', "\n", "\\", "\t", "\x01", " é", "😀")

    def __init__(self, rng):
        self.escapes, self.omits_nulls = rng.random() < 0.5, rng.random() < 0.5

    def field(self, name):
        return name

    def record(self, row, place=None):
        members = [f'"{name}":' + ("null" if cell.value is None else cell.text if TYPES.get(name) == "num"
                                   else json.dumps(cell.text, ensure_ascii=self.escapes))
                   for name, cell in row.items() if cell.value is not None or not self.omits_nulls]
        return "{" + ",".join(members + [f'"place":{place}'] * bool(place)) + "}\n"

    def parse(self, text, names):
        records = [json.loads(line, parse_int=str, parse_float=str) for line in text.split("\n")[:-1]]
        assert all(list(record) == names and "" not in record.values() for record in records), f"not {names}, or an empty string"
        return [[value or "" for value in record.values()] for record in records]


def draw_amount(rng, layout, digits):
    """Never with three decimals, which could be a group of thousands."""
    decimals = rng.choice([0, 0, 1, 2, 2, 4, *[digits] * (digits > 9)])
    units = rng.choice([rng.randrange(10 ** digits), 10 ** digits - 1, rng.randrange(4) * 10 ** decimals]) * rng.choice([1, 1, -1])
    value = Fraction(units, 10 ** decimals)
    text = oracle.spelled(value, decimals, layout.mark)
    if layout.grouping and decimals and abs(value) >= 1000 and rng.random() < 0.3:
        text = f"{int(value):,}".replace(",", layout.grouping) + text[-decimals - 1:]
    return Cell(text, value, decimals)


def draw_cell(rng, layout, field, digits):
    if field == "amount":
        return draw_amount(rng, layout, digits)
    if field == "whole":
        value = rng.choice([rng.randint(-9, 99), rng.randint(-9, 99), 2 ** 63 - 1, -2 ** 63, 2 ** 64])
        return Cell(str(value), value)
    if field == "day":
        day = date(2023, 1, 1) + timedelta(rng.randrange(700))
        return Cell(day.isoformat(), day)
    word = rng.choice(["oak", "Oak", "ash", "elm", "oaken" * 9]) if field == "tree" else \
        "".join(rng.choices("abc", k=rng.randint(1, 5))) + rng.choice(["", "", *layout.oddities])
    return Cell(word, word.encode())


def draw_rows(rng, layout, count):
    """The first row has every field, and settles the decimal mark."""
    digits = rng.choice([2, 5, 9, 18, 19, 38, 39, 90])
    pools = {field: [draw_cell(rng, layout, field, digits) for _ in range(rng.choice([1, 3, 6, 200]))] for field in FIELDS}
    rows = [{field: pool[0] for field, pool in pools.items()} | {"amount": Cell(f"1{layout.mark}5", Fraction(3, 2), 1)}]
    for field, pool in pools.items():
        pool += [Cell(rng.choice(layout.nulls) if TYPES[field] != "text" else "") for _ in range(rng.choice([0, 1, 4]))]
    rows += [{field: rng.choice(pool) for field, pool in pools.items()} for _ in range(count - 1)]
    return [row | {"note": Cell(f"r{serial}", serial)} for serial, row in enumerate(rows)]


def draw_key(rng, layout, field, is_level, may_label):
    descending, nulls_first = rng.random() < 0.3, rng.random() < 0.3
    words = f"{layout.field(field)} {TYPES[field]}" + " desc" * descending + " nulls first" * nulls_first + " group" * is_level
    if is_level and may_label and field == "day":
        part = rng.choice(["year", "month"])
        return Key(field, f"{words} {part} as {part}", descending, nulls_first, part,
                   lambda cell: Cell(str(getattr(cell.value, part)), getattr(cell.value, part)))
    return Key(field, words, descending, nulls_first)


class Job:
    """Rows in some layout, with `levels` that form the groups and `others` that order within them."""

    def __init__(self, rng, count=0):
        self.layout = rng.choice([Table, Table, Tabs, Lines, JsonLines])(rng)
        self.rows = draw_rows(rng, self.layout, count or rng.choice([1, 4, 25, 100, 100, 400]))
        self.fields = rng.sample(FIELDS, len(FIELDS))

    def draw_keys(self, rng, count, is_level, may_label=False):
        return [draw_key(rng, self.layout, self.fields.pop(), is_level, may_label) for _ in range(count)]

    def key_options(self):
        words = ", ".join(key.words for key in self.levels + self.others)
        return [*self.layout.options, *["--by", words] * bool(words)]

    def text(self, rows=None):
        return self.layout.header() + "".join(map(self.layout.record, self.rows if rows is None else rows))


class Summary(Job):
    def __init__(self, rng, count=0, least_levels=0):
        super().__init__(rng, count)
        order = rng.choice(["none", "none", "values", "values", "keys"])
        levels = rng.randint(least_levels, 2)
        says_group = levels > 0 and (order == "keys" or rng.random() < 0.5)
        self.levels = self.draw_keys(rng, levels, says_group, may_label=True)
        self.others = self.draw_keys(rng, rng.randint(0, 2) if says_group else 0, False)
        choices = [Function("count"), *(Function(name, rng.choice(FIELDS)) for name in ("count", "min", "max", "min", "max")),
                   *(Function(name, field) for name in ("sum", "mean") for field in ("amount", "whole"))]
        self.functions = rng.sample(choices, rng.randint(order == "none", 5))
        if order == "values":
            field = rng.choice(FIELDS)
            choices = [Function("median", field), *(Function("quantile", field, share) for share in rng.sample(SHARES, 2))]
            self.functions += rng.sample(choices + [Function("distinct", field)] * (field != "amount"), rng.randint(1, 3))
        if order == "keys" or (order == "values" and rng.random() < 0.3):
            self.functions += [Function(rng.choice(["first", "last"]), rng.choice(["word", "tree"])) for _ in range(rng.randint(1, 3))]
        rng.shuffle(self.functions)
        self.names = [key.label or key.field for key in self.levels]
        self.options = [*self.key_options(), "--aggregate", ", ".join(self.name(rng, function) for function in self.functions)]

    def name(self, rng, function):
        """Adds the function's column, and returns its words. Without a type, count(F) would take NA for a value."""
        words, name = function.name, "_".join(filter(None, function[:2]))
        if function.field:
            has_type = function.name == "count" or rng.random() < 0.3 and function.name not in ("first", "last", "sum", "mean")
            words += f"({self.layout.field(function.field)}{f' {TYPES[function.field]}' * has_type}{f', {function.share}' * bool(function.share)})"
        if function.share or name in self.names or rng.random() < 0.3:
            name = f"column{len(self.names)}"
            words += f" as {name}"
        self.names.append(name)
        return words

    def want(self, rows):
        """Only a field that the job reads can show the decimal mark."""
        fields = {each.field for each in (*self.levels, *self.others, *self.functions)}
        return oracle.summarise(rows, self.levels, self.others, self.functions, self.layout.mark if "amount" in fields else ".")


class Ranking(Job):
    def __init__(self, rng, count=0):
        super().__init__(rng, count)
        self.levels, self.others = self.draw_keys(rng, rng.randint(0, 2), True), self.draw_keys(rng, rng.randint(1, 2), False)
        self.top = rng.choice([None, None, 1, 3, 20])
        self.with_ties = bool(self.top) and rng.random() < 0.5
        self.options = [*self.key_options(), "--rank=place", *[f"--top={self.top}"] * bool(self.top), *["--with-ties"] * self.with_ties]

    def body(self, rows):
        return "".join(self.layout.record(row, place) for group in oracle.ranked(rows, self.levels, self.others)
                       for at, (row, place) in enumerate(group) if not self.top or (place if self.with_ties else at + 1) <= self.top)


class Shuffling(Job):
    def __init__(self, rng, count=0):
        super().__init__(rng, count)
        keyless = isinstance(self.layout, Lines) and rng.random() < 0.5
        self.levels = self.draw_keys(rng, 0 if keyless else rng.randint(0, 1), True)
        self.others = self.draw_keys(rng, 0 if keyless else rng.randint(not self.levels, 1), False)
        self.options = [*(self.key_options() if not keyless else ["--format=lines"]), f"--shuffle={rng.choice([0, 7, rng.getrandbits(53)])}"]

    def order_in(self, output):
        """The rows as the output has them, known by their notes."""
        return [self.rows[int(serial)] for serial in re.findall(rb"r(\d+)", output)]


class SummaryTest(ProgramTest):
    def spilling(self, job, *options):
        result = self.numasort(job.layout.name, *job.options, *options, "--spill=always", "--threads=3",
                               f"--run-rows={len(job.rows) // 9 + 1}", env=SMALL_BLOCKS, stats=True)
        self.assert_done(result)
        if not any(option.startswith("--top") for option in (*job.options, *options)):
            self.assertGreater(result.stats["runs_spilled"], 0, result)
        return result

    def anyhow(self, rng, job, *options):
        result = self.run_anyhow(rng, [*job.options, *options], [job.layout.name], must_spill=False)
        self.assert_done(result)
        return result

    def records_of(self, job, output, context):
        try:
            return job.layout.parse(output.decode(), job.names)
        except (AssertionError, ValueError, csv.Error) as cause:
            self.fail(f"{cause} in {output[:300]!r}{context}")

    def assert_summary(self, job, result, want, output=None):
        self.assert_done(result)
        got = self.records_of(job, result.output if output is None else output, result)
        self.assertEqual(len(got), len(want), result)
        for record, right in zip(got, want):
            self.assertEqual(len(record), len(right), result)
            for name, text, texts in zip(job.names, record, right):
                self.assertIn(text, texts, f"as {name} of {record}{result}")


class Aggregates(SummaryTest):
    @seeded(150)
    def test_random_jobs(self, rng):
        job = Summary(rng)
        self.write(job.layout.name, job.text())
        result = self.anyhow(rng, job)
        self.assert_summary(job, result, job.want(job.rows))
        self.assert_output(self.spilling(job), result.output)

    @seeded(25)
    def test_windows(self, rng):
        job, size = Summary(rng), rng.choice([7, 25, 1000])
        self.write(job.layout.name, job.text())
        want = [record for at in range(0, len(job.rows), size) for record in job.want(job.rows[at:at + size])]
        self.assert_summary(job, self.anyhow(rng, job, f"--window={size}"), want)

    @seeded(30)
    def test_partitions(self, rng):
        job, count, rule = Summary(rng, least_levels=1), rng.choice([2, 3, 7]), rng.choice(["range", "hash", "round-robin"])
        self.write(job.layout.name, job.text())
        result = self.anyhow(rng, job, f"--partitions={count}", f"--partition={rule}", "--departition=concat")
        want = job.want(job.rows)
        if rule == "round-robin":
            want = [record for part in range(count) for record in job.want(job.rows[part::count])]
        elif rule == "hash":
            whole = self.anyhow(rng, job)
            self.assertCountEqual(self.records_of(job, result.output, result), self.records_of(job, whole.output, whole), result)
            result = whole
        self.assert_summary(job, result, want)

    def test_a_group_larger_than_memory(self):
        rng, copies = random.Random(1), 150
        cents = [rng.randrange(-10 ** 17, 10 ** 18) for _ in range(10007)]
        texts = {value: oracle.spelled(Fraction(value, 100), 2, ".") for value in cents}
        self.write("in.csv", "g,v\nb,1\n" + "".join(f"a,{texts[value]}\n" for value in cents) * copies)
        result = self.numasort("in.csv", "--by=g", "--aggregate=count, sum(v), distinct(v), median(v), quantile(v, 0.99) as p99", "-S32M", stats=True)
        total, middle, high = oracle.spelled(Fraction(sum(cents) * copies, 100), 2, "."), sorted(cents)[5003], sorted(cents)[9906]
        self.assert_output(result, f"g,count,sum_v,distinct_v,median_v,p99\na,{10007 * copies},{total},{len(texts)},{texts[middle]},{texts[high]}\n"
                                   "b,1,1,1,1,1\n")
        self.assertGreater(result.stats["runs_spilled"], 0, result)

    def test_means_round_half_to_even(self):
        for first, want in (1, "0.007812"), (3, "0.023438"), (-1, "-0.007812"), (0, "0"), (64, "0.5"), (1280, "10"):
            self.assert_output(self.numasort("--by=k", "--aggregate=mean(v)", stdin=f"k,v\na,{first}\n" + "a,0\n" * 127), f"k,mean_v\na,{want}\n")

    def test_a_zero_has_no_sign(self):
        self.assert_output(self.numasort("--by=k", "--aggregate=sum(v), mean(v)", stdin="k,v\na,-0.0\nb,-1.50\nb,1.5\n"),
                           "k,sum_v,mean_v\na,0.0,0\nb,0.00,0\n")

    def test_json_keeps_numbers_and_text_apart(self):
        given = '{"k":"7","v":2,"w":"10"}\n{"k":"7","v":0.5,"w":"9"}\n{"k":null}\n'
        self.assert_output(self.numasort("--format=jsonl", "--by=k", "--aggregate=count, sum(v), max(v), last(w)", stdin=given),
                           '{"k":"7","count":2,"sum_v":2.5,"max_v":2,"last_w":"9"}\n{"k":null,"count":1,"sum_v":null,"max_v":null,"last_w":null}\n')

    def test_a_value_that_does_not_fit_is_a_bad_record(self):
        job = [self.write("in.csv", "k,v\na,1\na,lots\nb,2\na,3\n"), "--by=k", "--aggregate=count, sum(v)"]
        self.assert_refused(self.numasort(*job), "lots", "line 3")
        self.assert_output(self.numasort(*job, "--reject=bad"), "k,count,sum_v\na,2,4\nb,1,2\n")
        self.assertIn(b"a,lots\n", self.read("bad"))

    def test_two_orders_are_refused(self):
        self.write("in.csv", "k,v,w\na,1,2\n")
        for by, functions in ("k", "median(v), median(w)"), ("k", "distinct(v), quantile(w, 0.1)"), ("k group count(2)", "median(v)"):
            self.assert_refused(self.numasort("in.csv", "--by", by, "--aggregate", functions), "order")

    def test_sections_of_a_job_file(self):
        self.write("in.csv", "k,v\nb,1\na,5\nb,2.5\na,7\n")
        self.write("job", "input = in.csv\nby = k group, v desc\noutput = all.csv\n[best]\noutput = best.csv\ntop = 1\n"
                          "[totals]\noutput = totals.csv\naggregate = count, sum(v)\n")
        for options in [], ["--spill=always", "--run-rows=1"]:
            self.assert_done(self.numasort("--job=job", "--no-sync", *options))
            self.assertEqual([self.read(name) for name in ("all.csv", "best.csv", "totals.csv")],
                             [b"k,v\na,7\na,5\nb,2.5\nb,1\n", b"k,v\na,7\nb,2.5\n", b"k,count,sum_v\na,2,12\nb,2,3.5\n"])


class Ranks(SummaryTest):
    @seeded(60)
    def test_random_jobs(self, rng):
        job = Ranking(rng)
        self.write(job.layout.name, job.text())
        want = job.layout.header("place") + job.body(job.rows)
        self.assert_output(self.anyhow(rng, job), want)
        self.assert_output(self.spilling(job), want)
        windows = "".join(job.body(job.rows[at:at + 30]) for at in range(0, len(job.rows), 30))
        self.assert_output(self.anyhow(rng, job, "--window=30"), job.layout.header("place") + windows)

    def test_shuffled_ties_still_share_a_place(self):
        result = self.numasort("--by=k", "--rank=place", "--shuffle=1", stdin="k\n" + "2\n1\n" * 50)
        self.assert_output(result, "k,place\n" + "1,1\n" * 50 + "2,51\n" * 50)


class Shuffles(SummaryTest):
    @seeded(40)
    def test_only_ties_move_and_always_alike(self, rng):
        job = Shuffling(rng)
        self.write(job.layout.name, job.text())
        result, keys = self.spilling(job), job.levels + job.others
        rows = job.order_in(result.output)
        self.assert_output(result, job.text(oracle.ordered(rows, keys)))
        self.assertCountEqual(map(id, rows), map(id, job.rows), result)
        if max(map(len, oracle.stretches(rows, keys))) > 15:
            self.assertNotEqual(rows, oracle.ordered(job.rows, keys), result)
        self.assert_output(self.anyhow(rng, job), result.output)
        self.assert_output(self.numasort(*job.options, stdin=gzip.compress(job.text().encode())), result.output)
        sample = [row for group in oracle.stretches(rows, job.levels) for row in group[:3]]
        self.assert_output(self.anyhow(rng, job, "--top=3"), job.text(sample))

    def test_the_seed_that_was_drawn_repeats_the_order(self):
        self.write("in", "".join(f"{number}\n" for number in range(100)))
        first, second = (self.numasort("in", "--shuffle", stats=True) for _ in range(2))
        self.assertNotEqual(first.output, second.output, first)
        [seed] = (value for name, value in first.stats.items() if "seed" in name)
        self.assert_output(self.numasort("in", f"--shuffle={seed}"), first.output)

    def test_a_sample_needs_no_scratch(self):
        given = "g,v\n" + "".join(f"{number % 7},{'x' * 90}{number}\n" for number in range(5000)) * 100
        result = self.numasort("--by=g group", "--shuffle=1", "--top=100", "-S32M", stdin=given, stats=True)
        self.assert_done(result)
        self.assertEqual((result.stats["records_out"], result.stats["bytes_spilled"]), (700, 0))


class Evenness(ProgramTest):
    def assert_even(self, outcomes, kinds):
        """Pearson's test, made normal as by Wilson and Hilferty. Counts that are too even fail too."""
        counts, freedom = Counter(outcomes), kinds - 1
        self.assertEqual(len(counts), kinds)
        expected, variance = counts.total() / kinds, 2 / (9 * freedom)
        square = sum((count - expected) ** 2 / expected for count in counts.values())
        self.assertLess(abs(math.cbrt(square / freedom) - 1 + variance) / math.sqrt(variance), 4, counts)

    def numbers(self, *args):
        result = self.numasort(*args)
        self.assert_done(result)
        return [int(line.split(b",")[-1]) for line in result.output.splitlines() if line[-1:].isdigit()]

    def test_each_order_of_a_group_is_as_likely(self):
        self.write("in.csv", "g,n\n" + "".join(f"{group:05},{number}\n" for group in range(6000) for number in range(4)))
        orders = [self.numbers("in.csv", "--by=g", f"--shuffle={seed}") for seed in (0, 1, 2)]
        for order in orders:
            self.assert_even(zip(*[iter(order)] * 4), 24)
        for one, other in itertools.combinations(orders, 2):
            self.assert_even(zip(one[::4], other[::4]), 16)

    def test_a_place_says_nothing_of_the_old_place_or_the_neighbour(self):
        """The inputs are alike in every length, and records of one input are not."""
        names = [self.write(f"in{part}", "".join(f"{'x' * (number % 8)},{part * 8000 + number:05}\n" for number in range(8000))) for part in range(2)]
        for seed in 1, 2:
            order = self.numbers(*names, f"--shuffle={seed}")
            places = {number: at // 2000 for at, number in enumerate(order)}
            self.assert_even(((place, number // 2000) for number, place in places.items()), 64)
            self.assert_even(((place, number % 8) for number, place in places.items()), 64)
            self.assert_even(((places[number], places[number + 1]) for number in range(0, 16000, 2)), 64)
            self.assert_even(((places[number], places[number + 8000]) for number in range(8000)), 64)

    def test_each_record_is_as_likely_in_a_sample(self):
        """Every group is spread over the whole input, so its early records meet the most pruning."""
        self.write("in.csv", "g,n\n" + "".join(f"{group},{number}\n" for number in range(50) for group in range(1500)))
        for seed in 1, 2:
            sample = self.numbers("in.csv", "--by=g group", f"--shuffle={seed}", "--top=2")
            self.assertEqual(len(sample), 3000)
            self.assert_even(sample, 50)
            self.assert_even(((one // 10, other % 5) for one, other in zip(sample[::2], sample[1::2])), 25)

    def test_windows_are_not_shuffled_alike(self):
        order = self.numbers(self.write("in", "0\n1\n2\n" * 300), "--shuffle=1", "--window=3")
        self.assert_even(zip(*[iter(order)] * 3), 6)


class Resumed(test_resume.ResumeTest):
    block_bytes = 512

    @seeded(18)
    def test_the_same_bytes(self, rng):
        job = rng.choice([Summary, Summary, Ranking, Shuffling])(rng, 400)
        args = [self.write(job.layout.name, job.text()), *job.options]
        want = self.numasort(*args)
        self.assert_done(want)
        self.fail_at_the_end(*args)
        self.keep_batches(rng.choice)
        self.assert_resumed(self.attempt(*args), want.output)

    def test_the_seed_that_was_drawn_is_kept(self):
        self.write("in", "".join(f"{number}\n" for number in range(3000)))
        self.fail_at_the_end("in", "--shuffle")
        self.keep_batches(min)
        result = self.attempt("in", "--shuffle")
        [seed] = (value for name, value in result.stats.items() if "seed" in name)
        self.assert_resumed(result, self.numasort("in", f"--shuffle={seed}").output)


class OverRanks(test_mpi.RanksTest):
    def test_the_same_bytes(self):
        for seed, kind in enumerate([Summary] * 6 + [Ranking, Shuffling] * 2):
            with self.subTest(seed=seed):
                self.new_folder()
                rng = random.Random(seed)
                job = kind(rng, 1500)
                self.compare_anyhow(rng, [3, 2][seed % 2], self.write(job.layout.name, job.text()), *job.options, "-o", "out")
