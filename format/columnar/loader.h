/* Finding and loading the module for Parquet and Arrow files. It stays loaded. */
#ifndef FORMAT_COLUMNAR_LOADER_H
#define FORMAT_COLUMNAR_LOADER_H

#include "format/format.h"
#include "module/interface.h"

/* `path` is the file that needs it. */
status module_load(const char *path, bool owns_process, const module_calls **calls, error *err);
module_container module_container_of(format_kind kind);
/* Words a call's failure, unless a callback has. `subject` leads the message. */
status module_word_fault(const module_fault *fault, const char *subject, error *err);

#endif
