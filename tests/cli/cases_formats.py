"""Exact cases for finding records and headers in each format, and for the options of a run."""

from casebook import case, refusal, table

# Tables
table("sep-line", "--by k", "sep=;¦k;v¦b;1¦a;2", "sep=;¦k;v¦a;2¦b;1")
table("pipe-delimiter", "--by v", "k|v¦a,b|2¦c|1", "k|v¦c|1¦a,b|2")
table("tab-option", "-t '\\t' --by v", 'k\tv¦"a\tb"\t2¦c\t1', 'k\tv¦c\t1¦"a\tb"\t2')
table("many-comments", "--by k", "# note¦" * 300 + "k,v¦b,1¦a,2", "# note¦" * 300 + "k,v¦a,2¦b,1")
table("hundred-titles", "--by k", "title¦" * 100 + "k,v¦b,1¦a,2", "title¦" * 100 + "k,v¦a,2¦b,1")
table("too-many-titles", "--by k", "title¦" * 102 + "k,v¦b,1¦a,2", refusal())
table("full-line-above", "--by k", "made,today¦k,v¦b,1¦a,2", refusal("--header-line"))
table("header-line", "--by k --header-line 2", "made,today¦k,v¦b,1¦a,2", "made,today¦k,v¦a,2¦b,1")
table("title-is-the-key", "--by amount", "Amount¦¦id;amount¦1;10¦2;9", "Amount¦¦id;amount¦2;9¦1;10")
table("title-is-the-key-tabs", "--by k", "k¦v\tk¦1\tb¦2\ta", "k¦v\tk¦2\ta¦1\tb")
table("padded-title-is-the-key", "--by k", "k,¦,¦v,k¦1,b¦2,a", "k,¦,¦v,k¦2,a¦1,b")
table("key-is-title-twice", "--by k", "k¦k¦v;k¦1;b¦2;a", "k¦k¦v;k¦2;a¦1;b")
table("title-above-broken-header", "--by k", 'k¦"a¦v;k¦"¦k¦b¦a', refusal("--header-line 5"))
table("comment-is-the-key", "--by k", "# k¦v,k¦1,b¦2,a", "# k¦v,k¦2,a¦1,b")
table("one-column-with-semicolons", "--by k", "k¦c;d¦a;b", "k¦a;b¦c;d")
table("one-column-by-header-line", "--by k --header-line 1", "k¦k;d¦a;b", "k¦a;b¦k;d")
table("commas-in-tsv", "--by k", "k,v¦a,1", refusal("--format csv -t"), "in.tsv")
table("workbook", "--by k", b"PK\x03\x04\x14\x00", refusal("save it as CSV"), "in.xlsx")
table("delimiter-unsure", "--no-header --by 2", "a;1,5¦b;2,5", refusal("-t"))
table("delimiter-only-one", "--no-header --by 2", "a;10¦b;9", "b;9¦a;10")
table("no-keys", "", "name,n¦b,1¦a,10¦a,9", "name,n¦a,9¦a,10¦b,1")
table("no-keys-unsure", "", "b,1¦a,10", refusal("--no-header"))
table("extra-empty-fields", "--by k", "k,v¦b,1,,¦a,2", "k,v¦a,2¦b,1,,")
table("text-after-quote", "--by k", 'k,v¦a,1¦b,"x"y', refusal("quote", 3))
table("line-counts-quoted-breaks", "--by 'k num'", 'k,v¦1,"a¦b¦c"¦¦oops,d', refusal("in.csv", 6, "oops"))
table("mixed-line-ends", "--by k", b"v,k\n1,b\r\n2,a\n3,b\n", b"v,k\n2,a\n1,b\r\n3,b\n")
table("bom-without-header", "--no-header --by 1", "\ufeffb,1¦a,2", "\ufeffa,2¦b,1")
table("keep-header-in-table", "--keep-header 2 --no-header --by 1", "z,z¦y,y¦b,1¦a,2", "z,z¦y,y¦a,2¦b,1")
table("upper-case-extension", "--by k", 'k\tv¦b\t"x¦a\ty', 'k\tv¦a\ty¦b\t"x', "IN.TSV")
table("tsv-quoted-key", "--by k", 'k\tv¦"b"\t1¦a\t2', 'k\tv¦a\t2¦"b"\t1', "in.tsv")
table("tsv-broken-by-quote", "--by k", 'k\tv\tw¦1\t"two¦lines"\tx', refusal("--format csv"), "in.tsv")
table("bed-is-tsv", "--no-header --by '1 natural, 2'", "chr10\t1¦chr2\t10¦chr2\t9", "chr2\t9¦chr2\t10¦chr10\t1", "in.bed")
case("later-bom", "numasort a.csv b.csv --by k", {"a.csv": "k,v\nb,1\n", "b.csv": "\ufeffk,v\na,2\n"}, "k,v\na,2\nb,1\n")
case("later-comments", "numasort a.csv b.csv --by k", {"a.csv": "#x\n#y\nk,v\nb,1\n", "b.csv": "#x\n#z\nk,v\na,2\n"},
     "#x\n#y\n#z\nk,v\na,2\nb,1\n")
