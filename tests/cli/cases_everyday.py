"""One exact case for each everyday use, and for faults that users report in other tools."""

import struct

from casebook import case, column, refusal, table

# Ordering
table("three-keys", "--by 'grade, last, first'", "grade,last,first¦10,Ng,Bo¦2,Orr,Al¦2,Ng,Cy¦2,Ng,Bea",
      "grade,last,first¦2,Ng,Bea¦2,Ng,Cy¦2,Orr,Al¦10,Ng,Bo")
table("order-by", "--by 'ORDER BY line ASC, stop DESC;'", "line,stop¦b,2¦a,9¦b,10¦a,10",
      "line,stop¦a,10¦a,9¦b,10¦b,2")
table("text-digits", "--by 'n text'", "n,v¦9,a¦10,b", "n,v¦10,b¦9,a")
table("untouched", "--by n", 'n,zip,p,c¦10,00501,1.50,"77"¦9,02134,2.00,""', 'n,zip,p,c¦9,02134,2.00,""¦10,00501,1.50,"77"')
table("quoted", "--by k", 'note,k¦"two¦lines",3¦"a,b",1¦"say ""hi""",2', 'note,k¦"a,b",1¦"say ""hi""",2¦"two¦lines",3')
table("quoted-key", "--by k", 'k,v¦"b",1¦a,2¦"a""z",3¦"c",4', 'k,v¦a,2¦"a""z",3¦"b",1¦"c",4')
table("inch-mark", "--by k", 'k,item¦3,12" pipe¦2,tee¦1,3" cap', 'k,item¦1,3" cap¦2,tee¦3,12" pipe')
table("crlf-no-last", "--by k", b"v,k\r\n1,c\r\n2,a\r\n3,b", b"v,k\r\n2,a\r\n3,b\r\n1,c\r\n")
table("bom", "--by k", '\ufeff"k",v¦b,2¦a,1', '\ufeff"k",v¦a,1¦b,2')
table("hash-row", "--by n", "colour,n¦red,3¦#00ff00,1", "colour,n¦#00ff00,1¦red,3")
table("latin1", "--by k", b"k,name\n2,caf\xe9\n1,tea\n", b"k,name\n1,tea\n2,caf\xe9\n")
table("nul-in-key", "--by 'a text, b'", b"a,b\nx\0,1\nx,2\nx\x01,0\n", b"a,b\nx,2\nx\0,1\nx\x01,0\n")
table("prefix-desc", "--by 'a desc, b'", "a,b¦a,z¦ab,a¦a,c", "a,b¦ab,a¦a,c¦a,z")
table("stable-desc", "--by 'k desc'", "k,r¦1,a¦2,b¦1,c¦2.0,d¦2,e", "k,r¦2,b¦2.0,d¦2,e¦1,a¦1,c")
table("nulls-last", "--by 'x desc'", "x,r¦,a¦5,b¦NA,c¦-2,d¦7,e", "x,r¦7,e¦5,b¦-2,d¦,a¦NA,c")
table("nulls-first", "--by 'x nulls first'", "x,r¦5,a¦,b¦-2,c", "x,r¦,b¦-2,c¦5,a")
table("namibia", "--by c", "c,r¦NZ,a¦NA,b¦MX,c", "c,r¦MX,c¦NA,b¦NZ,a")
table("tsv-quote", "--by k", 'k\titem¦3\t"open¦1\t12" pipe', 'k\titem¦1\t12" pipe¦3\t"open', "in.tsv")
table("header-only", "--by k", "k,v", "k,v")
table("empty", "--by k", b"", b"")
table("numbered", "--no-header --by '2 desc'", "a,1¦b,10¦c,9", "b,10¦c,9¦a,1")
table("numbered-unsure", "--by 2", "a,1¦b,10", refusal("--no-header"))
table("unknown-column", "--by amuont", "name,amount¦a,1", refusal("amuont", "amount"))
table("not-a-number", "--by 'n num'", "n,r¦10,a¦1O,b", refusal("in.csv", "3", "1O"))
table("open-quote", "--by k", 'k,v¦2,ok¦1,"cut off¦3,ok', refusal("quote", "3"))
table("extra-field", "--by v", "k,v¦a,2¦b,c,1", refusal("in.csv", "3"))
table("lines", "", "b¦B¦¦a b¦a", "¦B¦a¦a b¦b", "in.txt")
column("big-integers", "", ["18446744073709551617", "18446744073709551616", "9007199254740993", "9007199254740992"],
       ["9007199254740992", "9007199254740993", "18446744073709551616", "18446744073709551617"])
