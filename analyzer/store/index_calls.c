#include "analyzer/store/index_calls.h"

bool index_write_calls(IndexDb *db, const Trace *trace, Error *err) {
    Inserter rows = {.db = db, .table = "type_calls"};
    bool ok = true;
    for (size_t i = 0; i < trace->types.count; i++) {
        const EventType *type = &trace->types.items[i];
        bool on_device = process_side(&trace->processes.items[type->process]) == SIDE_DEVICE;
        for (const Call *call = type->call; ok && call; call = on_device ? call->caller : NULL)
            ok = inserter_add(&rows, err, DB_INT(i), DB_TEXT(call->name), DB_TEXT(event_kind_name(call->kind)),
                              DB_TEXT(call->input_shapes), DB_TEXT(call->input_types), DB_INT(on_device),
                              DB_INT(!(type->flags & TYPE_SAME_CALL)), DB_INT(call == type->call));
    }
    return inserter_finish(&rows, ok, err);
}