case("empty-among-inputs", "numasort a.csv b.csv a.csv --by k", {"a.csv": "", "b.csv": "k\n2\n1\n"}, "k\n1\n2\n")
case("dash-is-standard-input", "numasort a.csv - --by k <b", {"a.csv": "k,v\n1,a\n", "b": "k,v\n1,b\n0,c\n"}, "k,v\n0,c\n1,a\n1,b\n")

# Lines
table("gnu-keys-on-tsv", "-k2", "a\t1", refusal("--by", "--format lines"), "in.tsv")
table("gnu-keys-on-csv-as-lines", "--format lines -t, -k2,2n", "a,10¦b,9", "b,9¦a,10")
table("lines-by-blanks", "--format lines --by '2 desc'", "a   9¦b\t10¦c", "b\t10¦a   9¦c", "in.txt")
table("lines-by-line", "--format lines --by 'line natural'", "a 10¦a 9", "a 9¦a 10", "in.txt")
table("lines-keep-header", "--keep-header 1 -n", "total¦10¦-9", "total¦-9¦10", "in.txt")
table("only-leading-comments", "--keep-comments '#'", "#z¦b¦#a¦!", "#z¦!¦#a¦b", "in.txt")
case("files0-from", "numasort --files0-from list", {"list": "a\0b c\0", "a": "2", "b c": "1\n3\n"}, "1\n2\n3\n")
case("check-quietly", "numasort -C a 2>&1; echo $?", {"a": "b\na\n"}, "1\n")
case("check-names-inferred-type", "{ numasort -c a.csv --by k 2>&1 || true; } | grep -q num", {"a.csv": "k\n10\n9\n"}, "")

# JSON Lines
table("json-index", "--by tags.1", '{"tags":[1,9]}¦{"tags":[]}¦{"tags":[5,2]}', '{"tags":[5,2]}¦{"tags":[1,9]}¦{"tags":[]}', "in.ndjson")
table("json-surrogates", "--by k", '{"k":"\\ud83d\\ude00"}¦{"k":"\\uffee"}', '{"k":"\\uffee"}¦{"k":"\\ud83d\\ude00"}', "in.json")
table("json-count", "--by k -u --count n | python3 -m json.tool --compact", '{"k":1}¦{"k":1}', '{"k":1,"n":2}', "in.jsonl")
table("json-label-taken", "--by 'k group as g'", '{"k":1}¦{"k":2,"\\u0067" :0}', refusal("'g'", "another name", 2), "in.jsonl")
table("json-label-only-nested", "--by 'k group as g'", '{"k":"g","v":{"g":"\\""}}', '{"k":"g","v":{"g":"\\""},"g":"g"}', "in.jsonl")
table("json-label-on-scalar", "--by 'k group as g'", '{"k":1}¦7', refusal("not an object", 2), "in.jsonl")
table("json-deep", "--by k", '{"k":1,"v":' + "[" * 990 + "]" * 990 + "}", '{"k":1,"v":' + "[" * 990 + "]" * 990 + "}", "in.jsonl")
table("json-too-deep", "--by k --reject bad", '{"k":1}¦{"k":1,"v":' + "[" * 1010 + "]" * 1010 + "}", refusal("000"), "in.jsonl")
for broken in ('{"k":1}x', '{"k":1,}', '{"k":1,"v":tru}', '{"k":1,"v":"\\q"}', '{"k":1,"v":[1}', '{"k":1,"v":01}', "{k:1}"):
    table(f"json-malformed {broken}", "--by k", '{"k":1}¦{"k":2}¦' + broken, refusal("in.jsonl", 3), "in.jsonl")

