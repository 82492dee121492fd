/* What the module's files share. Failures are exceptions here, and become faults in calls.cc. */
#ifndef MODULE_COMMON_H
#define MODULE_COMMON_H

#include "module/interface.h"

#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/result.h>
#include <arrow/type.h>

#include <functional>
#include <set>
#include <span>
#include <stdexcept>

constexpr uint64_t KIB = 1024, MIB = KIB * KIB;

using batch_pointer = std::shared_ptr<arrow::RecordBatch>;
using array_pointer = std::shared_ptr<arrow::Array>;
using file_pointer = std::shared_ptr<arrow::io::RandomAccessFile>;

struct failure : std::runtime_error {
    failure(module_failure cause, const std::string &message) : std::runtime_error(message), kind(cause)
    {
    }
    module_failure kind;
};

[[noreturn]] void fail(const arrow::Status &status);
/* `what` needs more memory than the job can give it. */
[[noreturn]] void refuse_size(const std::string &what, uint64_t bytes);

inline void check(const arrow::Status &status)
{
    if (!status.ok())
        fail(status);
}

template <class Value> Value take(arrow::Result<Value> result)
{
    check(result.status());
    return result.MoveValueUnsafe();
}

/* All of Arrow's buffers come from it. POOL_SLACK_BYTES may be read behind each. */
arrow::MemoryPool *pool();
constexpr size_t POOL_SLACK_BYTES = 64;
void pool_keep(size_t bytes);

/* Exactly those bytes, or a failure. */
std::shared_ptr<arrow::Buffer> read_bytes(arrow::io::RandomAccessFile &file, int64_t offset, int64_t bytes);

/* Hands what is written to a function. */
class function_stream final : public arrow::io::OutputStream
{
  public:
    explicit function_stream(std::function<void(const void *, size_t)> taker) : take_(std::move(taker))
    {
    }
    using arrow::io::OutputStream::Write;
    arrow::Status Write(const void *data, int64_t bytes) override;
    arrow::Result<int64_t> Tell() const override
    {
        return position_;
    }
    arrow::Status Close() override
    {
        return arrow::Status::OK();
    }
    bool closed() const override
    {
        return false;
    }

  private:
    std::function<void(const void *, size_t)> take_;
    int64_t position_ = 0;
};

void write_to(module_sink sink, const void *data, size_t bytes);

struct module_reader {
    virtual ~module_reader() = default;
    /* Null at the end. */
    virtual batch_pointer next() = 0;
};

struct module_file {
    virtual ~module_file() = default;
    virtual std::unique_ptr<module_reader> read(const module_reading &reading) const = 0;

    std::shared_ptr<arrow::Schema> schema;
    std::vector<int64_t> group_rows;
    module_facts facts = {};
    arrow::Compression::type codec = arrow::Compression::SNAPPY; /* Of its first column. */
};

struct module_writer {
    virtual ~module_writer() = default;
    virtual void write_head(module_sink sink) const = 0;
    virtual void write_group(const std::vector<batch_pointer> &pieces, module_sink body,
                             module_sink note) const = 0;
    virtual void write_tail(std::span<const module_placed> groups, uint64_t offset,
                            module_sink sink) const = 0;

    std::shared_ptr<arrow::Schema> schema;
};

std::unique_ptr<module_file> open_parquet(const file_pointer &file, uint64_t most_bytes);
std::unique_ptr<module_file> open_ipc(const file_pointer &file);
std::unique_ptr<module_writer> write_parquet(const module_writing &writing, const batch_pointer &blank);
std::unique_ptr<module_writer> write_ipc(const module_writing &writing, const batch_pointer &blank);

/* Gives a column's next rows, exactly as many as are asked for. */
using column_reader = std::function<array_pointer(int64_t rows)>;

/* The numbers of rows that must start a batch, if batches otherwise have that many. */
using row_cuts = std::set<int64_t>;
using cut_finder = std::function<row_cuts(int64_t batch_rows)>;

inline int64_t next_cut(const row_cuts &cuts, int64_t row, int64_t end)
{
    auto cut = cuts.upper_bound(row);
    return cut == cuts.end() ? end : std::min(*cut, end);
}

/* Reads a group whose columns cannot all be open at once. Each is opened in turn and copied, in slices, to a
 * temp file, from which the slices are then read side by side. */
std::unique_ptr<module_reader> read_by_columns(const std::shared_ptr<arrow::Schema> &schema, int64_t rows,
                                               uint64_t plain_bytes, const module_reading &reading,
                                               const std::function<column_reader(int)> &open_column,
                                               const cut_finder &find = {});

#endif
