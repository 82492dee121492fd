/* Columns of text that are not nested, by Parquet's own column readers. Arrow's builders take several times
 * as long for each value. */
#ifndef MODULE_PARQUET_TEXT_H
#define MODULE_PARQUET_TEXT_H

#include "module/common.h"

#include <parquet/column_reader.h>

inline bool is_plain_text(const arrow::DataType &type)
{
    return arrow::is_base_binary_like(type.id());
}

column_reader read_text(std::shared_ptr<parquet::ColumnReader> reader, std::shared_ptr<arrow::DataType> type);

#endif
