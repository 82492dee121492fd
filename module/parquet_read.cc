/* Reading a row group in batches that stay in cache, with a page of each column in memory. */
#include "module/parquet_cuts.h"
#include "module/parquet_file.h"
#include "module/parquet_text.h"

#include <arrow/array.h>
#include <arrow/chunked_array.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>

#include <algorithm>
#include <cstring>
#include <format>

namespace
{

constexpr uint64_t BATCH_BYTES = 512 * KIB, BATCH_BYTES_PER_LEAF = 4 * KIB;
constexpr int64_t MOST_BATCH_ROWS = 32768, BATCH_GROWTH = 8;
/* A column's reader, its metadata, and its buffer for page headers. */
constexpr uint64_t LEAF_BYTES = 32 * KIB;
constexpr uint64_t DECODED_VALUE_BYTES = 8;
constexpr uint64_t PARSED_LEAF_BYTES = 4 * KIB;
constexpr int64_t SMALL_CHUNK_BYTES = 64 * KIB, USUAL_PAGE_BYTES = MIB, LARGE_CHUNK_BYTES = 8 * MIB;

parquet::ReaderProperties reader_properties()
{
    parquet::ReaderProperties made(pool());
    made.enable_buffered_stream();
    made.set_page_checksum_verification(true);
    return made;
}

std::shared_ptr<parquet::FileMetaData> parse_footer(const footer &whole, const footer::group *only)
{
    std::string bytes = whole.lead(only ? only->rows : 0, only != nullptr);
    bytes.append(only ? only->bytes : "").append(whole.after_groups);
    auto size = static_cast<uint32_t>(bytes.size());
    return parquet::FileMetaData::Make(bytes.data(), &size, reader_properties());
}

std::unique_ptr<parquet::arrow::FileReader>
open_reader(const parquet_file &from, const std::shared_ptr<parquet::FileMetaData> &metadata)
{
    return take(parquet::arrow::FileReader::Make(
        pool(), parquet::ParquetFileReader::Open(from.file, reader_properties(), metadata), from.as_arrow));
}

/* In a chunk that is too small to matter, the first stands for all. */
int64_t largest_page_bytes(arrow::io::RandomAccessFile &file, const parquet::ColumnChunkMetaData &chunk,
                           int64_t offset)
{
    int64_t end = first_page_offset(chunk) + chunk.total_compressed_size(), bytes = 0;
    do {
        page_header page = read_page_header(file, offset);
        bytes = std::max(bytes, page.plain_bytes + page.stored_bytes);
        offset += std::max<int64_t>(page.header_bytes + page.stored_bytes, 1);
    } while (offset < end && chunk.total_uncompressed_size() > LARGE_CHUNK_BYTES);
    return bytes;
}

uint64_t chunk_reader_bytes(arrow::io::RandomAccessFile &file, const parquet::ColumnChunkMetaData &chunk)
{
    int64_t all_bytes = chunk.total_uncompressed_size(), bytes = 0;
    if (all_bytes <= SMALL_CHUNK_BYTES)
        return LEAF_BYTES + 3 * static_cast<uint64_t>(std::max<int64_t>(all_bytes, 0));
    int64_t offset = first_page_offset(chunk);
    page_header page = read_page_header(file, offset);
    if (page.dictionary_values >= 0) {
        bytes = 2 * page.plain_bytes + page.stored_bytes +
                (chunk.type() == parquet::Type::BYTE_ARRAY ? 20 * page.dictionary_values : 0);
        if (direct_encoding(chunk) != parquet::Encoding::UNKNOWN)
            bytes += 2 * std::min(USUAL_PAGE_BYTES, all_bytes);
        offset += page.header_bytes + page.stored_bytes;
    }
    bytes += largest_page_bytes(file, chunk, offset) / 4 * 5;
    return LEAF_BYTES + static_cast<uint64_t>(std::max<int64_t>(bytes, 0));
}

uint64_t batch_bytes(int leaves)
{
    return std::max(BATCH_BYTES, static_cast<uint64_t>(leaves) * BATCH_BYTES_PER_LEAF);
}

/* For each column of the table. */
std::vector<uint64_t> column_reader_bytes(const parquet_file &from, const parquet::FileMetaData &metadata)
{
    const parquet::SchemaDescriptor &schema = *metadata.schema();
    std::vector<uint64_t> bytes(static_cast<size_t>(schema.group_node()->field_count()));
    auto group = metadata.RowGroup(0);
    for (int leaf = 0; leaf < schema.num_columns(); leaf++)
        bytes.at(static_cast<size_t>(schema.group_node()->FieldIndex(*schema.GetColumnRoot(leaf)))) +=
            chunk_reader_bytes(*from.file, *group->ColumnChunk(leaf));
    return bytes;
}

uint64_t group_reader_bytes(const std::vector<uint64_t> &columns, int leaves)
{
    return std::ranges::fold_left(columns, 3 * batch_bytes(leaves), std::plus());
}

/* Repeated values take almost nothing in the file, so their number counts too. */
uint64_t least_decoded_bytes(const parquet::FileMetaData &metadata, const footer::group &group)
{
    uint64_t bytes = 0;
    auto columns = metadata.RowGroup(0);
    for (int leaf = 0; leaf < columns->num_columns(); leaf++)
        bytes += static_cast<uint64_t>(columns->ColumnChunk(leaf)->num_values()) * DECODED_VALUE_BYTES;
    return std::max(bytes, static_cast<uint64_t>(group.plain_bytes));
}

/* Arrow would wrap or round the others, and say nothing. */
void check_int96(parquet::Int96Reader &reader, arrow::TimeUnit::type unit)
{
    constexpr int64_t ROWS = 1024;
    std::vector<parquet::Int96> values(ROWS);
    std::vector<int16_t> defined(ROWS), repeated(ROWS);
    const int64_t tick = unit == arrow::TimeUnit::NANO ? 1 : 1000;
    for (int64_t count = 0; reader.ReadBatch(ROWS, defined.data(), repeated.data(), values.data(), &count);) {
        for (const parquet::Int96 &value : std::span(values.data(), static_cast<size_t>(count))) {
            int64_t nanoseconds = 0;
            memcpy(&nanoseconds, value.value.data(), sizeof nanoseconds);
            __int128 ticks = (__int128{value.value[2]} - parquet::kJulianToUnixEpochDays) *
                                 (parquet::kNanosecondsPerDay / tick) +
                             nanoseconds / tick;
            if (nanoseconds % tick || ticks != static_cast<int64_t>(ticks))
                throw failure(MODULE_BAD_DATA,
                              std::format("the column '{}' has an INT96 timestamp that 64 bits cannot hold; "
                                          "write the file with timestamps in microseconds",
                                          reader.descr()->path()->ToDotString()));
        }
    }
}

/* Without dictionaries, whose size does not grow with a batch's. */
uint64_t held_bytes(const arrow::ArrayData &data)
{
    uint64_t bytes = 0;
    for (const auto &buffer : data.buffers)
        bytes += buffer ? static_cast<uint64_t>(buffer->size()) : 0;
    for (const auto &child : data.child_data)
        bytes += held_bytes(*child);
    return bytes;
}

column_reader open_column(const std::shared_ptr<parquet::arrow::FileReader> &file, int column)
{
    const parquet::arrow::SchemaField &field = file->manifest().schema_fields.at(static_cast<size_t>(column));
    if (field.is_leaf() && is_plain_text(*field.field->type()))
        return read_text(file->parquet_reader()->RowGroup(0)->Column(field.column_index),
                         field.field->type());
    std::unique_ptr<parquet::arrow::ColumnReader> opened;
    check(file->GetColumn(column, &opened));
    return [reader = std::shared_ptr(std::move(opened))](int64_t rows) {
        std::shared_ptr<arrow::ChunkedArray> read;
        check(reader->NextBatch(rows, &read));
        if (!read || read->num_chunks() != 1 || read->length() != rows)
            throw failure(MODULE_BAD_DATA,
                          "a column has fewer rows than the footer says, or values of gigabytes");
        check(read->chunk(0)->Validate());
        return read->chunk(0);
    };
}

class group_reader final : public module_reader
{
  public:
    group_reader(std::shared_ptr<arrow::Schema> schema, std::shared_ptr<parquet::arrow::FileReader> file,
                 int64_t rows, uint64_t decoded_bytes, uint64_t memory_bytes)
        : schema_(std::move(schema)), file_(std::move(file)), rows_(rows),
          batch_bytes_(batch_bytes(file_->manifest().descr->num_columns())),
          most_rows_(rows_within(decoded_bytes, rows)),
          cuts_(find_cuts(*file_->parquet_reader()->RowGroup(0), most_rows_, memory_bytes / 2))
    {
        for (int i = 0; i < schema_->num_fields(); i++)
            columns_.push_back(open_column(file_, i));
    }

