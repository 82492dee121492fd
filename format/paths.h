/* The dotted paths of a document's keys, as a tree that a parser walks in step with the document. A name in a
 * document may hold dots itself, so an edge may span several steps of a path. */
#ifndef FORMAT_PATHS_H
#define FORMAT_PATHS_H

#include "base/buffer.h"
#include "key/field.h"

/* Nodes are numbered from PATH_ROOT. PATH_NONE is a node that no edge leaves. */
constexpr uint32_t PATH_NONE = 0;
constexpr uint32_t PATH_ROOT = 1;
constexpr uint32_t PATH_NO_CELL = UINT32_MAX;

typedef struct path_edge {
    span name;
    uint32_t target;
    uint32_t next; /* From 1; 0 ends the list. */
} path_edge;

typedef struct path_node {
    uint64_t lengths;    /* Bit n % 64 is set if an edge's name has n bytes, which turns most names away. */
    uint32_t first_edge; /* From 1. */
    uint32_t cell;       /* The first field that ends here, or PATH_NO_CELL. */
} path_node;

typedef struct path_tree {
    buffer nodes, edges;
    buffer twins; /* uint32_t for each field: the first field with the same path. */
    bool has_twins;
} path_tree;

status path_tree_build(path_tree *self, const key_field *fields, size_t count, error *err);
void path_tree_free(path_tree *self);
/* Gives each field the cell of the first one with its path. */
void path_tree_copy_twins(const path_tree *self, span *cells);

static inline const path_node *path_tree_node(const path_tree *self, uint32_t node)
{
    return &BUFFER_ITEMS(&self->nodes, const path_node)[node];
}

static inline uint32_t path_tree_follow(const path_tree *self, uint32_t node, span name)
{
    const path_node *from = path_tree_node(self, node);
    if (!(from->lengths >> (name.bytes & 63) & 1))
        return PATH_NONE;
    for (uint32_t at = from->first_edge; at;) {
        const path_edge *edge = &BUFFER_ITEMS(&self->edges, const path_edge)[at - 1];
        if (edge->name.bytes == name.bytes) {
            size_t same = 0;
            while (same < name.bytes && edge->name.data[same] == name.data[same])
                same++;
            if (same == name.bytes)
                return edge->target;
        }
        at = edge->next;
    }
    return PATH_NONE;
}

#endif
