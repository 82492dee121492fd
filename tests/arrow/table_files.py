"""Runs numasort on files that pyarrow writes and reads."""

import os

import pyarrow as pa
import pyarrow.parquet as pq

from support import ProgramTest, draw_settings


class TableTest(ProgramTest):
    def save(self, name, table, group_rows=None, **options):
        if name.endswith(".parquet"):
            pq.write_table(table, self.folder / name, group_rows, **options)
            return name
        with pa.ipc.new_file(self.folder / name, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
            writer.write_table(table, group_rows)
        return name

    def load(self, name):
        data = pa.BufferReader(self.read(name))
        return pq.ParquetFile(data).read() if name.endswith(".parquet") else pa.ipc.open_file(data).read_all()

    def footer(self, name):
        return pq.read_metadata(self.folder / name)

    def sort(self, *args, **how):
        result = self.numasort(*args, "--no-sync", **how)
        self.assert_done(result)
        return result

    def sort_anyhow(self, rng, *args):
        """Under random settings, which must never change the rows."""
        settings, env = draw_settings(rng, sum(path.stat().st_size for path in self.folder.glob("in*")))
        if "-S" in settings:
            settings[settings.index("-S") + 1] = "128M"
        result = self.sort(*args, *settings, env=env, stats=True)
        if "--spill" in settings and result.stats["records_out"]:
            self.assertGreater(result.stats["runs_spilled"], 0, result)
        self.assertEqual(os.listdir(self.scratch), [], result)
        return result