column("long-decimals", "", ["70000000000000000.02", "70000000000000000.01", "5.10", "-5.1", "-5.11"],
       ["-5.11", "-5.1", "5.10", "70000000000000000.01", "70000000000000000.02"])
column("exponents", "", ["0.03", "2e-400", "NaN", "inf", "5E-8", "-inf", "1e-500", "0", "-0"],
       ["-inf", "0", "-0", "1e-500", "2e-400", "5E-8", "0.03", "inf", "NaN"])
column("late-decimal", "", ["5"] * 1500 + ["0.6"], ["0.6"] + ["5"] * 1500)
column("instants", "", ["2024-10-27T02:10:00+01:00", "2024-10-27T02:40:00+02:00",
                                "2024-10-27T00:50:00.000000002Z", "2024-10-27 00:50:00.000000001", "1492-10-12"],
       ["1492-10-12", "2024-10-27T02:40:00+02:00", "2024-10-27 00:50:00.000000001",
        "2024-10-27T00:50:00.000000002Z", "2024-10-27T02:10:00+01:00"])
column("no-such-day", "date", ["2023-02-28", "2023-02-29"], refusal("2023-02-29"))
case("pipe", "cat in | numasort --by k | cat", {"in": "k,v\n2,a\n1,b\n"}, "k,v\n1,b\n2,a\n")
case("in-place", "numasort a.csv --by k -o a.csv && cat a.csv", {"a.csv": "k\nb\na\n"}, "k\na\nb\n")
case("failure-keeps-output", "! numasort a.csv --by 'k num' -o b.csv && cat b.csv",
     {"a.csv": "k\n1\nx\n", "b.csv": "old\n"}, "old\n")
case("two-inputs", "numasort a.csv b.csv --by k", {"a.csv": "k,v\n3,c\n1,a", "b.csv": "k,v\n1,b\n"}, "k,v\n1,a\n1,b\n3,c\n")
case("other-columns", "numasort a.csv b.csv --by k", {"a.csv": "k,v\n3,c\n", "b.csv": "v,k\nb,2\n"}, refusal("b.csv"))
case("full-output", "numasort a.txt >/dev/full", {"a.txt": "a\n"}, refusal("space"))
case("fixed", "numasort a.dat --record-size 3 --by @1:2", {"a.dat": b"a\xff\0b\0\nc\0\x01"}, b"c\0\x01b\0\na\xff\0")
case("fixed-cut-short", "numasort a.dat --record-size 3 --by @0:2", {"a.dat": b"abcd"}, refusal("a.dat"))

# Files as people save them
table("semicolons", "--by amt", "r;amt¦a;1.200,50¦b;99,9¦c;99,15", "r;amt¦c;99,15¦b;99,9¦a;1.200,50")
table("title-rows", "--by amount", "First quarter,¦¦ Name , AMOUNT ¦b, 10¦¦a, 9¦",
      "First quarter,¦¦ Name , AMOUNT ¦a, 9¦b, 10")
