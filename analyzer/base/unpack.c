#include "analyzer/base/unpack.h"

typedef struct {
    Arena *arena;
    bool exhausted;
} Memory;

static void *allocate(void *context, size_t size) {
    Memory *memory = context;
    void *result = arena_alloc(memory->arena, 1, size);
    memory->exhausted |= !result;
    return result;
}

static void release(void *context, void *pointer) {
    (void)context;
    (void)pointer;
}

void *unpack_message(Arena *arena, const ProtobufCMessageDescriptor *descriptor, Bytes bytes, uint64_t offset,
                     Error *err) {
    Memory memory = {.arena = arena};
    ProtobufCAllocator allocator = {allocate, release, &memory};
    void *message = protobuf_c_message_unpack(descriptor, &allocator, bytes.size, bytes.data);
    if (!message && memory.exhausted)
        error_memory(err);
    else if (!message)
        error_at(err, ERROR_MALFORMED, offset, "a message (%s) does not parse", descriptor->short_name);
    return message;
}
