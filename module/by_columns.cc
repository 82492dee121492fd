#include "module/common.h"

#include <arrow/array.h>
#include <arrow/io/buffered.h>
#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>

#include <algorithm>
#include <fcntl.h>

namespace
{

constexpr int64_t WRITE_BYTES = MIB;
constexpr int64_t MOST_SLICE_ROWS = 16384;
/* The part of the memory that a batch aims at. It is small, since decoding may enlarge rows many times. */
constexpr uint64_t BATCH_DIVISOR = 8;
constexpr uint64_t LEAST_VALUE_BYTES = 16;

int duplicate(int fd)
{
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        throw failure(MODULE_SYSTEM, "cannot open a temp file: too many files are open");
    return copy;
}

struct slice_reader final : module_reader {
    batch_pointer next() override
    {
        std::vector<array_pointer> arrays;
        for (const auto &column : columns) {
            batch_pointer slice = take(column->Next());
            if (!slice)
                return nullptr;
            arrays.push_back(slice->column(0));
        }
        return arrow::RecordBatch::Make(schema, arrays.at(0)->length(), arrays);
    }

    std::shared_ptr<arrow::Schema> schema;
    std::vector<std::shared_ptr<arrow::RecordBatchReader>> columns;
};

} // namespace

std::unique_ptr<module_reader> read_by_columns(const std::shared_ptr<arrow::Schema> &schema, int64_t rows,
                                               uint64_t plain_bytes, const module_reading &reading,
                                               const std::function<column_reader(int)> &open_column,
                                               const cut_finder &find)
{
    int fd = reading.open_temp(reading.context);
    if (fd < 0)
        throw failure(MODULE_CALLBACK, "");
    uint64_t row_bytes = plain_bytes / static_cast<uint64_t>(rows) +
                         LEAST_VALUE_BYTES * static_cast<uint64_t>(schema->num_fields() + 1);
    auto slice_rows = std::clamp<int64_t>(
        static_cast<int64_t>(reading.memory_bytes / BATCH_DIVISOR / row_bytes), 1, MOST_SLICE_ROWS);
    const row_cuts cuts = find ? find(slice_rows) : row_cuts();
    auto wanted_rows = static_cast<int64_t>(reading.rows);
    auto writing = arrow::ipc::IpcWriteOptions::Defaults();
    writing.memory_pool = pool();
    file_pointer in = take(arrow::io::ReadableFile::Open(fd, pool()));
    auto out = take(arrow::io::BufferedOutputStream::Create(
        WRITE_BYTES, pool(), take(arrow::io::FileOutputStream::Open(duplicate(fd)))));
    std::vector<int64_t> starts = {0};
    for (int i = 0; i < schema->num_fields(); i++) {
        auto alone = arrow::schema({schema->field(i)});
        auto writer = take(arrow::ipc::MakeStreamWriter(out, alone, writing));
        column_reader column = open_column(i);
        for (int64_t done = 0; done < wanted_rows;) {
            array_pointer slice = column(std::min(slice_rows, next_cut(cuts, done, wanted_rows) - done));
            done += slice->length();
            check(writer->WriteRecordBatch(*arrow::RecordBatch::Make(alone, slice->length(), {slice})));
        }
        check(writer->Close());
        starts.push_back(take(out->Tell()));
    }
    check(out->Close());

    auto options = arrow::ipc::IpcReadOptions::Defaults();
    options.memory_pool = pool();
    options.use_threads = false;
    auto reader = std::make_unique<slice_reader>();
    reader->schema = schema;
    for (size_t i = 0; i + 1 < starts.size(); i++)
        reader->columns.push_back(take(arrow::ipc::RecordBatchStreamReader::Open(
            take(arrow::io::RandomAccessFile::GetStream(in, starts[i], starts[i + 1] - starts[i])),
            options)));
    return reader;
}