table("one-column", "--by tag", "tag¦pear¦¦x;y¦fig", "tag¦fig¦pear¦x;y¦")
table("short-row", "--by v", "k,v,w¦a,2¦b¦c,1,x", "k,v,w¦c,1,x¦a,2¦b")
table("spaced-name", "--by '\"unit price\" desc'", "Unit Price,r¦2,a¦10,b", "Unit Price,r¦10,b¦2,a")
table("own-null", "--by x --null=-999", "x,r¦-999,a¦2,b¦1,c", "x,r¦1,c¦2,b¦-999,a")
table("name-in-data", "--by open", "id,status¦2,held¦3,open¦1,held", refusal("open", "status"))
table("mac-line-ends", "--by name", b"name,n\rb,1\ra,2\r", b"name,n\ra,2\rb,1\r")
table("joined-exports", "--by name", "name,city¦b,x¦name,city¦a,y", refusal("header", "3"))
table("mostly-dots", "--by qual", "#CHROM\tQUAL¦a\t.¦b\t100¦c\t.¦d\t9¦e\t.", "#CHROM\tQUAL¦d\t9¦b\t100¦a\t.¦c\t.¦e\t.", "in.vcf")
table("utf-16", "--by k", b"\xff\xfe" + "k\tv\r\né\t1\r\nb\t2\r\n".encode("utf-16-le"),
      b"\xff\xfe" + "k\tv\r\nb\t2\r\né\t1\r\n".encode("utf-16-le"), "in.txt")
table("cp1252", "--encoding windows-1252 --by 'k locale(fr)'", b"k\nz\n\xe9a\neb\n", b"k\n\xe9a\neb\nz\n")
table("genome", "--by '\"#chrom\" list(chrM, chr2, chr10), start'", "##v=1¦#chrom\tstart¦chr10\t5¦chrM\t1¦chr2\t30¦chr2\t4",
      "##v=1¦#chrom\tstart¦chrM\t1¦chr2\t4¦chr2\t30¦chr10\t5", "in.tsv")
table("keep-comments", "--keep-comments '#' -k2,2n", "#z¦#a¦x 10¦y 9", "#z¦#a¦y 9¦x 10", "in.bed")
table("gnu-keys-on-csv", "-t, -k2,2n", "a,2¦b,1", refusal("--by"))
column("money", "", ["$1,200.50", "$99.90", "($12.50)", "-$3.00"], ["($12.50)", "-$3.00", "$99.90", "$1,200.50"])
column("unsure-comma", "", ["1,234", "999"], refusal("num(comma)", "num(point)"))
column("day-first", "", ["02/01/2024", "01/02/2024", "23/12/2023"], ["23/12/2023", "02/01/2024", "01/02/2024"])
column("month-first", "", ["2/1/2024 1:05 PM", "2/1/2024 12:30 AM", "12/23/2023 9:00 AM"],
       ["12/23/2023 9:00 AM", "2/1/2024 12:30 AM", "2/1/2024 1:05 PM"])
column("unsure-date", "", ["02/01/2024", "01/02/2024"], refusal("date(dmy)", "date(mdy)"))
column("month-names", "", ["1 Apr 2024", "9 Mar 2024", "30 DEC 2023"], ["30 DEC 2023", "9 Mar 2024", "1 Apr 2024"])
column("date-pattern", "date('%d/%b/%Y:%H:%M:%S %z')", ["01/Mar/2024:09:00:00 +0000", "01/Mar/2024:10:00:00 +0200"],
       ["01/Mar/2024:10:00:00 +0200", "01/Mar/2024:09:00:00 +0000"])
column("nocase", "nocase", ["b", "Éa", "A", "éA", "a", "B"], ["A", "a", "b", "B", "Éa", "éA"])
column("german", "locale(de)", ["Zoe", "Öl", "adam", "Ofen"], ["adam", "Ofen", "Öl", "Zoe"])
column("swedish", "locale(sv)", ["Zoe", "Öl", "adam", "Ofen"], ["adam", "Ofen", "Zoe", "Öl"])
column("no-such-locale", "locale(xx-YY)", ["a"], refusal("xx"))
column("natural", "natural", ["chr10", "chrX", "chr2", "chr2_b"], ["chr2", "chr2_b", "chr10", "chrX"])
case("binary-types", "numasort a.dat --record-size 10 --by '@0:i16be desc, @2:f64le'",
     {"a.dat": b"".join(struct.pack(">h", i) + struct.pack("<d", f) for i, f in [(-1, 0.0), (256, 2.5), (256, -7.0), (1, 0.0)])},
     b"".join(struct.pack(">h", i) + struct.pack("<d", f) for i, f in [(256, -7.0), (256, 2.5), (1, 0.0), (-1, 0.0)]))