# XML
BIG, SMALL = "<i v='2'><v>1</v></i>", "<i v='1'><v>2</v></i>"
table("xml-attribute-forced", "--by @v", f"<r>{BIG}{SMALL}</r>", f"<r>{SMALL}{BIG}</r>", "in.xml")
table("xml-label-taken", "--by 'n group as g'", "<r>¦<i n='1'/>¦<i g ='' n='2'/></r>", refusal("'g'", "another name", 3), "in.xml")
table("xml-label-only-nested", "--by 'n group as n'", "<r n=''><i a=' n=' nn=''><n n=''>1</n></i></r>",
      "<r n=''><i a=' n=' nn='' n=\"1\"><n n=''>1</n></i></r>", "in.xml")
table("xml-prefix", "--by x:n", "<r xmlns:x='u'><i x:n='2' n='1'/><i x:n='1' n='2'/></r>",
      "<r xmlns:x='u'><i x:n='1' n='2'/><i x:n='2' n='1'/></r>", "in.xml")
table("xml-others-follow", "--record r/i --by n", "<r><h/><i n='2'/><m/><i n='1'/><t/></r>",
      "<r><h/><i n='1'/><i n='2'/><m/><t/></r>", "in.xml")
table("xml-top-in-each-parent", "--record r/o/i --by n --top 1", "<r><o><i n='2'/><i n='1'/></o><o/><o><i n='4'/><i n='3'/></o></r>",
      "<r><o><i n='1'/></o><o/><o><i n='3'/></o></r>", "in.xml")
case("xml-label", "numasort a.xml --by 'n group as g' | python3 -c \"import sys, xml.etree.ElementTree as x; "
     "print(x.parse(sys.stdin).getroot()[0].get('g'))\"", {"a.xml": "<r><i><n>a&lt;&amp;\"'</n></i></r>"}, "a<&\"'\n")
table("xml-too-deep", "--by n", "<r><i n='1'>" + "<a>" * 1010 + "</a>" * 1010 + "</i></r>", refusal("000"), "in.xml")
case("xml-external-entity", "{ numasort a.xml --by 'n group as g' 2>&1 || true; } | { ! grep elsewhere; }",
     {"a.xml": "<!DOCTYPE r [<!ENTITY e SYSTEM 'other'>]><r><i><n>a&e;</n></i></r>", "other": "elsewhere"}, "")

# Running
for options in ("--threads 0", "--threads many", "-S lots", "--spill sometimes", "--compress-temp rar", "--format ods",
                "--run-rows 0", "--window 0", "--unique=some", "--encoding klingon", "--numa maybe", "--merge-buffer x"):
    table(f"bad-option {options}", f"--by k {options}", "k¦1", refusal(options.replace("=", " ").split()[1]))
table("unknown-option", "--by k --frobnicate", "k¦1", refusal("--frobnicate"))
table("partitions-with-merge", "--by k --partitions 2", "k¦1", refusal("--departition"))
table("concat-needs-partitions", "--by k --departition concat", "k¦1", refusal("--partitions"))
table("parts-need-a-pattern", "--by k --departition none --partitions 2 -o p.csv", "k¦1", refusal("{partition}"))
case("missing-input", "numasort absent.csv --by k", {}, refusal("absent.csv"))
case("folder-as-input", "mkdir folder; numasort folder", {}, refusal("folder"))
case("checkpoint-needs-files", "echo a | numasort --checkpoint saved", {}, refusal("--checkpoint"))
case("no-part-after-failure", "! numasort a.csv --by 'k num' --partitions 2 --departition none -o 'p{partition}' && ls",
     {"a.csv": "k\n1\n2\nx\n"}, "a.csv\n")


