"""Input that is not made of records is refused by name, and text that only begins like it is sorted."""

import bz2
import gzip
import io
import lzma
import random
import sqlite3
import struct
import sys
import tarfile
import wave
import zipfile
from contextlib import closing
from pathlib import Path

from support import ProgramTest

NOISE = random.Random(1).randbytes(2000)


def tar(form):
    stored = io.BytesIO()
    with tarfile.open(fileobj=stored, mode="w", format=form) as archive:
        entry = tarfile.TarInfo("rows.csv")
        entry.size = 4
        archive.addfile(entry, io.BytesIO(b"b\na\n"))
    return stored.getvalue()


def zipped(name):
    stored = io.BytesIO()
    with zipfile.ZipFile(stored, "w") as archive:
        archive.writestr(zipfile.ZipInfo(name), "b\na\n")
    return stored.getvalue()


def sound():
    stored = io.BytesIO()
    with wave.open(stored, "wb") as track:
        track.setparams((1, 2, 8000, 0, "NONE", ""))
        track.writeframes(NOISE)
    return stored.getvalue()


def database():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("create table t(a)")
        return connection.serialize()


FOREIGN = [
    ("tar", tar(tarfile.GNU_FORMAT)), ("tar", tar(tarfile.PAX_FORMAT)), ("zip", zipped("a.csv")),
    ("xlsx", zipped("xl/workbook.xml")), ("WAV", sound()), ("--table", database()),
    ("lzma", lzma.compress(b"b\na\n", lzma.FORMAT_ALONE)), ("ELF", Path(sys.executable).read_bytes()[:5000]),
    ("7z", b"7z\xbc\xaf\x27\x1c\0\4"), ("rar", b"Rar!\x1a\7\1\0"), (".Z", b"\x1f\x9d\x90b\x14\x84Q\0"),
    ("lzip", b"LZIP\1\x0c\0\x31"), ("Parquet", b"PAR1\x15\4\x15\x10\x15\x14L\x15\2"), ("Arrow", b"ARROW1\0\0\xff\xff"),
    ("ORC", b"ORC\n\x0b\n\3\0\0\0\x12\4\x08\2P\0"), ("Avro", b"Obj\1\4\x14avro.codec\x08null"),
    ("HDF5", b"\x89HDF\r\n\x1a\n\0"), ("NumPy", b"\x93NUMPY\1\0v\0{'descr'"), ("BAM", b"BAM\1\x0b\0\0\0@HD\tVN:1.6\n"),
    ("CRAM", b"CRAM\3\0a.cram" + bytes(14)), ("BCF", b"BCF\2\2\x10\0\0\0##file"),
    ("DuckDB", NOISE[:8] + b"DUCK@" + bytes(20)), ("Office", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0"),
    ("PDF", b"%PDF-1.4\n1 0 obj\n<<>>\nendobj\n"), ("PNG", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"),
    ("JPEG", b"\xff\xd8\xff\xe0\0\x10JFIF\0"), ("GIF", b"GIF89a" + struct.pack("<HHBBB", 10, 10, 0x80, 0, 0)),
    ("ICO", b"\0\0\1\0\1\0\x10\x10\0\0"), ("MP4", b"\0\0\0\x18ftypmp42\0\0\0\0"), ("MP3", b"ID3\4\0\0\0\0\0#TSSE"),
    ("utf-16le", "b,2\na,1\n".encode("utf-16le")), ("binary", NOISE),
]

TEXTS = [
    b"BZh is a word", b"BZh9", b"BZh91AY&SY", b"BZh91AY&SY and so on", b"PAR1,x", b"GIF89a", b"%PDF notes", b"%PDF-1.4",
    b"SQLite format 3", b"x" * 257 + b"ustar  " + b"y" * 300, b"PK", b"ORCA\0", b"BMW", b"ID3 tags", b"CRAM", b"BAM\1x\1y",
    b"RIFF of WAVE", b"the ftyp box", b"LZIP\1a", b"Obj\1a", b"!<arch>", b"070701" + b"0" * 110, b"M\xfcller\0\2",
]


class Foreign(ProgramTest):
    def test_refused_in_place(self):
        for word, data in FOREIGN:
            with self.subTest(word):
                self.assert_refused(self.numasort(self.write("in", data), "-o", "in"), word, "--format lines")
                self.assert_same(self.read("in"), data)

    def test_refused_inside_compression_on_a_pipe(self):
        for index, (word, data) in enumerate(FOREIGN):
            with self.subTest(word):
                pack = [gzip.compress, bz2.compress, lzma.compress][index % 3]
                self.assert_refused(self.numasort("--by=1", stdin=pack(data)), word, "compressed")

    def test_compressed_twice(self):
        self.assert_refused(self.numasort(stdin=gzip.compress(lzma.compress(b"a\n"))), "xz", "twice")

    def test_brotli_goes_by_its_name(self):
        self.assert_refused(self.numasort(self.write("in.br", b"\x8b\x01\x80b\na\n\x03")), "brotli")
        self.assert_output(self.numasort(self.write("com.br", "b.com.br\na.com.br\n")), "a.com.br\nb.com.br\n")

    def test_lines_take_any_bytes(self):
        for word, data in FOREIGN:
            for option, end in (("--format=lines", b"\n"), ("-z", b"\0")):
                with self.subTest(word, option=option):
                    want = b"".join(line + end for line in sorted(data.removesuffix(end).split(end)))
                    self.assert_output(self.numasort(option, stdin=data), want)

    def test_text_that_begins_alike(self):
        for text in TEXTS:
            with self.subTest(text[:20]):
                self.assert_output(self.numasort(stdin=text), text + b"\n")
                self.assert_output(self.numasort(stdin=text + b"\n \n"), b" \n" + text + b"\n")

    def test_table_with_binary_values(self):
        rows = [b"%02d,%s\n" % (i, NOISE[i * 40:][:40].translate(None, b',"\r\n')) for i in range(50)]
        self.write("in.csv", b"id,blob\n" + b"".join(reversed(rows)))
        self.assert_output(self.numasort("in.csv", "--by=id"), b"id,blob\n" + b"".join(rows))