case("gzip", "(gzip <a; gzip <b) >in.csv.gz && numasort in.csv.gz --by k -o out.csv.gz && zcat out.csv.gz",
     {"a": "k\n3\n1\n", "b": "2\n"}, "k\n1\n2\n3\n")
case("gzip-cut-short", "seq 9999 | gzip | head -c 900 >in.gz; numasort in.gz", {}, refusal("in.gz"))
case("reject", "numasort a.csv --by 'n num' --reject bad && cat bad", {"a.csv": "n\n2\nx\n1\ny\n"}, "n\n1\n2\nx\ny\n")
case("merge", "numasort -m a.csv b.csv --by k", {"a.csv": "k\n2\n10\n", "b.csv": "k\n3\n"}, "k\n2\n3\n10\n")
case("merge-unsorted", "numasort -m -n first.txt b", {"first.txt": "1\n5\n3\n", "b": "2\n"}, refusal("first.txt", "3"))
case("check", "numasort -c a.csv --by k; echo $?; numasort -c a.csv --by 'k desc'; echo $?", {"a.csv": "k\n2\n10\n"}, "0\n1\n")
MIXED = " b 10 Feb v1.10\nB 9 jan v1.9\n\na\t-3.5 x v1.9~rc\nb 1e2 DEC 2K\nb 9 Jan 1M\n_ 09\n"
for flags in ("-k2,2n", "-k2,2g -r", "-f -u -k1,1", "-s -k1b,1", "-k3,3M -k1", "-k4V", "-k4,4hr", "-d", "-t ' ' -k2.2,3.1"):
    case(f"gnu {flags}", f"sort {flags} in >want && numasort {flags} in | cmp - want", {"in": MIXED}, "")

# Groups, partitions and jobs
SCORES = "g,s¦y,1¦x,7¦x,9¦x,¦x,7.0¦y,4¦x,2"
table("top", "--by 'g group, s desc' --top 2", SCORES, "g,s¦x,9¦x,7¦y,4¦y,1")
table("ties", "--by 'g group, s desc' --top 2 --with-ties", SCORES, "g,s¦x,9¦x,7¦x,7.0¦y,4¦y,1")
table("level-0", "--by 'g group, s desc' --bottom 3 --level 0", SCORES, "g,s¦x,¦y,4¦y,1")
table("both-ends", "--by 'g group, s' --top 2 --bottom 1", SCORES, "g,s¦x,2¦x,7¦x,¦y,1¦y,4")
table("percent", "--by 'g group, s' --top 30%", SCORES, "g,s¦x,2¦x,7¦y,1")
table("percent-of-all", "--by 'g group, s' --top 30%all", SCORES, "g,s¦x,2¦x,7¦x,7.0¦y,1¦y,4")
table("no-such-level", "--by 'g group' --top 1 --level 2", SCORES, refusal("level", "group"))
table("percent-exact", "--by n --top 7%", "¦".join(["n", *map(str, range(100, 0, -1))]), "n¦1¦2¦3¦4¦5¦6¦7")
table("substring", "--by 'c group substring(1,3) as p, v'", "c,v¦zéa1,2¦aéb,0¦méa,1¦q,3",
      "c,v,p¦méa,1,éa¦zéa1,2,éa¦aéb,0,éb¦q,3,")
table("range", "--by 's group range(<10:low, <=99:mid, else:high) as band'", "s,r¦100,a¦99,b¦,c¦3,d¦10,e",
      "s,r,band¦3,d,low¦10,e,mid¦99,b,mid¦100,a,high¦,c,")
