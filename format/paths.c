/* Builds the tree of paths.h. Edges borrow their names from the fields. */
#include "format/paths.h"

/* The most steps that one name may span, which keeps the edges linear in the path. */
constexpr size_t DOTTED_STEPS = 16;

static uint32_t add_node(path_tree *self)
{
    buffer_append(&self->nodes, &(path_node){.cell = PATH_NO_CELL}, sizeof(path_node));
    return (uint32_t)BUFFER_COUNT(&self->nodes, path_node) - 1;
}

static status add_edge(path_tree *self, uint32_t from, span name, uint32_t target, error *err)
{
    TRY(buffer_status(&self->nodes, err));
    path_node *node = &BUFFER_ITEMS(&self->nodes, path_node)[from];
    buffer_append(&self->edges, &(path_edge){name, target, node->first_edge}, sizeof(path_edge));
    TRY(buffer_status(&self->edges, err));
    node->first_edge = (uint32_t)BUFFER_COUNT(&self->edges, path_edge);
    node->lengths |= (uint64_t)1 << (name.bytes & 63);
    return STATUS_OK;
}

static status add_path(path_tree *self, const char *path, uint32_t *last, error *err)
{
    struct {
        uint32_t node;
        const char *text;
    } recent[DOTTED_STEPS];
    uint32_t node = PATH_ROOT;
    for (size_t step = 0;; step++) {
        const char *end = strchrnul(path, '.');
        recent[step % DOTTED_STEPS].node = node;
        recent[step % DOTTED_STEPS].text = path;
        node = path_tree_follow(self, node, (span){(const uint8_t *)path, (size_t)(end - path)});
        if (node == PATH_NONE) {
            node = add_node(self);
            for (size_t i = 0; i < size_min(step + 1, DOTTED_STEPS); i++) {
                span name = {(const uint8_t *)recent[i].text, (size_t)(end - recent[i].text)};
                TRY(add_edge(self, recent[i].node, name, node, err));
            }
        }
        if (!*end)
            break;
        path = end + 1;
    }
    *last = node;
    return STATUS_OK;
}

status path_tree_build(path_tree *self, const key_field *fields, size_t count, error *err)
{
    add_node(self);
    add_node(self);
    TRY(buffer_status(&self->nodes, err));
    for (uint32_t i = 0; i < count; i++) {
        uint32_t last;
        TRY(add_path(self, fields[i].name, &last, err));
        path_node *node = &BUFFER_ITEMS(&self->nodes, path_node)[last];
        if (node->cell == PATH_NO_CELL)
            node->cell = i;
        else
            self->has_twins = true;
        buffer_append(&self->twins, &node->cell, sizeof node->cell);
    }
    return buffer_status(&self->twins, err);
}

void path_tree_copy_twins(const path_tree *self, span *cells)
{
    for (size_t i = 0; i < BUFFER_COUNT(&self->twins, uint32_t); i++)
        cells[i] = cells[BUFFER_ITEMS(&self->twins, const uint32_t)[i]];
}

void path_tree_free(path_tree *self)
{
    buffer_free(&self->nodes);
    buffer_free(&self->edges);
    buffer_free(&self->twins);
}
