/* Writing Arrow's IPC file format. Batches are encoded apart from each other. For the footer, Arrow's file
 * writer is then shown stand-ins of their sizes, of which nothing is kept. */
#include "module/common.h"

#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/writer.h>
#include <arrow/table.h>
#include <arrow/util/compression.h>

#include <cstring>

namespace
{

using arrow::ipc::IpcPayload;

struct batch_note {
    int64_t metadata_bytes, body_bytes;
};

class ipc_writer final : public module_writer
{
  public:
    ipc_writer(const module_writing &writing, const batch_pointer &blank) : codec_(writing.like->codec)
    {
        schema = blank->schema();
        if (codec_ != arrow::Compression::UNCOMPRESSED && codec_ != arrow::Compression::ZSTD)
            codec_ = arrow::Compression::LZ4_FRAME;
        arrow::ipc::DictionaryFieldMapper mapper(*schema);
        check(arrow::ipc::GetSchemaPayload(*schema, options(), mapper, &head_.emplace_back()));
        for (const auto &[id, values] : take(arrow::ipc::CollectDictionaries(*blank, mapper)))
            check(arrow::ipc::GetDictionaryPayload(id, values, options(), &head_.emplace_back()));
    }

    void write_head(module_sink sink) const override
    {
        function_stream out([&](const void *data, size_t bytes) { write_to(sink, data, bytes); });
        start_file(out);
    }

    void write_group(const std::vector<batch_pointer> &pieces, module_sink body,
                     module_sink note) const override
    {
        function_stream out([&](const void *data, size_t bytes) { write_to(body, data, bytes); });
        batch_pointer whole =
            take(take(arrow::Table::FromRecordBatches(schema, pieces))->CombineChunksToBatch(pool()));
        IpcPayload payload;
        int32_t metadata_bytes = 0;
        check(arrow::ipc::GetRecordBatchPayload(*whole, options(), &payload));
        check(arrow::ipc::WriteIpcPayload(payload, options(), &out, &metadata_bytes));
        batch_note sizes = {payload.metadata->size(), payload.body_length};
        write_to(note, &sizes, sizeof sizes);
    }

    void write_tail(std::span<const module_placed> groups, uint64_t, module_sink sink) const override
    {
        static constexpr uint8_t UNREAD = 0;
        bool is_in_tail = false;
        std::string tail;
        function_stream out([&](const void *data, size_t bytes) {
            if (is_in_tail)
                tail.append(static_cast<const char *>(data), bytes);
        });
        auto writer = start_file(out);
        for (const module_placed &group : groups) {
            batch_note sizes = {};
            memcpy(&sizes, group.note, sizeof sizes);
            IpcPayload payload;
            payload.type = arrow::ipc::MessageType::RECORD_BATCH;
            payload.metadata = std::make_shared<arrow::Buffer>(&UNREAD, sizes.metadata_bytes);
            payload.body_buffers = {std::make_shared<arrow::Buffer>(&UNREAD, sizes.body_bytes)};
            payload.body_length = sizes.body_bytes;
            check(writer->WritePayload(payload));
        }
        is_in_tail = true;
        check(writer->Close());
        write_to(sink, tail.data(), tail.size());
    }

  private:
    arrow::ipc::IpcWriteOptions options() const
    {
        auto made = arrow::ipc::IpcWriteOptions::Defaults();
        made.memory_pool = pool();
        made.use_threads = false;
        made.codec = take(arrow::util::Codec::Create(codec_));
        return made;
    }

    std::unique_ptr<arrow::ipc::internal::IpcPayloadWriter> start_file(function_stream &out) const
    {
        auto writer = take(arrow::ipc::internal::MakePayloadFileWriter(&out, schema, options()));
        check(writer->Start());
        for (const IpcPayload &payload : head_)
            check(writer->WritePayload(payload));
        return writer;
    }

    arrow::Compression::type codec_;
    std::vector<IpcPayload> head_;
};

} // namespace

std::unique_ptr<module_writer> write_ipc(const module_writing &writing, const batch_pointer &blank)
{
    return std::make_unique<ipc_writer>(writing, blank);
}
