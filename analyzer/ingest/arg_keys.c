#include "analyzer/ingest/arg_keys.h"

#include "analyzer/base/text.h"

ArgKey arg_key_find(Bytes name) {
    RETURN_IF_TEXT(name, "External id", KEY_EXTERNAL_ID);
    RETURN_IF_TEXT(name, "external id", KEY_EXTERNAL_ID);
    RETURN_IF_TEXT(name, "correlation", KEY_CORRELATION);
    RETURN_IF_TEXT(name, "correlation_id", KEY_CORRELATION);
    RETURN_IF_TEXT(name, "Input Dims", KEY_INPUT_DIMS);
    RETURN_IF_TEXT(name, "Input dims", KEY_INPUT_DIMS);
    RETURN_IF_TEXT(name, "Input type", KEY_INPUT_TYPES);
    RETURN_IF_TEXT(name, "grid", KEY_GRID);
    RETURN_IF_TEXT(name, "block", KEY_BLOCK);
    RETURN_IF_TEXT(name, "registers per thread", KEY_REGISTERS);
    RETURN_IF_TEXT(name, "shared memory", KEY_SHARED_MEMORY);
    RETURN_IF_TEXT(name, "est. achieved occupancy %", KEY_OCCUPANCY);
    RETURN_IF_TEXT(name, "Device Type", KEY_DEVICE_TYPE);
    RETURN_IF_TEXT(name, "Device Id", KEY_DEVICE_ID);
    RETURN_IF_TEXT(name, "device", KEY_DEVICE);
    RETURN_IF_TEXT(name, "stream", KEY_STREAM);
    RETURN_IF_TEXT(name, "Bytes", KEY_BYTES);
    RETURN_IF_TEXT(name, "Total Allocated", KEY_TOTAL_ALLOCATED);
    RETURN_IF_TEXT(name, "name", KEY_NAME);
    RETURN_IF_TEXT(name, "labels", KEY_LABELS);
    RETURN_IF_TEXT(name, "sort_index", KEY_SORT_INDEX);
    RETURN_IF_TEXT(name, "op", KEY_OP);
    RETURN_IF_TEXT(name, "annotation", KEY_ANNOTATION);
    RETURN_IF_TEXT(name, "source", KEY_SOURCE);
    RETURN_IF_TEXT(name, "tf_op", KEY_TF_OP);
    RETURN_IF_TEXT(name, "level 0", KEY_LEVEL_0);
    RETURN_IF_TEXT(name, "long_name", KEY_LONG_NAME);
    RETURN_IF_TEXT(name, "kernel_details", KEY_KERNEL_DETAILS);
    RETURN_IF_TEXT(name, "hlo_op", KEY_HLO_OP);
    RETURN_IF_TEXT(name, "hlo_module", KEY_HLO_MODULE);
    RETURN_IF_TEXT(name, "hlo_category", KEY_HLO_CATEGORY);
    RETURN_IF_TEXT(name, "program_id", KEY_PROGRAM_ID);
    RETURN_IF_TEXT(name, "step_name", KEY_STEP_NAME);
    RETURN_IF_TEXT(name, "step_num", KEY_STEP_NUM);
    RETURN_IF_TEXT(name, "is_eager", KEY_IS_EAGER);
    RETURN_IF_TEXT(name, "group_id", KEY_GROUP_ID);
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
