/* Makes the entries of a spilled segment anew from its bare records. Where keys are a large part of the runs,
 * that keeps temp space and traffic near the input's size, for less CPU time than compression takes. */
#ifndef PARTITION_REKEY_H
#define PARTITION_REKEY_H

#include "format/format.h"
#include "key/key.h"
#include "run/run.h"

typedef struct rekeyer rekeyer;

/* Whether keys of this style depend on nothing but their record. */
bool rekey_is_possible(const key_style *style, const note_layout *note);

status rekeyer_create(const format *records, const key_list *keys, const key_style *style, size_t workers,
                      rekeyer **created, error *err);
void rekeyer_destroy(rekeyer *self);
run_rekeying rekeyer_hook(rekeyer *self);

#endif
