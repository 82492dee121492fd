/* Keeps a job's spilled runs in a directory, and takes them up again.
 *
 * Nothing is flushed to the disk: a killed process loses nothing by that, and after a crash of the host the
 * checksums, which resuming verifies, tell how much is still good. */
#ifndef ENGINE_CHECKPOINT_CHECKPOINT_H
#define ENGINE_CHECKPOINT_CHECKPOINT_H

#include "engine/job/session.h"

/* Before any input is read: takes the directory, refuses another job's, and sets the session's `was_done`. */
status checkpoint_open(session *owner, checkpoint **opened, error *err);
/* Resumes what the directory holds: its runs go to the store, and the feed and the ledger move past them. */
status checkpoint_resume(checkpoint *self, error *err);
/* These three accept null. Destroying leaves the directory for the next run. */
void checkpoint_destroy(checkpoint *self);
void checkpoint_remove(checkpoint *self);
void checkpoint_mark_seen(const checkpoint *self, bool *seen);

status checkpoint_add_rejects(checkpoint *self, span records, error *err);
/* Between phases: spills all that was read since the last commit, and records it. */
status checkpoint_commit(checkpoint *self, error *err);
/* Just before the outputs appear. If the last of them replaces an input, the same command must not sort that
 * again: it would lose the rejects, and extract from what was extracted. */
status checkpoint_note_output(checkpoint *self, output *last, error *err);

/* identity.c: the manifest's first lines, which say whose it is. */
status checkpoint_describe_job(const plan *wanted, buffer *job, buffer *state, error *err);
status checkpoint_describe_keys(const session *owner, buffer *state, error *err);
/* Adds the manifest's last line, if the output is a file. */
status checkpoint_describe_output(output *finished, buffer *manifest, error *err);
/* Refuses another job's manifest, and sets `was_done`. */
status checkpoint_check_owner(session *owner, span whole, const buffer *job, error *err);

#endif
