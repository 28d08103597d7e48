#include "analyzer/ingest/pile.h"

#include <math.h>

#include "analyzer/base/decimal.h"
#include "analyzer/base/text.h"
#include "analyzer/ingest/pile_stages.h"

enum { COPY_BYTES = 128 << 10 };

void pile_init(Pile *pile, TraceBuilder *builder) {
    *pile = (Pile){.builder = builder, .device_name = "", .span = SPAN_NONE};
}

void pile_free(Pile *pile) {
    for (size_t i = 0; i < pile->threads.count; i++) {
        array_free(&pile->threads.items[i].events);
        array_free(&pile->threads.items[i].flows);
    }
    array_free(&pile->processes);
    array_free(&pile->threads);
    array_free(&pile->labels);
    array_free(&pile->copied);
    arena_free(&pile->text);
    map_free(&pile->process_by_key);
    map_free(&pile->thread_by_key);
    map_free(&pile->label_by_key);
    map_free(&pile->type_by_label);
    map_free(&pile->placed);
    buffer_free(&pile->copies);
    copy_packer_free(&pile->packer);
}

bool pile_keep(Pile *pile, Bytes text, const char **kept, Error *err) {
    *kept = text.size ? text_clean_copy(&pile->text, text) : "";
    return *kept || error_memory(err);
}

static uint64_t mix_text(uint64_t hash, Bytes text) { return hash_mix(hash, hash_bytes(text.data, text.size)); }

bool pile_process(Pile *pile, Bytes pid, uint32_t *index, Error *err) {
    uint64_t key = mix_text(0, pid);
    PileProcess process = {.name = "", .labels = ""};
    *index = map_get(&pile->process_by_key, key);
    if (*index != MAP_MISSING)
        return true;
    *index = (uint32_t)pile->processes.count;
    return pile_keep(pile, pid, &process.pid, err) && array_push(&pile->processes, process, err) &&
           map_put(&pile->process_by_key, key, *index, err);
}

bool pile_thread(Pile *pile, Bytes pid, Bytes tid, PileLane lane, uint32_t *index, Error *err) {
    uint64_t key = mix_text(mix_text(lane, pid), tid);
    PileThread thread = {.lane = lane, .name = "", .track = NOT_PLACED};
    *index = map_get(&pile->thread_by_key, key);
    if (*index != MAP_MISSING)
        return true;
    *index = (uint32_t)pile->threads.count;
    return pile_process(pile, pid, &thread.process, err) && pile_keep(pile, tid, &thread.tid, err) &&
           array_push(&pile->threads, thread, err) && map_put(&pile->thread_by_key, key, *index, err);
}

bool pile_label(Pile *pile, Bytes name, Bytes category, uint64_t present, const Bytes *traits, uint32_t *index,
                Error *err) {
    uint64_t key = mix_text(mix_text(present, name), category);
    for (uint64_t rest = present; rest; rest &= rest - 1)
        key = mix_text(key, traits[__builtin_ctzll(rest)]);
    *index = map_get(&pile->label_by_key, key);
    if (*index != MAP_MISSING)
        return true;
    *index = (uint32_t)pile->labels.count;
    Label label = {.present = present, .repaired = name.size && !text_is_clean(name)};
    if (present && !(label.traits = arena_new(&pile->text, const char *, (size_t)__builtin_popcountll(present))))
        return error_memory(err);
    size_t kept = 0;
    for (uint64_t rest = present; rest; rest &= rest - 1)
        if (!pile_keep(pile, traits[__builtin_ctzll(rest)], &label.traits[kept++], err))
            return false;
    return pile_keep(pile, name, &label.name, err) && pile_keep(pile, category, &label.category, err) &&
           array_push(&pile->labels, label, err) && map_put(&pile->label_by_key, key, *index, err);
}

/* ---- Slices of binary formats ---- */

bool pile_store_copies(Pile *pile, Error *err) {
    BlobStore *blobs = pile->builder->trace.blobs;
    int64_t blob = 0;
    if (!copies_pack(&pile->packer, &pile->copies, err) ||
        (pile->packer.blob.count && !blobs->put(blobs, pile->packer.blob.items, pile->packer.blob.count, &blob, err)))
        return false;
    for (size_t i = 0; i < pile->copied.count; i++) {
        PileEvent *event = &pile->threads.items[pile->copied.items[i].thread].events.items[pile->copied.items[i].row];
        event->source = copies_source(blob, event->source);
    }
    pile->copied.count = pile->copies.size = 0;
    return true;
}

static void write_value(Buffer *out, const Arg *arg) {
    if (arg->kind == ARG_INT)
        buffer_int(out, arg->integer);
    else if (arg->kind == ARG_UINT)
        buffer_uint(out, arg->natural);
    else if (arg->kind == ARG_DOUBLE && isfinite(arg->real))
        buffer_double(out, arg->real);
    else if (arg->kind == ARG_TEXT)
        buffer_json_string(out, arg->text);
    else
        buffer_puts(out, "null");
}

/* Writes the arguments as a JSON object, and sets `values` to the text of those that have a key. */
static bool write_args(const PileSlice *slice, Buffer *object, uint64_t *present, Bytes values[KEY_COUNT + 1],
                       Error *err) {
    size_t places[KEY_COUNT + 1] = {0};
    for (const Arg *arg = slice->args; arg && arg < slice->args + slice->arg_count; arg++) {
        ArgKey key = arg_key_find(text_bytes(arg->key));
        buffer_putc(object, arg == slice->args ? '{' : ',');
        buffer_json_string(object, arg->key);
        buffer_putc(object, ':');
        places[key] = object->size;
        write_value(object, arg);
        values[key] = arg->kind == ARG_TEXT ? text_bytes(arg->text) : (Bytes){NULL, object->size - places[key]};
        *present |= 1ULL << key;
    }
    buffer_putc(object, '}');
    if (object->failed)
        return error_memory(err);
    for (int key = 0; key < KEY_COUNT; key++)
        values[key].data = values[key].data ? values[key].data : (const uint8_t *)object->data + places[key];
    return object->size < 1 << (COPY_PLACE_BITS - 1) ||
           error_set(err, ERROR_LIMIT, "past a limit: an event's arguments may have %d MiB",
                     1 << (COPY_PLACE_BITS - 21));
}

bool pile_add_slice(Pile *pile, const PileSlice *slice, Error *err) {
    PileEvents *events = &pile->threads.items[slice->thread].events;
    PileEvent event = {.start_ns = slice->start.ns, .odd_ps = slice->start.odd_ps, .dur_ps = slice->dur_ps};
    Bytes values[KEY_COUNT + 1] = {0}, category = text_bytes(slice->category ? slice->category : "");
    Buffer object = {0};
    uint64_t present = 0;
    bool ok = write_args(slice, &object, &present, values, err) &&
              pile_label(pile, text_bytes(slice->name), category,
                         arg_key_traits(present, category) & ~slice->plain_keys, values, &event.label, err);
    if (ok && slice->arg_count) {
        event.source = copies_add(&pile->copies, buffer_bytes(&object));
        event.flags = (decimal_integer(values[KEY_CORRELATION], &event.key) ? EVENT_HAS_KEY : 0) |
                      (decimal_integer(values[KEY_GROUP_ID], &event.other_key) ? EVENT_HAS_OTHER_KEY : 0);
    }
    buffer_free(&object);
    return ok && array_push(events, event, err) &&
           array_push(&pile->copied, ((PilePlace){slice->thread, events->count - 1}), err) &&
           (pile->copies.size < COPY_BYTES || pile_store_copies(pile, err));
}
