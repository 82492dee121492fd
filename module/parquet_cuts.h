/* Where a row group's batches must end, so that long rows among short ones do not outgrow the memory. */
#ifndef MODULE_PARQUET_CUTS_H
#define MODULE_PARQUET_CUTS_H

#include "module/common.h"

#include <parquet/file_reader.h>

/* The numbers of rows that start a batch. Finding them reads text and lists once more, so there are none if
 * no batch of `batch_rows` could take more than `safe_bytes`. */
row_cuts find_cuts(parquet::RowGroupReader &group, int64_t batch_rows, uint64_t safe_bytes);

#endif