table("step", "--by 's group step(0,10,25) as b'", "s¦25¦-1¦10¦24.9¦9.99", "s,b¦-1,<0¦9.99,0..10¦10,10..20¦24.9,20..25¦25,>=25")
table("count", "--by 'g group, s group count(2) as page'", "g,s¦b,1¦a,3¦a,1¦a,2", "g,s,page¦a,1,1¦a,2,1¦a,3,2¦b,1,1")
table("all", "--by 's desc group all as g' --top 2", "s¦1¦3¦2", "s,g¦3,all¦2,all")
table("unordered", "--by 'g none group' --top 1", "g,r¦b,1¦b,2¦a,3¦b,4", "g,r¦b,1¦a,3¦b,4")
table("label-quoted", "--by 'g group as label'", b'g\r\n"a,b"\r\n', b'g,label\r\n"a,b","a,b"\r\n')
DAYS = "d,v¦2024-01-07,1¦2023-01-03,2¦2024-12-30,3¦2024-01-03,4"
table("day-pairs", "--by 'd group day-name(2) as days'", DAYS,
      "d,v,days¦2023-01-03,2,Monday-Tuesday¦2024-12-30,3,Monday-Tuesday¦2024-01-03,4,Wednesday-Thursday¦2024-01-07,1,Sunday")
table("month-alone", "--by 'd group month-short as m, v desc'", DAYS,
      "d,v,m¦2024-01-03,4,Jan¦2023-01-03,2,Jan¦2024-01-07,1,Jan¦2024-12-30,3,Dec")
table("year-quarter", "--by 'd desc group year as y, d group quarter as q' --top 1 --level 1", DAYS,
      "d,v,y,q¦2024-01-07,1,2024,1¦2023-01-03,2,2023,1")
table("weeks", "--by 'd group week-of-year as w, d group iso-week as i'", DAYS,
      "d,v,w,i¦2024-01-03,4,1,1¦2024-01-07,1,1,1¦2023-01-03,2,2,1¦2024-12-30,3,53,1")
table("hours", "--by 't group hour(6) as h'", "t¦2024-03-01T23:00:00-08:00¦2024-03-02T05:59:00+09:00",
      "t,h¦2024-03-02T05:59:00+09:00,0-5¦2024-03-01T23:00:00-08:00,18-23")
TREES = "k,v¦oak,1¦Ash,2¦Oak,3¦oak,1"
table("unique", "--by 'k nocase' -u --count n", TREES, "k,v,n¦Ash,2,1¦oak,1,3")
table("unique-nulls", "--by mail -u", "mail,v¦,1¦a,2¦,3¦a,4", "mail,v¦a,2¦,1¦,3")
table("unique-last", "--by k --unique=last", "k,v¦b,1¦a,2¦b,3", "k,v¦a,2¦b,3")
table("unique-record", "--by 'k nocase' --unique=record", TREES, "k,v¦Ash,2¦Oak,3¦oak,1")
case("unique-spelling", "numasort a.csv --by k -u | wc -l; numasort a.csv --by 'k num' -u",
     {"a.csv": "k\n7\n007\n7\n"}, "3\nk\n7\n")
case("concat", "numasort a.csv --by k --partitions 2 --partition round-robin --departition concat",
     {"a.csv": "k\n5\n4\n3\n2\n1\n"}, "k\n1\n3\n5\n2\n4\n")
case("range-files", "numasort a.csv --by k --partitions 2 --departition none -o 'p{partition}.csv' && cat p0.csv p1.csv",
     {"a.csv": "k\n5\n4\n2\n2\n1\n2\n"}, "k\n1\n2\n2\n2\nk\n4\n5\n")
case("hash-files", "numasort a.csv --by v --partitions 3 --partition hash --partition-by k --departition none "
     "-o 'p{partition}.csv' && grep -l ^a p?.csv | wc -l && cat p?.csv | wc -l", {"a.csv": "k,v\na,1\nb,2\na,3\nc,4\na,5\n"}, "1\n8\n")
