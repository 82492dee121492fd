#include "module/parquet_text.h"

#include <arrow/array.h>
#include <arrow/buffer_builder.h>

#include <array>
#include <cstring>

namespace
{

constexpr int64_t STEP_ROWS = 512;
/* A short value is copied as this many bytes, which the pool's slack allows on both sides. */
constexpr size_t SHORT_BYTES = 32;
static_assert(SHORT_BYTES <= POOL_SLACK_BYTES);

template <class Offset> class text_reader
{
  public:
    text_reader(std::shared_ptr<parquet::ColumnReader> reader, std::shared_ptr<arrow::DataType> type)
        : reader_(std::static_pointer_cast<parquet::ByteArrayReader>(std::move(reader))),
          type_(std::move(type))
    {
    }

    array_pointer operator()(int64_t rows)
    {
        std::shared_ptr offsets = take(arrow::AllocateBuffer((rows + 1) * int64_t{sizeof(Offset)}, pool()));
        Offset *ends = offsets->template mutable_data_as<Offset>() + 1;
        std::shared_ptr<arrow::Buffer> validity;
        arrow::BufferBuilder text(pool());
        check(text.Reserve(rows * row_bytes_));
        ends[-1] = 0;
        int64_t nulls = 0;
        for (int64_t done = 0; done < rows;) {
            std::array<int16_t, STEP_ROWS> defined;
            std::array<parquet::ByteArray, STEP_ROWS> values;
            int64_t count = 0;
            int64_t step = reader_->ReadBatch(std::min(STEP_ROWS, rows - done), defined.data(), nullptr,
                                              values.data(), &count);
            if (step <= 0)
                throw failure(MODULE_BAD_DATA, "a column has fewer rows than the footer says");
            append({values.data(), static_cast<size_t>(count)}, text, ends + done);
            if (count < step && !validity) {
                validity = take(arrow::AllocateBitmap(rows, pool()));
                memset(validity->mutable_data(), UINT8_MAX, static_cast<size_t>(validity->size()));
            }
            nulls += step - count;
            /* From the back, each end moves to its own row. */
            for (int64_t row = step - 1; count <= row; row--) {
                bool is_valid = count && defined[static_cast<size_t>(row)] > 0;
                ends[done + row] = ends[done + count - 1];
                arrow::bit_util::SetBitTo(validity->mutable_data(), done + row, is_valid);
                count -= is_valid;
            }
            done += step;
        }
        row_bytes_ = text.length() / rows + 2;
        return arrow::MakeArray(
            arrow::ArrayData::Make(type_, rows, {validity, offsets, take(text.Finish(false))}, nulls));
    }

  private:
    static void append(std::span<const parquet::ByteArray> values, arrow::BufferBuilder &text, Offset *ends)
    {
        int64_t bytes = 0, end = text.length();
        for (const parquet::ByteArray &value : values)
            bytes += value.len;
        if (bytes > std::numeric_limits<Offset>::max() - end)
            refuse_size("a batch of text", static_cast<uint64_t>(bytes + end));
        check(text.Reserve(bytes));
        uint8_t *to = text.mutable_data();
        for (const parquet::ByteArray &value : values) {
            if (value.len - 1 < SHORT_BYTES)
                memcpy(to + end, value.ptr, SHORT_BYTES);
            else if (value.len)
                memcpy(to + end, value.ptr, value.len);
            end += value.len;
            *ends++ = static_cast<Offset>(end);
        }
        text.UnsafeAdvance(bytes);
    }

    std::shared_ptr<parquet::ByteArrayReader> reader_;
    std::shared_ptr<arrow::DataType> type_;
    int64_t row_bytes_ = 1;
};

} // namespace

column_reader read_text(std::shared_ptr<parquet::ColumnReader> reader, std::shared_ptr<arrow::DataType> type)
{
    if (arrow::is_large_binary_like(type->id()))
        return text_reader<int64_t>(std::move(reader), std::move(type));
    return text_reader<int32_t>(std::move(reader), std::move(type));
}
