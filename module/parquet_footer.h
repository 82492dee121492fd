/* Parquet's footer and page indexes, a row group at a time. */
#ifndef MODULE_PARQUET_FOOTER_H
#define MODULE_PARQUET_FOOTER_H

#include "module/common.h"

#include <string_view>

constexpr std::string_view PARQUET_MAGIC = "PAR1";

/* It borrows its bytes. */
struct footer {
    struct group {
        std::string_view bytes;
        int64_t rows = 0, plain_bytes = 0;
    };

    explicit footer(std::string_view bytes);
    /* What stands before the row groups, in a footer that has these. */
    std::string lead(int64_t rows, size_t group_count) const;

    std::string_view before_rows, before_groups, after_groups;
    std::vector<group> groups;
    int64_t stated_rows = 0;
};

/* The footer at the end of these bytes. */
std::string_view footer_within(std::string_view file_end);

struct page_header {
    int64_t header_bytes = 0, plain_bytes = 0, stored_bytes = 0;
    int64_t dictionary_values = -1; /* If it is a dictionary's page. */
};

page_header read_page_header(arrow::io::RandomAccessFile &file, int64_t offset);

/* Each row group is written as a file of its own. `rest` is what follows the body in that file. */
void write_note(std::string_view rest, uint64_t body_bytes, module_sink note);
/* Joins the notes into the page indexes and the footer of one file. `blank` is that of a file with no rows.
 */
void write_footer(const footer &blank, std::span<const module_placed> groups, uint64_t offset,
                  module_sink sink);

#endif
