/* The module's C face. No exception passes it. */
#include "module/common.h"

#include <arrow/c/bridge.h>
#include <arrow/io/file.h>
#include <arrow/util/io_util.h>
#include <parquet/exception.h>

#include <format>

void fail(const arrow::Status &status)
{
    if (status.IsOutOfMemory())
        throw std::bad_alloc();
    throw failure(arrow::internal::ErrnoFromStatus(status) ? MODULE_SYSTEM : MODULE_BAD_DATA,
                  status.ToStringWithoutContextLines());
}

void refuse_size(const std::string &what, uint64_t bytes)
{
    throw failure(MODULE_PAST_LIMIT,
                  std::format("{} takes about {} MiB to read, more than a quarter of the memory limit", what,
                              bytes / MIB + 1));
}

std::shared_ptr<arrow::Buffer> read_bytes(arrow::io::RandomAccessFile &file, int64_t offset, int64_t bytes)
{
    if (offset < 0 || bytes < 0 || bytes > take(file.GetSize()) - offset)
        throw failure(MODULE_BAD_DATA, "it refers to a place past its end");
    auto got = take(file.ReadAt(offset, bytes));
    if (got->size() != bytes)
        throw failure(MODULE_BAD_DATA, "it ends early");
    return got;
}

/* Arrow also writes from destructors, so a failure must be a status. */
arrow::Status function_stream::Write(const void *data, int64_t bytes)
try {
    take_(data, static_cast<size_t>(bytes));
    position_ += bytes;
    return arrow::Status::OK();
} catch (const std::exception &) {
    return arrow::Status::OutOfMemory("out of memory");
}

void write_to(module_sink sink, const void *data, size_t bytes)
{
    if (!sink.write(sink.context, data, bytes))
        throw failure(MODULE_CALLBACK, "");
}

namespace
{

constexpr char DAMAGED[] = "the file is cut short or damaged, or uses what Arrow cannot read: ";

/* `lead` goes before the words of a failure in the data. */
bool guard(module_fault *fault, const char *lead, const auto &call)
{
    auto note = [&](module_failure kind, const char *message) {
        fault->failure = kind;
        snprintf(fault->message, sizeof fault->message, "%s%s", kind == MODULE_BAD_DATA ? lead : "", message);
        /* They may quote the file. */
        for (char *at = fault->message; *at; at++)
            *at = static_cast<unsigned char>(*at) < ' ' ? ' ' : *at;
    };
    try {
        call();
        return true;
    } catch (const failure &cause) {
        note(cause.kind, cause.what());
    } catch (const std::bad_alloc &) {
        note(MODULE_NO_MEMORY, "");
    } catch (const parquet::ParquetStatusException &cause) {
        note(cause.status().IsOutOfMemory() ? MODULE_NO_MEMORY : MODULE_BAD_DATA, cause.what());
    } catch (const std::exception &cause) {
        note(MODULE_BAD_DATA, cause.what());
    }
    return false;
}

module_file *open_file(int fd, module_container container, uint64_t most_bytes, module_facts *facts,
                       module_fault *fault)
{
    std::unique_ptr<module_file> opened;
    guard(fault, DAMAGED, [&] {
        file_pointer file = take(arrow::io::ReadableFile::Open(fd, pool()));
        opened = container == MODULE_PARQUET ? open_parquet(file, most_bytes) : open_ipc(file);
        *facts = opened->facts;
        facts->groups = opened->group_rows.size();
    });
    return opened.release();
}

bool get_schema(const module_file *file, ArrowSchema *schema, module_fault *fault)
{
    return guard(fault, "", [&] { check(arrow::ExportSchema(*file->schema, schema)); });
}

std::string describe(const arrow::Schema &schema, int column)
{
    if (column >= schema.num_fields())
        return "missing";
    const arrow::Field &field = *schema.field(column);
    return std::format("'{}' of type {}{}", field.name(), field.type()->ToString(),
                       field.nullable() ? "" : " not null");
}

bool is_like(const module_file *file, const module_file *first, module_fault *fault)
{
    return guard(fault, "inputs must have the same columns, but ", [&] {
        const arrow::Schema &own = *file->schema, &wanted = *first->schema;
        for (int i = 0; i < std::max(own.num_fields(), wanted.num_fields()); i++)
            if (i >= std::min(own.num_fields(), wanted.num_fields()) ||
                !own.field(i)->Equals(*wanted.field(i)))
                throw failure(MODULE_BAD_DATA, std::format("column {} is {} here, and {} in the first", i + 1,
                                                           describe(own, i), describe(wanted, i)));
    });
}

module_reader *start_reading(const module_file *file, const module_reading *reading, module_fault *fault)
{
    std::unique_ptr<module_reader> reader;
    guard(fault, DAMAGED, [&] { reader = file->read(*reading); });
    return reader.release();
}

bool read_batch(module_reader *reader, ArrowArray *batch, module_fault *fault)
{
    return guard(fault, DAMAGED, [&] {
        batch_pointer next = reader->next();
        if (!next)
            throw failure(MODULE_BAD_DATA, "it has fewer rows than it says");
        check(arrow::ExportRecordBatch(*next, batch));
    });
}

module_writer *start_writing(const module_writing *writing, module_fault *fault)
{
    std::unique_ptr<module_writer> writer;
    guard(fault, "", [&] {
        batch_pointer blank = take(arrow::ImportRecordBatch(writing->blank, writing->schema));
        writer = (writing->container == MODULE_PARQUET ? write_parquet : write_ipc)(*writing, blank);
    });
    return writer.release();
}

bool write_head(const module_writer *writer, module_sink sink, module_fault *fault)
{
    return guard(fault, "", [&] { writer->write_head(sink); });
}

bool write_group(const module_writer *writer, ArrowArray *batches, size_t count, module_sink body,
                 module_sink note, module_fault *fault)
{
    return guard(fault, "", [&] {
        std::vector<batch_pointer> pieces;
        for (ArrowArray &batch : std::span(batches, count))
            pieces.push_back(take(arrow::ImportRecordBatch(&batch, writer->schema)));
        writer->write_group(pieces, body, note);
    });
}

bool write_tail(const module_writer *writer, const module_placed *groups, size_t count, uint64_t offset,
                module_sink sink, module_fault *fault)
{
    return guard(fault, "", [&] { writer->write_tail({groups, count}, offset, sink); });
}

} // namespace

extern "C" [[gnu::visibility("default")]] const module_calls numasort_arrow_module_1 = {
    .open = open_file,
    .close = [](module_file *file) { delete file; },
    .group_rows = [](const module_file *file,
                     size_t group) { return static_cast<uint64_t>(file->group_rows[group]); },
    .get_schema = get_schema,
    .is_like = is_like,
    .start_reading = start_reading,
    .read = read_batch,
    .end_reading = [](module_reader *reader) { delete reader; },
    .start_writing = start_writing,
    .write_head = write_head,
    .write_group = write_group,
    .write_tail = write_tail,
    .end_writing = [](module_writer *writer) { delete writer; },
    .keep_memory = pool_keep,
};
