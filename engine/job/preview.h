/* --preview: the first records of the input and of the output, as aligned tables. */
#ifndef ENGINE_JOB_PREVIEW_H
#define ENGINE_JOB_PREVIEW_H

#include "engine/job/intake.h"

typedef struct preview preview;

/* Looks at the input. `target` takes the output's frames, and reports a closed pipe once it has enough. */
status preview_open(const plan *wanted, const intake *inputs, preview **opened, output **target, error *err);
status preview_finish(preview *self, buffer *text, error *err);
void preview_destroy(preview *self);
DEFINE_SCOPED(preview)

#endif
