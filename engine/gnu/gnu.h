/* The jobs of GNU sort that are no plain sort: -m, -c, --debug and --compress-program. They go through their
 * input line by line on one thread, so a merge needs no room for its inputs, writes as it reads, and takes
 * inputs that are not sorted.
 */
#ifndef ENGINE_GNU_GNU_H
#define ENGINE_GNU_GNU_H

#include "base/stop.h"
#include "engine/plan/options.h"

bool gnu_takes_job(const settings *given);
/* `report` gets lines of warnings or of the advice of --debug, or after STATUS_DISORDER "LINE_NUMBER:
 * disorder: LINE", in which a line feed stands for each NUL unless lines end in NUL. */
status gnu_run(const settings *given, const stop_latch *stop, buffer *report, error *err);

#endif