# SQLite
def database(name, sql, args, want):
    """The connection that ran `sql` stays open during the sort."""
    holder = "import sqlite3; db = sqlite3.connect('a.db'); db.executescript(open('sql').read()); print(); input()"
    case(name, f'coproc python3 -uc "{holder}"; read -ru "${{COPROC[0]}}"; numasort a.db {args}; status=$?; '
               'echo >&"${COPROC[1]}"; wait; exit $status', {"sql": sql}, want)


ODD = """create table "o ""x"";"("a b", r real, "c,d" blob);
         insert into "o ""x"";" values (3, 0.1, x'00ff'), (1, 1e300, x''), (9223372036854775807, -9e999, ''), (2, 5, null);
         create view v as select "a b" from "o ""x"";";"""
ROWS = "create table t(k); insert into t values (2), (1);"
database("sqlite-odd-names-and-values", ODD, """--table 'o "x";' --by r""",
         'a b,r,"c,d"\n9223372036854775807,-Inf,""\n3,0.1,\\x00ff\n2,5.0,\n1,1e+300,\\x\n')
database("sqlite-view", ODD, "--table V --by '1 desc'", "a b\n9223372036854775807\n3\n2\n1\n")
database("sqlite-needs-table", ROWS, "--by k", refusal("--table"))
database("sqlite-writes-no-copy", ROWS, """--query "vacuum into 'b.db'" """, refusal("read-only"))
database("sqlite-wal-shows-commits-only", f"pragma journal_mode = wal; {ROWS} begin; insert into t values (0);",
         "--table t --by k", "k\n1\n2\n")

# A header without a named key
table("keyless-words", "-u", "zed@x¦bob@x¦amy@x", refusal("--header", "--no-header"))
table("keyless-words-with-header", "--header", "name¦bob¦amy", "name¦amy¦bob")
table("keyless-null-on-top", "", "zed,NA¦bob,1¦amy,2", refusal("--no-header"))
table("keyless-word-among-numbers", "", "zed,x¦bob,1¦amy,y", refusal("--no-header"))
table("keyless-address-on-top", "", "a,10.0.0.1¦b,10.0.0.2", refusal("10.0.0.1"))
table("keyless-dates-below", "", "who,day¦b,2024-01-02¦a,NA", "who,day¦a,NA¦b,2024-01-02")
table("keyless-header-alone", "", "who,day", "who,day")

# Dialects and kept lines
for spelling in ["\\x01", "\\001", "\\1", "\\u0001"]:
    table(f"delimiter-{spelling}", f"-t '{spelling}' --by k", "v\x01k¦a\x012¦b\x011", "v\x01k¦b\x011¦a\x012")
table("delimiter-of-two-bytes", "-t '\\u00e9' --by k", "k¦1", refusal("one byte"))
table("quotation-in-text", "--by k", 'v,k¦b, "x" he said¦a, "open', 'v,k¦a, "open¦b, "x" he said')
table("padded-header", "--by '\"a; b\"'", 'n, "a; b"¦1, "y"¦2, x', 'n, "a; b"¦2, x¦1, "y"')
table("escapes-are-advised", "--by k", 'k,v¦1,"say \\"hi\\""', refusal("--escape"))
table("escape-before-a-letter", "--escape '\\' --null '\\N' --by k", "k¦\\N¦z", "k¦z¦\\N")
table("escape-at-the-end", "--escape '\\' --by k", b"k\nb\na\\", refusal("escape", 3))
table("escaped-label", "--escape '\\' --by 'k group as g'", 'k,v¦"a\\"\\\\",1¦b\\,c', 'k,v,g¦"a\\"\\\\",1,"a\\"\\\\"¦b\\,c,,"b,c"')
table("escape-in-tsv", "--escape '\\' --by k", "k¦1", refusal("--escape"), "in.tsv")
table("footer-above-blank-lines", "--keep-footer 1 --by n", "k,n¦b,2¦a,1¦sum,0¦", "k,n¦a,1¦b,2¦sum,0¦")
table("footer-of-all-lines", "--keep-footer 9", "b¦a", "b¦a", "in.txt")
table("footer-in-json", "--keep-footer 1 --by k", '{"k":1}', refusal("--keep-footer"), "in.jsonl")
table("two-comment-prefixes", "--keep-comments % --keep-comments //", "//z¦%y¦!b¦!a", "//z¦%y¦!a¦!b", "in.txt")
table("span-of-fields", "--format lines --by '2-3'", "x a c 1¦y a b 2", "y a b 2¦x a c 1", "in.txt")
table("span-backwards", "--format lines --by '3-2'", "a", refusal("4-5"), "in.txt")

