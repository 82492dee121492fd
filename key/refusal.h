/* The words for a value that its key cannot take: what is wrong, and how to write the key instead. */
#ifndef KEY_REFUSAL_H
#define KEY_REFUSAL_H

#include "key/spec.h"

/* Starts a message about a cell with its key and value. */
status refusal_start(const key_spec *spec, span cell, status code, const char *fault, error *err);
/* Ends a message with ways to write the key. `other_type` may be null. */
void refusal_offer_types(const key_spec *spec, const char *type, const char *other_type, error *err);
/* A stop that --reject does not soften, since it puts the order of the other values in doubt. */
status refusal_of_doubt(const key_spec *spec, span cell, const char *fault, const char *type,
                        const char *other_type, error *err);
/* A bad record. If the type was inferred, the message offers the one that fits the value. */
status refusal_of_misfit(const key_spec *spec, span cell, const char *fault, error *err);

#endif
