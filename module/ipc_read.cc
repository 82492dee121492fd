/* Reading Arrow's IPC file format. Arrow tells a batch's rows, size and codec only by reading all of it, so
 * those few numbers are taken from the flatbuffers here. */
#include "module/common.h"

#include <arrow/array.h>
#include <arrow/ipc/reader.h>

#include <cstring>
#include <format>

namespace
{

constexpr std::string_view MAGIC = "ARROW1";
/* Fields and structs, as File.fbs and Message.fbs have them. */
constexpr int FOOTER_BATCHES = 3, MESSAGE_HEADER = 2;
constexpr int BATCH_ROWS = 0, BATCH_BUFFERS = 2, BATCH_COMPRESSION = 3, COMPRESSION_CODEC = 0;

struct stored_block {
    int64_t offset;
    int32_t metadata_bytes;
    int64_t body_bytes;
};

struct stored_buffer {
    int64_t offset, bytes;
};

/* A place is an offset into it, and 0 is none. */
struct flatbuffer {
    template <class Value> Value at(int64_t place) const
    {
        Value value;
        if (place < 0 || place + int64_t{sizeof value} > bytes->size())
            throw failure(MODULE_BAD_DATA, "its metadata is malformed");
        memcpy(&value, bytes->data() + place, sizeof value);
        return value;
    }

    int64_t follow(int64_t place) const
    {
        return place + at<uint32_t>(place);
    }

    int64_t field(int64_t table, int number) const
    {
        int64_t slots = table - at<int32_t>(table), slot = 4 + 2 * int64_t{number};
        int64_t offset = slot < at<uint16_t>(slots) ? at<uint16_t>(slots + slot) : 0;
        return offset ? table + offset : 0;
    }

    template <class Value> std::vector<Value> list(int64_t table, int number) const
    {
        std::vector<Value> values;
        int64_t start = field(table, number) ? follow(field(table, number)) : 0;
        for (int64_t i = 0; start && i < at<uint32_t>(start); i++)
            values.push_back(at<Value>(start + 4 + i * int64_t{sizeof(Value)}));
        return values;
    }

    std::shared_ptr<arrow::Buffer> bytes;
};

struct whole_reader final : module_reader {
    batch_pointer next() override
    {
        return std::move(batch);
    }

    batch_pointer batch;
};

class ipc_file final : public module_file
{
  public:
    explicit ipc_file(file_pointer file) : file_(std::move(file))
    {
        constexpr auto END_BYTES = static_cast<int64_t>(sizeof(int32_t) + MAGIC.size());
        int64_t end = take(file_->GetSize()) - END_BYTES;
        if (end < 0 || !read_bytes(*file_, end, END_BYTES)->ToString().ends_with(MAGIC))
            throw failure(
                MODULE_BAD_DATA,
                "it does not end as an Arrow file does; Arrow's stream format and Feather 1 are not read");
        auto footer_bytes = flatbuffer{read_bytes(*file_, end, END_BYTES)}.at<int32_t>(0);
        flatbuffer footer{read_bytes(*file_, end - footer_bytes, footer_bytes)};
        schema = open_reader({})->schema();
        codec = arrow::Compression::UNCOMPRESSED;
        for (const stored_block &block : footer.list<stored_block>(footer.follow(0), FOOTER_BATCHES))
            note_batch(block);
        facts.leaves = static_cast<size_t>(schema->num_fields());
        facts.footer_bytes = static_cast<uint64_t>(footer_bytes);
    }

    std::unique_ptr<module_reader> read(const module_reading &reading) const override
    {
        const batch_size &size = sizes_.at(reading.group);
        if (size.all_bytes <= reading.memory_bytes) {
            auto reader = std::make_unique<whole_reader>();
            reader->batch = read_columns(reading.group, {});
            return reader;
        }
        if (size.column_bytes > reading.most_bytes)
            refuse_size("a column of one batch", size.column_bytes);
        return read_by_columns(schema, group_rows[reading.group], size.all_bytes, reading, [&](int column) {
            return [whole = read_columns(reading.group, {column})->column(0),
                    done = int64_t{0}](int64_t rows) mutable {
                done += rows;
                return whole->Slice(done - rows, rows);
            };
        });
    }

  private:
    struct batch_size {
        uint64_t all_bytes = 0, column_bytes = 0;
    };

    std::shared_ptr<arrow::ipc::RecordBatchFileReader> open_reader(std::vector<int> columns) const
    {
        auto options = arrow::ipc::IpcReadOptions::Defaults();
        options.memory_pool = pool();
        options.use_threads = false;
        options.included_fields = std::move(columns);
        return take(arrow::ipc::RecordBatchFileReader::Open(file_, options));
    }

    /* With none, all. */
    batch_pointer read_columns(size_t group, std::vector<int> columns) const
    {
        batch_pointer batch = take(open_reader(std::move(columns))->ReadRecordBatch(static_cast<int>(group)));
        check(batch->ValidateFull());
        return batch;
    }

    void note_batch(const stored_block &block)
    {
        flatbuffer message{read_bytes(*file_, block.offset, block.metadata_bytes)};
        int64_t root = message.follow(message.at<int32_t>(0) == -1 ? 8 : 4);
        int64_t batch = message.follow(message.field(root, MESSAGE_HEADER));
        int64_t rows = message.field(batch, BATCH_ROWS),
                compression = message.field(batch, BATCH_COMPRESSION);
        group_rows.push_back(rows ? message.at<int64_t>(rows) : 0);
        if (group_rows.back() < 0 || block.body_bytes < 0)
            throw failure(MODULE_BAD_DATA, "a batch's size is negative");
        if (compression) {
            int64_t named = message.field(message.follow(compression), COMPRESSION_CODEC);
            codec =
                named && message.at<int8_t>(named) ? arrow::Compression::ZSTD : arrow::Compression::LZ4_FRAME;
        }
        batch_size size;
        uint64_t last_bytes = 0;
        for (const stored_buffer &buffer : message.list<stored_buffer>(batch, BATCH_BUFFERS)) {
            auto bytes = static_cast<uint64_t>(buffer.bytes), plain_bytes = bytes;
            if (compression && bytes) {
                flatbuffer head{read_bytes(*file_, block.offset + block.metadata_bytes + buffer.offset, 8)};
                plain_bytes = static_cast<uint64_t>(std::max(head.at<int64_t>(0), buffer.bytes));
                bytes += plain_bytes;
            }
            facts.plain_bytes += plain_bytes;
            size.all_bytes += bytes;
            /* Text has two large buffers. */
            size.column_bytes = std::max(size.column_bytes, bytes + last_bytes);
            last_bytes = bytes;
        }
        sizes_.push_back(size);
        facts.reader_bytes = std::max(facts.reader_bytes, size.all_bytes);
    }

    file_pointer file_;
    std::vector<batch_size> sizes_;
};

} // namespace

std::unique_ptr<module_file> open_ipc(const file_pointer &file)
{
    return std::make_unique<ipc_file>(file);
}
