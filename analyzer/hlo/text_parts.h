/* text_parts.h: what the files behind text.h share. */
#pragma once

#include "analyzer/hlo/text.h"

typedef struct {
    Buffer *out;
    const HloModule *module;
    HloStyle style;
    size_t
        most_size; /* Of `out`. Names and shapes are repeated at each use, so a small file could ask for any amount. */
} HloPrinter;

HloPrinter hlo_printer(Buffer *out, const HloModule *module, HloStyle style);
static inline bool hlo_has_room(const HloPrinter *printer) {
    return printer->out->size <= printer->most_size && !printer->out->failed;
}
/* Fails where there was no room. */
bool hlo_printer_check(const HloPrinter *printer, Error *err);

void hlo_print_name(const HloPrinter *printer, const char *name);
bool hlo_print_line(const HloPrinter *printer, const HloInstruction *instruction, Error *err);
/* The one instruction that an async-start runs, if XLA writes the two as one, such as "slice-start". Else NULL. */
const HloInstruction *hlo_async_wrapped(const HloInstruction *instruction);

/* ---- text_values.c ---- */

/* With C's escapes, and octal for what is not printable ASCII. */
void hlo_print_quoted(Buffer *out, Bytes bytes);
/* As it is, but for bytes that are not UTF-8. */
void hlo_print_raw(Buffer *out, Bytes bytes);
/* The same with control codes in octal, so that a name cannot start a line or work a terminal. */
void hlo_print_word(Buffer *out, Bytes bytes);
/* Raw if it is a JSON object, else quoted. */
void hlo_print_config(Buffer *out, Bytes bytes);
/* The name of an enum's value from its `skipped`th letter on, or its number if it has none. */
void hlo_print_enum(Buffer *out, const ProtobufCEnumDescriptor *descriptor, int value, size_t skipped, bool lower);
/* `before`, then "{1,2,3}". */
void hlo_print_list(Buffer *out, const char *before, const int64_t *numbers, size_t count);
#define HLO_PRINT_LIST(out, before, message, field) hlo_print_list(out, before, (message)->field, (message)->n_##field)
void hlo_print_int(Buffer *out, const char *before, int64_t number);
static inline Bytes hlo_bytes(ProtobufCBinaryData data) { return (Bytes){data.data, data.len}; }

/* ---- text_attributes.c: each attribute starts with ", ". ---- */

void hlo_print_attributes(const HloPrinter *printer, const Xla__Instruction *instruction);

/* ---- text_annotations.c: what any instruction may carry ---- */

/* What goes between the braces. */
void hlo_print_metadata(Buffer *out, const Xla__OpMetadata *metadata);
/* These start with ", ", and print nothing for NULL or an empty one. */
bool hlo_print_frontend_attributes(Buffer *out, const Xla__FrontendAttributes *attributes, Error *err);
void hlo_print_statistics(Buffer *out, const Xla__StatisticsViz *statistics);
void hlo_print_origin(Buffer *out, const Xla__OriginalValue *value);

/* ---- text_sharding.c ---- */

void hlo_print_sharding(Buffer *out, const Xla__Sharding *sharding, bool with_metadata);
void hlo_print_replica_groups(Buffer *out, const Xla__Instruction *instruction);

/* ---- text_literal.c: an array whose elements do not match its shape is "{...}". ---- */

void hlo_print_literal(Buffer *out, const Xla__Literal *literal, bool with_shape);
