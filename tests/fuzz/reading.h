/* Reads an input through a format on every vector path, with other cuts and batch sizes on each, and requires
 * that all tell the same story of head, records, cells and faults. */
#ifndef TESTS_FUZZ_READING_H
#define TESTS_FUZZ_READING_H

#include "format/format.h"

void require_same_reading(format_options options, span text, size_t stretch_bytes);

#endif
