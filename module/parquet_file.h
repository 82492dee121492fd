/* An open Parquet file. */
#ifndef MODULE_PARQUET_FILE_H
#define MODULE_PARQUET_FILE_H

#include "module/parquet_footer.h"

#include <parquet/metadata.h>
#include <parquet/properties.h>

struct parquet_file final : module_file {
    parquet_file(file_pointer opened, std::shared_ptr<arrow::Buffer> footer_bytes);
    std::unique_ptr<module_reader> read(const module_reading &reading) const override;

    file_pointer file;
    std::shared_ptr<arrow::Buffer> bytes;
    footer parts;
    std::shared_ptr<parquet::FileMetaData> largest; /* With only its largest row group, if it has any. */
    parquet::ArrowReaderProperties as_arrow;
};

/* The first page of a column chunk, which is its dictionary if it has one. */
int64_t first_page_offset(const parquet::ColumnChunkMetaData &chunk);
/* How the data pages that use no dictionary are encoded; UNKNOWN if there are none, or it does not say. */
parquet::Encoding::type direct_encoding(const parquet::ColumnChunkMetaData &chunk);

#endif
