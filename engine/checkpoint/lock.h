/* Keeps two jobs out of one checkpoint directory, also if they run on different hosts. */
#ifndef ENGINE_CHECKPOINT_LOCK_H
#define ENGINE_CHECKPOINT_LOCK_H

#include "base/error.h"

typedef struct checkpoint_lock checkpoint_lock;

/* Makes the directory if it is missing. The lock must be released even if this fails. */
status checkpoint_lock_take(const char *directory, checkpoint_lock **taken, error *err);
/* Removes its file. Accepts null. */
void checkpoint_lock_release(checkpoint_lock *self);

#endif