# Genomics
BED = "browser hide all¦track name=x¦#a note¦"
table("bed-by-names", "--by 'chrom natural, chromStart'", BED + "c10\t5\t6¦c2\t30\t31¦c2\t4\t5", BED + "c2\t4\t5¦c2\t30\t31¦c10\t5\t6", "in.bed")
table("bed-by-gnu-keys", "-k1,1 -k2,2n", BED + "c\t30\t31¦c\t4\t5", BED + "c\t4\t5¦c\t30\t31", "in.bed")
table("bed-with-spaces", "--by start", "c 30 31¦c 4 5", "c 4 5¦c 30 31", "in.bed")
table("bed-with-own-header", "--by start", "chrom\tend\tstart¦c\t1\t9¦c\t2\t3", "chrom\tend\tstart¦c\t2\t3¦c\t1\t9", "in.bed")
table("bed-with-title", "--by s", "My peaks¦c\ts\te¦c\t9\t9¦c\t2\t3", "My peaks¦c\ts\te¦c\t2\t3¦c\t9\t9", "in.bed")
table("bed-lacks-the-column", "--by strand", "c\t1\t2", refusal("strand", "'end'"), "in.bed")
table("bed-of-two-tracks", "--by 2", "track a¦c\t1\t2¦track b¦c\t0\t1", refusal("track b", 3), "in.bed")
SAM = "@HD\tVN:1.6¦@SQ\tSN:c\tLN:99¦"
READS = [f"r\t0\tc\t{at}\t0\t*\t*\t0\t0\tAC\t\"I" + "\tXA:i:1" * tags for at, tags in [(10, 1), (9, 3), (11, 0)]]
table("sam", "--by 'RNAME, pos'", SAM + "¦".join(READS), SAM + "¦".join([READS[1], READS[0], READS[2]]), "in.sam")
table("sam-without-reads", "--by POS", SAM[:-1], SAM[:-1], "in.sam")
table("sam-with-a-key-past-the-first-record", "--by 3,2 --no-header", "p\tz¦q\tb¦r\ta\t1", "r\ta\t1¦q\tb¦p\tz", "in.sam")
GENES = [f"c\t.\tgene\t{at}\t99\t.\t+\t.\tID=g{at}" for at in (10, 9)]
table("gff-separators", "--by 'seqid, start'", f"##gff-version 3¦{GENES[0]}¦###¦{GENES[1]}¦###",
      f"##gff-version 3¦{GENES[1]}¦{GENES[0]}¦###¦###", "in.gff3")
table("gtf", "--by 'seqname, 4'", f"#!build¦{GENES[0]}¦{GENES[1]}", f"#!build¦{GENES[1]}¦{GENES[0]}", "in.gtf")
VCF = "##fileformat=VCFv4.3¦#CHROM\tPOS\tID\t1001¦"
for by in ["1, 2", "CHROM, POS", "1001 desc"]:
    table(f"vcf-by-{by}", f"--by '{by}'", VCF + "c\t10\t.\ta¦c\t9\t.\tb", VCF + "c\t9\t.\tb¦c\t10\t.\ta", "in.vcf")
PAIRS = "## pairs format v1.0¦#columns: readID pos1 chrom1¦#shape: upper triangle¦"
table("pairs", "--by 'chr1, pos1'", PAIRS + "r\t10\tc¦s\t9\tc", PAIRS + "s\t9\tc¦r\t10\tc", "in.pairs")
case("pairs-of-other-columns", "numasort a.pairs b.pairs --by pos1",
     {"a.pairs": "#columns: pos1 pos2\n1\t2\n", "b.pairs": "#columns: pos2 pos1\n1\t2\n"}, refusal("same columns"))
case("sam-on-a-pipe", "numasort --format sam --by 2 <a", {"a": "@HD\nr\t16\ns\t4\n"}, "@HD\ns\t4\nr\t16\n")