    /* Only decoding shows how large rows are, so each batch tells the size of the next. */
    batch_pointer next() override
    {
        int64_t rows = std::min(batch_rows_, next_cut(cuts_, done_rows_, rows_) - done_rows_);
        if (!rows)
            return nullptr;
        std::vector<array_pointer> arrays;
        uint64_t bytes = 0;
        for (const column_reader &column : columns_) {
            arrays.push_back(column(rows));
            bytes += held_bytes(*arrays.back()->data());
        }
        done_rows_ += rows;
        batch_rows_ = std::min({rows_within(bytes, rows), BATCH_GROWTH * batch_rows_, most_rows_});
        return arrow::RecordBatch::Make(schema_, rows, std::move(arrays));
    }

  private:
    int64_t rows_within(uint64_t bytes, int64_t rows) const
    {
        auto fitting = static_cast<int64_t>(batch_bytes_ / (bytes / static_cast<uint64_t>(rows) + 1));
        return std::clamp<int64_t>(fitting, 1, MOST_BATCH_ROWS);
    }

    std::shared_ptr<arrow::Schema> schema_;
    std::shared_ptr<parquet::arrow::FileReader> file_;
    std::vector<column_reader> columns_;
    int64_t rows_, done_rows_ = 0;
    uint64_t batch_bytes_;
    int64_t most_rows_, batch_rows_ = 1;
    row_cuts cuts_;
};

} // namespace