case("merge-buffer", "numasort a.csv --by k --merge-buffer 2", {"a.csv": "k\n5\n4\n3\n2\n1\n"}, "k\n1\n2\n3\n4\n5\n")
case("window", "seq 5 -1 1 | numasort -n --window 2", {}, "4\n5\n2\n3\n1\n")
JOB = "name = ends\ninput = a.csv\nby = k\n[low]\noutput = low.csv\ntop = ${N}\n[high]\noutput = high.csv\nbottom = 1\n"
case("job", "N=2 numasort --job j.ini && cat low.csv high.csv", {"j.ini": JOB, "a.csv": "k\n3\n1\n2\n"}, "k\n1\n2\nk\n3\n")
case("job-overridden", "N=1 numasort --job j.ini --by 'k desc' && cat low.csv", {"j.ini": JOB, "a.csv": "k\n3\n1\n2\n"}, "k\n3\n")
case("job-unset", "numasort --job j.ini", {"j.ini": JOB.replace("{N}", "{HOW_MANY}"), "a.csv": "k\n1\n"}, refusal("HOW_MANY"))

# JSON Lines, XML and SQLite
A, B, C = '{"u":{"id":9007199254740993},"p":1.10}', '{"id":1, "u":{"x":"}\\"","id":9007199254740992}}', '{"u":null}'
table("jsonl-path", "--by u.id", f"{C}¦{A}¦{B}", f"{B}¦{A}¦{C}", "in.jsonl")
table("jsonl-escapes", "--by k", '{"k":"\\u007a"}¦{"\\u006b":"b"}', '{"\\u006b":"b"}¦{"k":"\\u007a"}', "in.jsonl")
table("jsonl-label", "--by 'k group as g' | python3 -m json.tool --compact", '{"k":"a\\"b"}', '{"k":"a\\"b","g":"a\\"b"}', "in.jsonl")
table("jsonl-broken", "--by k", '{"k":1}¦{"k":2,', refusal("in.jsonl", "2"), "in.jsonl")
table("jsonl-unknown", "--by prise", '{"price":1}', refusal("prise"), "in.jsonl")
A, B = '¦ <c><A><B value="10"/></A></c>', "¦ <!-- nine -->¦ <c><A><B><value>9</value></B></A><![CDATA[</c>]]></c>"
table("xml-path", "--by 'order by A.B.value'", f'<?xml version="1.0"?>¦<r>{A}{B}¦</r>', f'<?xml version="1.0"?>¦<r>{B}{A}¦</r>', "in.xml")
table("xml-in-parent", "--record r/o/i --by 'n desc'", "<r><o><h/><i n='1'/><i n='2'/></o><o><i n='0'/><i n='3'/></o></r>",
      "<r><o><h/><i n='2'/><i n='1'/></o><o><i n='3'/><i n='0'/></o></r>", "in.xml")
table("xml-entities", "--by n", "<r><i n='&#122;'/><i n='b'/></r>", "<r><i n='b'/><i n='&#122;'/></r>", "in.xml")
table("xml-broken", "--by n", "<r>¦<i n='1'>¦</r>", refusal("in.xml", "3"), "in.xml")
DATABASE = ("python3 -c \"import sqlite3; sqlite3.connect('a.db').executescript(open('sql').read())\" && ",
            {"sql": "create table o(id, name); insert into o values (10,'a,b'),(null,'n'),(9,'c'); create index i on o(id);"})
case("sqlite-table", DATABASE[0] + "numasort a.db --table o --by id", DATABASE[1], 'id,name\n9,c\n10,"a,b"\n,n\n')
case("sqlite-query", DATABASE[0] + "numasort a.db --query 'select id*2 v from o where id' --by 'v desc'", DATABASE[1], "v\n20\n18\n")
case("sqlite-read-only", DATABASE[0] + "numasort a.db --query 'delete from o returning id' --by id", DATABASE[1], refusal("read"))
