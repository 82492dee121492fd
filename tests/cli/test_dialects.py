"""Escapes, padding, footers and the formats of genomics, however the input is cut and read."""

import csv
import gzip
import io
import unittest

from support import ProgramTest, seeded

PIECES = ["a", "b", "é", '"', ",", "\\", "\n", " x", ', "']


def some_text(rng):
    return "k" + "".join(rng.choices(PIECES, k=rng.randrange(6)))


class Dialects(ProgramTest):
    def check_rows(self, rng, args, header, spell):
        rows = [(some_text(rng), some_text(rng), str(n)) for n in range(rng.choice([3, 40, 1500]))]
        records = {row: spell(row) for row in rows}
        self.write("a.csv", header + "".join(records.values()))
        rows.sort(key=lambda row: row[1].encode())
        self.assert_output(self.run_anyhow(rng, ["--by", "k text", *args], ["a.csv"]), header + "".join(map(records.get, rows)))

    @seeded(30)
    def test_escapes_as_python_writes_them(self, rng):
        quoting = rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL, csv.QUOTE_NONE])

        def spell(row):
            out = io.StringIO()
            csv.writer(out, escapechar="\\", doublequote=False, quoting=quoting, lineterminator="\n").writerow(row)
            return out.getvalue()

        self.check_rows(rng, ["--escape", "\\"], "v,k,n\n", spell)

    @seeded(30)
    def test_spaces_before_quotes(self, rng):
        def spell(row):
            return ",".join(" " * rng.randrange(3) + ('"' + value.replace('"', '""') + '"' if rng.random() < 0.5 or
                            set(value) & set('",\n') else value) for value in row) + "\n"

        self.check_rows(rng, [], 'v, "k", n\n', spell)

    def test_a_padded_quote_far_from_the_top(self):
        filler = "z, m\n" * 20000
        self.write("a.csv", "v, k\n" + filler + 'x, "n, o"\ny, "a"\n')
        self.assert_output(self.numasort("a.csv", "--by", "k"), 'v, k\ny, "a"\n' + filler + 'x, "n, o"\n')


class Footers(ProgramTest):
    def store(self, rng, name, text):
        return self.write(name + ".gz", gzip.compress(text.encode())) if rng.random() < 0.4 else self.write(name, text)

    @seeded(50)
    def test_each_input_keeps_its_last_lines(self, rng):
        count, names, rows, footer = rng.choice([1, 2, 700]), [], [], ""
        for number in range(rng.randint(1, 3)):
            own = [f"{rng.randrange(1000)},{number}\n" for _ in range(rng.choice([0, 5, 3000]))]
            last = "".join(f"Total,\"{n},of {number}\n" for n in range(count))
            names.append(self.store(rng, f"{number}.csv", "k,v\n" + "".join(own) + last[:rng.choice([None, -1])]))
            rows, footer = rows + own, footer + last
        rows.sort(key=lambda row: int(row.split(",")[0]))
        self.assert_output(self.run_anyhow(rng, ["--by", "k", "--keep-footer", count], names), "k,v\n" + "".join(rows) + footer)

    @seeded(20)
    def test_sequences_stay_below_features(self, rng):
        names, rows, sequences = [], [], ""
        for number in range(rng.randint(1, 2)):
            own = [f"c\t.\tgene\t{rng.randrange(999)}\t9\t.\t+\t.\tID={n}\n" for n in range(rng.choice([0, 4, 900]))]
            last = f">c{number}\n" + "ACGT\n" * rng.choice([1, 5000])
            names.append(self.store(rng, f"{number}.gff3", "##gff-version 3\n" + "".join(own) + "##FASTA\n" + last))
            rows, sequences = rows + own, sequences + last
        rows.sort(key=lambda row: int(row.split("\t")[3]))
        self.assert_output(self.run_anyhow(rng, ["--format", "gff", "--by", "seqid, start"], names),
                           "##gff-version 3\n" + "".join(rows) + "##FASTA\n" + sequences)

    def test_merges_and_windows_of_a_pipe(self):
        for mode in (["-m"], ["--window", 2], ["--top", 3]):
            self.assert_output(self.numasort("--by", "k", "--keep-footer", 1, *mode, stdin="k\n1\n2\n3\nend\n"), "k\n1\n2\n3\nend\n")

    def test_a_resumed_job_has_the_footer(self):
        text = "k\n" + "".join(f"{n}\n" for n in range(5000, 0, -1)) + "end\n"
        for name, data in [("a.csv", text), ("a.csv.gz", gzip.compress(text.encode()))]:
            self.write(name, data)
            args = f"{name} --by k --keep-footer 1 --checkpoint {name}.saved"
            self.assertNotEqual(self.shell(f"numasort {args} >/dev/full").status, 0)
            self.assertIn(f"{name}.saved", self.names())
            self.assert_output(self.numasort(*args.split()), "k\n" + "".join(f"{n}\n" for n in range(1, 5001)) + "end\n")

    def test_a_footer_is_bounded_by_memory(self):
        text = "k\n" + "1234567\n" * 700_000
        self.write("a.csv", text)
        for name in ["a.csv", "-"]:
            self.assert_refused(self.numasort(name, "--by", "k", "--keep-footer", 690_000, "-S", "32M", stdin=text), "--memory")


if __name__ == "__main__":
    unittest.main()
