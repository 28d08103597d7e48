#include "analyzer/ingest/arg_keys.h"

#include "analyzer/base/text.h"

/* The compiler makes a switch on the size of these. */
#define MATCH(text, key)                                                          \
    if (name.size == sizeof(text) - 1 && memcmp(name.data, text, name.size) == 0) \
    return key

ArgKey arg_key_find(Bytes name) {
    MATCH("External id", KEY_EXTERNAL_ID);
    MATCH("external id", KEY_EXTERNAL_ID);
    MATCH("correlation", KEY_CORRELATION);
    MATCH("correlation_id", KEY_CORRELATION);
    MATCH("Input Dims", KEY_INPUT_DIMS);
    MATCH("Input dims", KEY_INPUT_DIMS);
    MATCH("Input type", KEY_INPUT_TYPES);
    MATCH("grid", KEY_GRID);
    MATCH("block", KEY_BLOCK);
    MATCH("registers per thread", KEY_REGISTERS);
    MATCH("shared memory", KEY_SHARED_MEMORY);
    MATCH("est. achieved occupancy %", KEY_OCCUPANCY);
    MATCH("Device Type", KEY_DEVICE_TYPE);
    MATCH("Device Id", KEY_DEVICE_ID);
    MATCH("device", KEY_DEVICE);
    MATCH("stream", KEY_STREAM);
    MATCH("Bytes", KEY_BYTES);
    MATCH("Total Allocated", KEY_TOTAL_ALLOCATED);
    MATCH("name", KEY_NAME);
    MATCH("labels", KEY_LABELS);
    MATCH("sort_index", KEY_SORT_INDEX);
    MATCH("op", KEY_OP);
    MATCH("annotation", KEY_ANNOTATION);
    MATCH("source", KEY_SOURCE);
    MATCH("tf_op", KEY_TF_OP);
    MATCH("level 0", KEY_LEVEL_0);
    MATCH("long_name", KEY_LONG_NAME);
    MATCH("kernel_details", KEY_KERNEL_DETAILS);
    MATCH("hlo_op", KEY_HLO_OP);
    MATCH("hlo_module", KEY_HLO_MODULE);
    MATCH("hlo_category", KEY_HLO_CATEGORY);
    MATCH("program_id", KEY_PROGRAM_ID);
    MATCH("step_name", KEY_STEP_NAME);
    MATCH("step_num", KEY_STEP_NUM);
    MATCH("is_eager", KEY_IS_EAGER);
    MATCH("group_id", KEY_GROUP_ID);
    return KEY_OTHER;
}

uint64_t arg_key_traits(uint64_t keys, Bytes category) {
    const uint64_t node = 1ULL << KEY_NAME | 1ULL << KEY_OP,
                   common = node | 1ULL << KEY_ANNOTATION | 1ULL << KEY_SOURCE;
    uint64_t traits = ((1ULL << KEY_TRAITS) - 1) & ~common;
    if (LIKELY(!(keys & common)))
        return keys & traits;
    traits |= text_is(category, "Op") ? node : 0;                       /* TensorFlow 1's nodes. */
    traits |= keys >> KEY_HLO_OP & 1 ? 1ULL << KEY_NAME : 0;            /* JAX's kernels. */
    traits |= keys >> KEY_CORRELATION & 1 ? 1ULL << KEY_ANNOTATION : 0; /* TensorFlow 2's. */
    traits |= keys >> KEY_HLO_CATEGORY & 1 ? 1ULL << KEY_SOURCE : 0;    /* A TPU's ops. */
    return keys & traits;
}
