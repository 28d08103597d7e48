/* ProfileContext's dumps, `profile_N`: a ProfileProto. */
#include "analyzer/ingest/read.h"
#include "analyzer/ingest/tf_wire.h"

/* A map of named messages starts a Trace proto too, but a device there has no inputs, types or op. The same bytes of an
 * XSpace are a plane's id and name. */
static bool recognizes(const File *file, Bytes head) {
    (void)file;
    WireField field;
    if (!wire_peek(&head, &field) || field.tag != BYTES_FIELD(1))
        return false;
    Bytes entry = wire_bytes(&field);
    if (!wire_peek(&entry, &field) || (field.tag == NUMBER_FIELD(1) && !wire_peek(&entry, &field)) ||
        field.tag != BYTES_FIELD(2) || entry.size)
        return false;
    Bytes node = wire_bytes(&field);
    if (!wire_peek(&node, &field) || field.tag != BYTES_FIELD(1) || !field.value)
        return false;
    while (wire_peek(&node, &field))
        if (field.tag == BYTES_FIELD(2) || field.tag == BYTES_FIELD(5) || field.tag == BYTES_FIELD(9))
            return true;
    return false;
}

const Reader reader_tfprof = {"tfprof", recognizes, NULL};
