#include "analyzer/base/sort.h"
#include "analyzer/base/text.h"
#include "analyzer/hlo/text_parts.h"

/* ---- Metadata ---- */

static void print_key(Buffer *out, size_t start, const char *key) {
    buffer_puts(out, out->size > start ? " " : "");
    buffer_puts(out, key);
    buffer_putc(out, '=');
}

static void print_text(Buffer *out, size_t start, const char *key, const char *text) {
    if (*text) {
        print_key(out, start, key);
        hlo_print_quoted(out, text_bytes(text));
    }
}

static void print_number(Buffer *out, size_t start, const char *key, int64_t number) {
    if (number) {
        print_key(out, start, key);
        buffer_int(out, number);
    }
}

void hlo_print_metadata(Buffer *out, const Xla__OpMetadata *metadata) {
    size_t start = out->size;
    print_text(out, start, "op_type", metadata->op_type);
    print_text(out, start, "op_name", metadata->op_name);
    print_text(out, start, "source_file", metadata->source_file);
    print_number(out, start, "source_line", metadata->source_line);
    print_number(out, start, "source_end_line", metadata->source_end_line);
    print_number(out, start, "source_column", metadata->source_column);
    print_number(out, start, "source_end_column", metadata->source_end_column);
    if (metadata->n_profile_type) {
        print_key(out, start, "profile_type");
        for (size_t i = 0; i < metadata->n_profile_type; i++)
            hlo_print_int(out, i ? "," : "{", metadata->profile_type[i]);
        buffer_putc(out, '}');
    }
    print_text(out, start, "deduplicated_name", metadata->deduplicated_name);
    print_text(out, start, "scheduling_name", metadata->scheduling_name);
    print_number(out, start, "stack_frame_id", metadata->stack_frame_id);
}

/* ---- Frontend attributes and statistics ---- */

typedef const Xla__AttributeMapEntry *Attribute;
static bool key_before(const Attribute *a, const Attribute *b) { return strcmp((*a)->key, (*b)->key) < 0; }
DEFINE_SORT(sort_attributes, Attribute, key_before)

bool hlo_print_frontend_attributes(Buffer *out, const Xla__FrontendAttributes *attributes, Error *err) {
    if (!attributes || !attributes->n_map)
        return true;
    ARRAY(Attribute) sorted = {0};
    bool ok = array_append(&sorted, (const Attribute *)attributes->map, attributes->n_map, err) &&
              sort_attributes(sorted.items, sorted.count, err);
    for (size_t i = 0; ok && i < sorted.count; i++) {
        buffer_puts(out, i ? "," : ", frontend_attributes={");
        hlo_print_word(out, text_bytes(sorted.items[i]->key));
        buffer_putc(out, '=');
        hlo_print_config(out, text_bytes(sorted.items[i]->value));
    }
    buffer_putc(out, '}');
    array_free(&sorted);
    return ok;
}

void hlo_print_statistics(Buffer *out, const Xla__StatisticsViz *statistics) {
    if (!statistics || !statistics->n_statistics)
        return;
    hlo_print_int(out, ", statistics={visualizing_index=", statistics->stat_index_to_visualize);
    for (size_t i = 0; i < statistics->n_statistics; i++) {
        buffer_putc(out, ',');
        hlo_print_word(out, text_bytes(statistics->statistics[i]->stat_name));
        buffer_printf(out, "=%g", statistics->statistics[i]->stat_val);
    }
    buffer_putc(out, '}');
}

/* ---- Original values ---- */

static void print_original_array(Buffer *out, const Xla__OriginalArray *array) {
    buffer_putc(out, '{');
    if (array) {
        hlo_print_quoted(out, text_bytes(array->instruction_name));
        if (array->n_shape_index)
            HLO_PRINT_LIST(out, " ", array, shape_index);
    }
    buffer_putc(out, '}');
}

static void repeat(Buffer *out, char c, size_t count) {
    while (count--)
        buffer_putc(out, c);
}

/* The elements are the leaves of nested tuples, in order. Between two, the tuples that they do not share end and begin.
 */
void hlo_print_origin(Buffer *out, const Xla__OriginalValue *value) {
    if (!value)
        return;
    buffer_puts(out, ", origin={");
    buffer_puts(out, value->is_synthetic_call ? "[synthetic_call]" : value->n_elements ? "" : "()");
    const Xla__OriginalValueElement *last = NULL;
    for (size_t i = 0; i < value->n_elements; last = value->elements[i++]) {
        const Xla__OriginalValueElement *element = value->elements[i];
        size_t shared = 0;
        if (last) {
            while (shared < last->n_shape_index && shared < element->n_shape_index) {
                shared++;
                if (last->shape_index[shared - 1] != element->shape_index[shared - 1])
                    break;
            }
            repeat(out, ')', last->n_shape_index - shared);
            buffer_puts(out, ", ");
        }
        repeat(out, '(', element->n_shape_index - shared);
        print_original_array(out, element->original_array);
    }
    repeat(out, ')', last ? last->n_shape_index : 0);
    buffer_putc(out, '}');
}
