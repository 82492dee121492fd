"""Random inputs of each format, under random settings, against a naive stable sort."""

from columns import Cell, Key, draw_column, stable_sort
from layouts import Csv, Fixed, Jsonl, Lines, Tsv, Xml, csv_field
from support import ProgramTest, as_bytes, seeded

MERGEABLE = [Csv, Csv, Tsv, Lines, Fixed, Jsonl]


class Sample:
    """Rows, each ending in its record's bytes, and the options that sort them."""

    def __init__(self, rng, layout_class, rows=None):
        rows = rows or rng.choice([1, 2, 5, 20, 20, 70, 70, 300])
        width = rng.randint(1, 4)
        self.layout = layout = layout_class(rng, width)
        kinds, columns = zip(*(draw_column(rng, layout.kinds, rows, layout.allows, layout.nulls) for _ in range(width)))
        self.rows = [(*cells, layout.record(cells, serial)) for serial, cells in enumerate(zip(*columns))]
        self.keys = [Key(column, rng.random() < 0.4, layout.nulls and rng.random() < 0.3)
                     for column in rng.sample(range(width), rng.randint(1, width))]
        flipped = rng.random() < 0.1
        words = [f"{layout.key(key.column, kinds[key.column])} {'desc' if key.descending != flipped else rng.choice(['', 'asc'])}"
                 + " nulls first" * key.nulls_first for key in self.keys]
        self.options = [*layout.options, "--by", ", ".join(words), *["-r"] * flipped]
        if rng.random() < 0.25:
            self.rows = self.sorted(self.rows)[::rng.choice([1, -1])]

    def sorted(self, rows):
        return stable_sort(rows, self.keys)

    def file(self, rows):
        return self.layout.file([row[-1] for row in rows])

    def output(self, rows):
        return self.layout.output([row[-1] for row in rows])


def split(rng, rows, most_parts):
    """The first part is never empty."""
    cuts = sorted(rng.randint(1, len(rows)) for _ in range(rng.randrange(most_parts)))
    return [rows[start:stop] for start, stop in zip([0, *cuts], [*cuts, len(rows)])]


class Order(ProgramTest):
    def check_sort(self, rng, layout_class, rows=None):
        sample = Sample(rng, layout_class, rows)
        parts = split(rng, sample.rows, 4 if sample.layout.several_inputs and rng.random() < 0.3 else 1)
        inputs = [self.write(f"in{n}", sample.file(part)) for n, part in enumerate(parts)]
        want = sample.output(sample.sorted(sample.rows))
        for _ in range(2):
            result = self.run_anyhow(rng, sample.options, inputs)
            self.assert_output(result, want)
            self.assertEqual([result.stats["records_in"], result.stats["records_out"]], [len(sample.rows)] * 2, result)

    @seeded(250)
    def test_csv(self, rng):
        self.check_sort(rng, Csv)

    @seeded(60)
    def test_tsv(self, rng):
        self.check_sort(rng, Tsv)

    @seeded(60)
    def test_lines(self, rng):
        self.check_sort(rng, Lines)

    @seeded(80)
    def test_fixed(self, rng):
        self.check_sort(rng, Fixed)

    @seeded(80)
    def test_jsonl(self, rng):
        self.check_sort(rng, Jsonl)

    @seeded(60)
    def test_xml(self, rng):
        self.check_sort(rng, Xml)

    @seeded(12)
    def test_many_rows(self, rng):
        self.check_sort(rng, rng.choice([*MERGEABLE, Xml]), rng.choice([1100, 5000, 12000]))

    @seeded(120)
    def test_merge(self, rng):
        sample = Sample(rng, rng.choice(MERGEABLE))
        parts = split(rng, sample.rows, 7)
        inputs = [self.write(f"in{n}", sample.file(sample.sorted(part))) for n, part in enumerate(parts)]
        result = self.run_anyhow(rng, ["-m", *sample.options], inputs, must_spill=False)
        self.assert_output(result, sample.output(sample.sorted(sample.rows)))

    @seeded(120)
    def test_check(self, rng):
        sample = Sample(rng, rng.choice([*MERGEABLE, Xml]))
        rows = sample.sorted(sample.rows)
        if rng.random() < 0.6:
            rows.insert(rng.randrange(len(rows)), rows.pop(rng.randrange(len(rows))))
        result = self.run_anyhow(rng, ["-c", *sample.options], [self.write("in", sample.file(rows))], must_spill=False,
                                 to_stdout=True)
        self.assertEqual((result.status, result.output), (0 if rows == sample.sorted(rows) else 1, b""), result)


def draw_notes(rng, numbers, end):
    """Records whose quoted notes look like records, so that a block cannot tell where it starts."""
    notes = ["plain", '12" pipe', f"a{end}7,b{end}", f'{end}oops,"{end}', f'""{end}{end}', "a,b"]
    return [(Cell(str(number), number), f"{number},{csv_field(rng.choice(notes))}{end}") for number in numbers]


class BadRecords(ProgramTest):
    HEADER = "amount,note"

    def draw(self, rng):
        """The line end, the good rows, and the bad records with their places among all."""
        end = rng.choice(["\n", "\r\n"])
        good = draw_notes(rng, [rng.randrange(50) for _ in range(rng.choice([1, 30, 300]))], end)
        records = [(False, row[-1]) for row in good]
        for n in range(rng.choice([1, 2, 20])):
            bad = rng.choice([f"bad{n},x", f"{n},x,extra", f'{n},"x"y', self.HEADER])
            records.insert(rng.randint(0, len(records)), (True, bad + end))
        self.write("orders", self.HEADER + end + "".join(text for _, text in records))
        return end, good, records

    @seeded(120)
    def test_first_is_named(self, rng):
        _, _, records = self.draw(rng)
        first = [bad for bad, _ in records].index(True)
        line = 2 + sum(text.count("\n") for _, text in records[:first])
        result = self.run_anyhow(rng, ["--by", "amount num"], ["orders"])
        value = records[first][1].split(",")[0]
        self.assert_refused(result, line, *([value, "amount"] if value.startswith("bad") else []))
        self.assertNotIn("output", self.names())

    @seeded(120)
    def test_reject(self, rng):
        end, good, records = self.draw(rng)
        rejected = [text for bad, text in records if bad]
        result = self.run_anyhow(rng, ["--by", "amount num", "--reject", "rejects"], ["orders"])
        self.assert_output(result, self.HEADER + end + "".join(row[-1] for row in stable_sort(good, [Key(0, False, False)])))
        self.assert_same(self.read("rejects"), "".join(rejected), result)
        self.assertEqual(result.stats["records_rejected"], len(rejected), result)
        self.assertIn(as_bytes(str(len(rejected))), result.errors, result)

    @seeded(60)
    def test_disorder_is_named(self, rng):
        numbers = list(range(1000, 1000 + rng.choice([2, 40, 300])))
        wrong = rng.randrange(1, len(numbers))
        numbers[wrong] = 5
        records = [row[-1] for row in draw_notes(rng, numbers, "\n")]
        self.write("sorted", f"{self.HEADER}\n1,x\n")
        self.write("unsorted", f"{self.HEADER}\n" + "".join(records))
        line = 2 + "".join(records[:wrong]).count("\n")
        self.assert_refused(self.run_anyhow(rng, ["-m", "--by", "amount"], ["sorted", "unsorted"]), line)
        result = self.run_anyhow(rng, ["-c", "--by", "amount"], ["unsorted"], to_stdout=True)
        self.assertEqual(result.status, 1, result)
        self.assertRegex(result.errors, rb"(?<!\d)%d(?!\d)" % line, result)