int64_t first_page_offset(const parquet::ColumnChunkMetaData &chunk)
{
    bool leads = chunk.has_dictionary_page() && chunk.dictionary_page_offset() > 0 &&
                 chunk.dictionary_page_offset() < chunk.data_page_offset();
    return leads ? chunk.dictionary_page_offset() : chunk.data_page_offset();
}

parquet::Encoding::type direct_encoding(const parquet::ColumnChunkMetaData &chunk)
{
    for (const parquet::PageEncodingStats &pages : chunk.encoding_stats())
        if (pages.page_type != parquet::PageType::DICTIONARY_PAGE &&
            pages.encoding != parquet::Encoding::PLAIN_DICTIONARY &&
            pages.encoding != parquet::Encoding::RLE_DICTIONARY)
            return pages.encoding;
    return parquet::Encoding::UNKNOWN;
}

parquet_file::parquet_file(file_pointer opened, std::shared_ptr<arrow::Buffer> footer_bytes)
    : file(std::move(opened)), bytes(std::move(footer_bytes)), parts(std::string_view(*bytes))
{
    uint64_t rows = 0;
    for (const footer::group &group : parts.groups) {
        if (group.rows < 0 || group.plain_bytes < 0)
            throw failure(MODULE_BAD_DATA, "a row group's size is negative");
        group_rows.push_back(group.rows);
        rows += static_cast<uint64_t>(group.rows);
        facts.plain_bytes += static_cast<uint64_t>(group.plain_bytes);
    }
    if (rows != static_cast<uint64_t>(parts.stated_rows))
        throw failure(MODULE_BAD_DATA, "its row groups do not add up to the rows that it says it has");
    largest = parse_footer(
        parts, rows ? &*std::ranges::max_element(parts.groups, {}, &footer::group::plain_bytes) : nullptr);
    as_arrow.set_pre_buffer(false);
    as_arrow.set_arrow_extensions_enabled(true);
    /* Spark has microseconds, and years that nanoseconds do not reach. */
    if (largest->key_value_metadata() && largest->key_value_metadata()->Contains("org.apache.spark.version"))
        as_arrow.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    check(open_reader(*this, largest)->GetSchema(&schema));
    facts.leaves = static_cast<size_t>(largest->num_columns());
    facts.footer_bytes = static_cast<uint64_t>(bytes->size()) + facts.leaves * PARSED_LEAF_BYTES;
    if (!rows || !facts.leaves)
        return;
    facts.reader_bytes = group_reader_bytes(column_reader_bytes(*this, *largest), largest->num_columns());
    codec = largest->RowGroup(0)->ColumnChunk(0)->compression();
}

std::unique_ptr<module_reader> parquet_file::read(const module_reading &reading) const
{
    const footer::group &group = parts.groups.at(reading.group);
    auto metadata = parse_footer(parts, &group);
    std::vector<uint64_t> needs = column_reader_bytes(*this, *metadata);
    for (size_t i = 0; i < needs.size(); i++)
        if (needs[i] > reading.most_bytes)
            refuse_size(std::format("a page of the column '{}'", schema->field(static_cast<int>(i))->name()),
                        needs[i]);
    std::shared_ptr reader = open_reader(*this, metadata);
    for (int leaf = 0; leaf < metadata->num_columns(); leaf++)
        if (metadata->schema()->Column(leaf)->physical_type() == parquet::Type::INT96)
            check_int96(
                static_cast<parquet::Int96Reader &>(*reader->parquet_reader()->RowGroup(0)->Column(leaf)),
                as_arrow.coerce_int96_timestamp_unit());
    uint64_t decoded_bytes = least_decoded_bytes(*metadata, group);
    if (group_reader_bytes(needs, metadata->num_columns()) <= reading.memory_bytes)
        return std::make_unique<group_reader>(schema, reader, group.rows, decoded_bytes,
                                              reading.memory_bytes);
    return read_by_columns(
        schema, group.rows, decoded_bytes, reading, [&](int column) { return open_column(reader, column); },
        [&](int64_t rows) {
            return find_cuts(*reader->parquet_reader()->RowGroup(0), rows, reading.memory_bytes / 2);
        });
}

std::unique_ptr<module_file> open_parquet(const file_pointer &file, uint64_t most_bytes)
{
    uint32_t bytes = 0;
    constexpr auto END_BYTES = static_cast<int64_t>(sizeof bytes + PARQUET_MAGIC.size());
    int64_t size = take(file->GetSize());
    std::string end = size < END_BYTES ? "" : read_bytes(*file, size - END_BYTES, END_BYTES)->ToString();
    if (!end.ends_with(PARQUET_MAGIC))
        throw failure(MODULE_BAD_DATA,
                      end.ends_with("PARE") ? "it is encrypted" : "it does not end as Parquet does");
    memcpy(&bytes, end.data(), sizeof bytes);
    if (bytes > most_bytes && bytes < size)
        refuse_size("its footer", bytes);
    return std::make_unique<parquet_file>(file, read_bytes(*file, size - END_BYTES - bytes, bytes));
}
