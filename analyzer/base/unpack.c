#include "analyzer/base/unpack.h"

typedef struct {
    Arena *arena;
    size_t room;
    bool exhausted, is_past_room;
} Memory;

static void *allocate(void *context, size_t size) {
    Memory *memory = context;
    memory->is_past_room |= size > memory->room;
    if (memory->is_past_room)
        return NULL;
    memory->room -= size;
    void *result = arena_alloc(memory->arena, 1, size);
    memory->exhausted |= !result;
    return result;
}

static void release(void *context, void *pointer) {
    (void)context;
    (void)pointer;
}

static void *unpack(Memory memory, const ProtobufCMessageDescriptor *descriptor, Bytes bytes, uint64_t offset,
                    Error *err) {
    ProtobufCAllocator allocator = {allocate, release, &memory};
    void *message = protobuf_c_message_unpack(descriptor, &allocator, bytes.size, bytes.data);
    if (!message && memory.is_past_room)
        error_set(err, ERROR_LIMIT, "a message (%s) has too many fields", descriptor->short_name);
    else if (!message && memory.exhausted)
        error_memory(err);
    else if (!message)
        error_at(err, ERROR_MALFORMED, offset, "a message (%s) does not parse", descriptor->short_name);
    return message;
}

void *unpack_message(Arena *arena, const ProtobufCMessageDescriptor *descriptor, Bytes bytes, uint64_t offset,
                     Error *err) {
    return unpack((Memory){arena, .room = SIZE_MAX}, descriptor, bytes, offset, err);
}

void *unpack_message_within(Arena *arena, const ProtobufCMessageDescriptor *descriptor, Bytes bytes, size_t most_bytes,
                            Error *err) {
    return unpack((Memory){arena, .room = most_bytes}, descriptor, bytes, 0, err);
}
