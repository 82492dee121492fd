#include "module/parquet_cuts.h"

#include <parquet/column_page.h>
#include <parquet/column_scanner.h>

#include <algorithm>
#include <cstring>

namespace
{

/* Of all uneven columns between two cuts, and at least of each. */
constexpr uint64_t CUT_BYTES = 512 * KIB, LEAST_CUT_BYTES = 32 * KIB;
constexpr uint64_t LEVELS_AND_OFFSET_BYTES = 12;
constexpr int32_t SCANNED_VALUES = 1024;

uint64_t value_width(const parquet::ColumnDescriptor &column)
{
    return LEVELS_AND_OFFSET_BYTES + static_cast<uint64_t>(std::max(column.type_length(), 0));
}

uint64_t longest_in_dictionary(parquet::RowGroupReader &group, int leaf)
{
    auto pages = group.GetColumnPageReader(leaf);
    auto page = pages->NextPage();
    if (!page || page->type() != parquet::PageType::DICTIONARY_PAGE)
        return 0;
    uint32_t longest = 0, bytes = 0;
    for (int64_t at = 0; at + int64_t{sizeof bytes} <= page->size(); at += int64_t{sizeof bytes} + bytes) {
        memcpy(&bytes, page->data() + at, sizeof bytes);
        longest = std::max(longest, bytes);
    }
    return longest;
}

/* 0 if all its rows are of one size. */
uint64_t worst_batch_bytes(parquet::RowGroupReader &group, int leaf, int64_t batch_rows)
{
    const parquet::ColumnDescriptor &column = *group.metadata()->schema()->Column(leaf);
    auto chunk = group.metadata()->ColumnChunk(leaf);
    auto values = static_cast<uint64_t>(column.max_repetition_level() ? chunk->num_values() : batch_rows);
    if (column.physical_type() != parquet::Type::BYTE_ARRAY)
        return column.max_repetition_level() ? values * value_width(column) : 0;
    return static_cast<uint64_t>(chunk->total_uncompressed_size()) +
           values * (value_width(column) + longest_in_dictionary(group, leaf));
}

/* The cuts that are there serve this column too, or many columns would leave only tiny batches. */
void add_cuts(parquet::ColumnReader &reader, uint64_t cut_bytes, row_cuts &cuts)
{
    const parquet::ColumnDescriptor &column = *reader.descr();
    const bool is_text = column.physical_type() == parquet::Type::BYTE_ARRAY;
    std::vector<int16_t> defined(SCANNED_VALUES), repeated(SCANNED_VALUES);
    std::vector<parquet::ByteArray> values(SCANNED_VALUES); /* No other kind of value is larger. */
    uint64_t bytes = 0;
    auto next = cuts.begin();
    for (int64_t row = 0, count = 0, levels = 1; levels > 0;) {
        levels = parquet::ScanAllValues(SCANNED_VALUES, defined.data(), repeated.data(),
                                        reinterpret_cast<uint8_t *>(values.data()), &count, &reader);
        for (size_t level = 0, value = 0; std::cmp_less(level, levels); level++) {
            if (!repeated[level] && (bytes >= cut_bytes || (next != cuts.end() && *next == row))) {
                next = std::next(cuts.insert(row).first);
                bytes = 0;
            }
            row += !repeated[level];
            bool has_text = is_text && defined[level] == column.max_definition_level();
            bytes += value_width(column) + (has_text ? values[value++].len : 0);
        }
    }
}

} // namespace

row_cuts find_cuts(parquet::RowGroupReader &group, int64_t batch_rows, uint64_t safe_bytes)
{
    std::vector<int> uneven;
    uint64_t worst_bytes = 0;
    for (int leaf = 0; leaf < group.metadata()->num_columns(); leaf++) {
        uint64_t bytes = worst_batch_bytes(group, leaf, batch_rows);
        worst_bytes += bytes;
        if (bytes)
            uneven.push_back(leaf);
    }
    row_cuts cuts;
    if (worst_bytes > safe_bytes)
        for (int leaf : uneven)
            add_cuts(*group.Column(leaf), std::max(CUT_BYTES / uneven.size(), LEAST_CUT_BYTES), cuts);
    return cuts;
}
