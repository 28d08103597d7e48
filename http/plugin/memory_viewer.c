/* The tool memory_viewer: finds the program and when its values live, for the JSON or for the page of the heap. */
#include "http/plugin/memory_viewer.h"

#include <stdlib.h>

#include "http/plugin/tools.h"

static bool find_spans(MemoryViewer *viewer, Error *err) {
    const HloHeap *heap = &viewer->memory.usage.heap;
    const HloValue *values = viewer->memory.assignment.values.items;
    viewer->spans = calloc(viewer->memory.assignment.values.count + 1, sizeof *viewer->spans);
    if (!viewer->spans)
        return error_memory(err);
    for (size_t i = 0; i < heap->buffers.count; i++) {
        const HloBuffer *buffer = &heap->buffers.items[i];
        uint32_t last = (uint32_t)min_size(buffer->end, heap->levels.count - 1);
        uint32_t xprof_last = buffer->value == buffer->owner ? last : (uint32_t)min_size(buffer->value_end, last);
        viewer->spans[buffer->value - values] = (ValueSpan){buffer->start, last, xprof_last, true};
    }
    return true;
}

static const Program *find_program(const Request *request, const Programs *programs, Error *err) {
    const char *name = request_text(request, "module_name"), *id = request_text(request, "program_id");
    if (*name || *id)
        return programs_find(programs, *name ? name : id, err);
    if (programs_exist(programs, err))
        error_fill(err, ERROR_USAGE, -1,
                   "memory_viewer needs module_name, which the route module_list gives, or program_id");
    return NULL;
}

bool memory_viewer_answer(const Request *request, const Selection *selection, Reply *reply, Error *err) {
    Programs programs = {0};
    MemoryViewer viewer = {0};
    int64_t space = 0;
    bool is_page = *request_text(request, "view_memory_allocation_timeline");
    bool ok = request_integer(request, "memory_space", 0, INT32_MAX, &space, err) &&
              programs_list(&programs, selection->run, err);
    const Program *program = ok ? find_program(request, &programs, err) : NULL;
    ok = program && program_memory_load(&viewer.memory, program, space, err) && find_spans(&viewer, err) &&
         (is_page ? memory_viewer_write_page : memory_viewer_write_json)(&viewer, reply, err);
    free(viewer.spans);
    program_memory_free(&viewer.memory);
    programs_free(&programs);
    return ok;
}
