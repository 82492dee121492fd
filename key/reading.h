/* Reads a cell that is not null as its key's type, and holds it to what the first values settled. One value
 * that contradicts them stops the run, wherever it stands: earlier ones may have been misread. */
#ifndef KEY_READING_H
#define KEY_READING_H

#include "key/address.h"
#include "key/figure.h"
#include "key/spec.h"

/* A number, size or duration. */
status reading_figure(const key_spec *spec, span cell, figure *read, error *err);
status reading_date(const key_spec *spec, span cell, civil_time *time, error *err);
status reading_address(const key_spec *spec, span cell, ip_address *read, error *err);
/* Text that will be folded or collated, which would merge or misplace bytes that are not UTF-8. */
status reading_unicode(const key_spec *spec, span cell, error *err);

#endif
