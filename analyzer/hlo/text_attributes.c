/* The attributes that an opcode has. XLA prints some even when they are empty, so the opcode decides. */
#include <stdlib.h>

#include "analyzer/base/text.h"
#include "analyzer/hlo/text_parts.h"

typedef const Xla__Instruction *Op;

static void print_flag(Buffer *out, const char *name, bool is_set) {
    if (is_set)
        buffer_printf(out, ", %s=true", name);
}

static void print_enum(Buffer *out, const char *before, const ProtobufCEnumDescriptor *descriptor, int value) {
    buffer_puts(out, before);
    hlo_print_enum(out, descriptor, value, 0, false);
}

static void print_word(Buffer *out, const char *before, const char *word) {
    buffer_puts(out, before);
    hlo_print_word(out, text_bytes(word));
}

static void print_dimensions(const HloPrinter *printer, Op op) {
    HLO_PRINT_LIST(printer->out, ", dimensions=", op, dimensions);
}

/* ---- Windows, convolutions and dots ---- */

typedef enum { SIZE, STRIDE, PAD, LHS_DILATE, RHS_DILATE, RHS_REVERSAL, WINDOW_PARTS } WindowPart;

static int64_t window_value(const Xla__WindowDimension *dimension, WindowPart part) {
    return (int64_t[]){dimension->size,          dimension->stride,          dimension->padding_low,
                       dimension->base_dilation, dimension->window_dilation, dimension->window_reversal}[part];
}

static bool is_usual(const Xla__WindowDimension *dimension, WindowPart part) {
    if (part == PAD)
        return !dimension->padding_low && !dimension->padding_high;
    return part != SIZE && window_value(dimension, part) == (part != RHS_REVERSAL);
}

static void print_window(const HloPrinter *printer, Op op) {
    static const char *const keys[] = {
        ", window={size=", " stride=", " pad=", " lhs_dilate=", " rhs_dilate=", " rhs_reversal="};
    size_t count = op->window ? op->window->n_dimensions : 0;
    for (WindowPart part = SIZE; part < WINDOW_PARTS; part++) {
        bool is_needed = false;
        for (size_t i = 0; i < count; i++)
            is_needed |= !is_usual(op->window->dimensions[i], part);
        for (size_t i = 0; is_needed && i < count; i++) {
            hlo_print_int(printer->out, i ? "x" : keys[part], window_value(op->window->dimensions[i], part));
            if (part == PAD)
                hlo_print_int(printer->out, "_", op->window->dimensions[i]->padding_high);
        }
    }
    buffer_puts(printer->out, count ? "}" : "");
}

/* Such as "b01f": for each dimension its letter, or its number among the spatial ones. */
static void print_labels(Buffer *out, const char *before, const char letters[2], int64_t first, int64_t second,
                         const int64_t *spatial, size_t count) {
    enum { MOST_LABELS = 64 };
    int64_t last = max_i64(first, second);
    for (size_t i = 0; i < count; i++)
        last = max_i64(last, spatial[i]);
    buffer_puts(out, before);
    for (int64_t dimension = 0; dimension <= min_i64(last, MOST_LABELS); dimension++) {
        size_t i = 0;
        while (i < count && spatial[i] != dimension)
            i++;
        if (i < count)
            buffer_uint(out, i);
        else
            buffer_append(out, dimension == second ? &letters[1] : dimension == first ? letters : "?", 1);
    }
}

static void print_precision(Buffer *out, const Xla__PrecisionConfig *config) {
    if (!config)
        return;
    bool is_needed = false;
    for (size_t i = 0; i < config->n_operand_precision; i++)
        is_needed |= config->operand_precision[i] != XLA__PRECISION_CONFIG__PRECISION__DEFAULT;
    if (config->algorithm) {
        buffer_puts(out, ", algorithm=");
        hlo_print_enum(out, &xla__precision_config__algorithm__descriptor, (int)config->algorithm, strlen("ALG_"),
                       true);
    }
    for (size_t i = 0; is_needed && i < config->n_operand_precision; i++) {
        buffer_puts(out, i ? "," : ", operand_precision={");
        hlo_print_enum(out, &xla__precision_config__precision__descriptor, (int)config->operand_precision[i], 0, true);
    }
    buffer_puts(out, is_needed ? "}" : "");
}

static void print_sparsity(Buffer *out, const char *before, const Xla__TensorSparsityConfig *side) {
    if (side) {
        buffer_puts(out, before);
        hlo_print_int(out, "{sparsity=", side->num_non_zero);
        hlo_print_int(out, "x", side->block_size);
        hlo_print_int(out, " dimension=", side->dimension);
        hlo_print_int(out, " stride=", side->stride);
        buffer_putc(out, '}');
    }
}

static void print_convolution(const HloPrinter *printer, Op op) {
    Buffer *out = printer->out;
    const Xla__ConvolutionDimensions *d = op->convolution_dimension_numbers;
    print_window(printer, op);
    if (d) {
        print_labels(out, ", dim_labels=", "bf", d->input_batch_dimension, d->input_feature_dimension,
                     d->input_spatial_dimensions, d->n_input_spatial_dimensions);
        print_labels(out, "_", "io", d->kernel_input_feature_dimension, d->kernel_output_feature_dimension,
                     d->kernel_spatial_dimensions, d->n_kernel_spatial_dimensions);
        print_labels(out, "->", "bf", d->output_batch_dimension, d->output_feature_dimension,
                     d->output_spatial_dimensions, d->n_output_spatial_dimensions);
    }
    if (op->feature_group_count > 1)
        hlo_print_int(out, ", feature_group_count=", op->feature_group_count);
    if (op->batch_group_count > 1)
        hlo_print_int(out, ", batch_group_count=", op->batch_group_count);
    if (op->conv_kind) {
        buffer_puts(out, ", convolution_kind=");
        hlo_print_enum(out, &xla__convolution_kind__descriptor, (int)op->conv_kind, strlen("CONVOLUTION_KIND_"), true);
    }
    print_precision(out, op->precision_config);
    const Xla__SparsityConfig *sparsity = op->sparsity_config;
    if (sparsity && (sparsity->lhs || sparsity->rhs)) {
        buffer_puts(out, ", sparsity_config={");
        print_sparsity(out, "lhs=", sparsity->lhs);
        print_sparsity(out, sparsity->lhs ? " rhs=" : "rhs=", sparsity->rhs);
        buffer_putc(out, '}');
    }
}

static void print_dot(const HloPrinter *printer, Op op) {
    Buffer *out = printer->out;
    const Xla__RaggedDotDimensions *ragged = op->ragged_dot_dimension_numbers;
    const Xla__DotDimensions *d = ragged ? ragged->dot_dimension_numbers : op->dot_dimension_numbers;
    if (d && d->n_lhs_batch_dimensions)
        HLO_PRINT_LIST(out, ", lhs_batch_dims=", d, lhs_batch_dimensions);
    if (d)
        HLO_PRINT_LIST(out, ", lhs_contracting_dims=", d, lhs_contracting_dimensions);
    if (d && d->n_rhs_batch_dimensions)
        HLO_PRINT_LIST(out, ", rhs_batch_dims=", d, rhs_batch_dimensions);
    if (d)
        HLO_PRINT_LIST(out, ", rhs_contracting_dims=", d, rhs_contracting_dimensions);
    if (ragged)
        HLO_PRINT_LIST(out, ", lhs_ragged_dims=", ragged, lhs_ragged_dimensions);
    if (ragged && ragged->n_rhs_group_dimensions)
        HLO_PRINT_LIST(out, ", rhs_group_dims=", ragged, rhs_group_dimensions);
    print_precision(out, op->precision_config);
}

/* ---- Calls ---- */

static void print_aliasing(const HloPrinter *printer, Op op) {
    Buffer *out = printer->out;
    for (size_t i = 0; i < op->n_output_operand_aliasing; i++) {
        const Xla__OutputOperandAliasing *alias = op->output_operand_aliasing[i];
        HLO_PRINT_LIST(out, i ? ", " : ", output_to_operand_aliasing={", alias, output_shape_index);
        hlo_print_int(out, ": (", alias->operand_index);
        HLO_PRINT_LIST(out, ", ", alias, operand_shape_index);
        buffer_putc(out, ')');
    }
    buffer_puts(out, op->n_output_operand_aliasing ? "}" : "");
}

static void print_fusion(const HloPrinter *printer, Op op) {
    print_word(printer->out, ", kind=", op->fusion_kind);
    print_aliasing(printer, op);
}

static void print_async_start(const HloPrinter *printer, Op op) {
    if (*op->async_execution_thread && !text_equal(op->async_execution_thread, "main")) {
        buffer_puts(printer->out, ", async_execution_thread=");
        hlo_print_quoted(printer->out, text_bytes(op->async_execution_thread));
    }
    print_aliasing(printer, op);
}

static void print_custom_call(const HloPrinter *printer, Op op) {
    Buffer *out = printer->out;
    print_convolution(printer, op);
    if (op->padding_type)
        print_enum(out, ", padding_type=", &xla__padding_type__descriptor, (int)op->padding_type);
    buffer_puts(out, ", custom_call_target=");
    hlo_print_quoted(out, text_bytes(op->custom_call_target));
    if (op->constrain_layout) {
        buffer_puts(out, ", operand_layout_constraints={");
        for (size_t i = 0; i < op->n_operand_shapes_with_layout; i++) {
            buffer_puts(out, i ? ", " : "");
            hlo_print_shape(out, op->operand_shapes_with_layout[i], true);
        }
        buffer_putc(out, '}');
    }
    print_flag(out, "custom_call_has_side_effect", op->custom_call_has_side_effect);
    if (op->literal) {
        buffer_puts(out, ", literal=");
        hlo_print_literal(out, op->literal, true);
    }
    print_aliasing(printer, op);
    if (op->custom_call_schedule)
        print_enum(out, ", schedule=", &xla__custom_call_schedule__descriptor, (int)op->custom_call_schedule);
    if (op->custom_call_api_version != XLA__CUSTOM_CALL_API_VERSION__API_VERSION_ORIGINAL)
        print_enum(out, ", api_version=", &xla__custom_call_api_version__descriptor, (int)op->custom_call_api_version);
}

/* ---- Communication ---- */

static void print_channel(const HloPrinter *printer, Op op) {
    if (op->channel_id > 0 || op->all_reduce_id > 0)
        hlo_print_int(printer->out, ", channel_id=", op->channel_id > 0 ? op->channel_id : op->all_reduce_id);
    print_flag(printer->out, "is_host_transfer", op->is_host_transfer);
}

static void print_collective(const HloPrinter *printer, Op op) {
    bool is_gather = text_starts(op->opcode, "all-gather");
    print_channel(printer, op);
    hlo_print_replica_groups(printer->out, op);
    print_flag(printer->out, "constrain_layout", op->constrain_layout);
    print_flag(printer->out, "use_global_device_ids", op->use_global_device_ids && !is_gather);
    if (op->n_dimensions)
        print_dimensions(printer, op);
    print_flag(printer->out, "use_global_device_ids", op->use_global_device_ids && is_gather);
}

static void print_permute(const HloPrinter *printer, Op op) {
    print_channel(printer, op);
    buffer_puts(printer->out, ", source_target_pairs={");
    for (size_t i = 0; i < op->n_source_target_pairs; i++) {
        const Xla__SourceTarget *pair = op->source_target_pairs[i];
        hlo_print_list(printer->out, i ? "," : "", (int64_t[]){pair->source, pair->target}, 2);
    }
    buffer_putc(printer->out, '}');
}

static void print_feed(const HloPrinter *printer, Op op) {
    if (op->outfeed_shape) {
        buffer_puts(printer->out, ", outfeed_shape=");
        hlo_print_shape(printer->out, op->outfeed_shape, true);
    }
    Bytes config = hlo_bytes(op->infeed_config.len ? op->infeed_config : op->outfeed_config);
    if (config.size && printer->style != HLO_STYLE_EXPRESSION) {
        buffer_printf(printer->out, ", %s_config=", op->opcode);
        hlo_print_quoted(printer->out, config);
    }
}

static void print_copy_start(const HloPrinter *printer, Op op) {
    if (op->optional_cross_program_prefetch_index_case)
        hlo_print_int(printer->out, ", cross_program_prefetch_index=", op->cross_program_prefetch_index);
    else if (op->is_cross_program_prefetch)
        buffer_puts(printer->out, ", cross_program_prefetch_index=0");
}

static void print_domain(const HloPrinter *printer, Op op) {
    if (op->domain_entry_sharding && op->domain_exit_sharding) {
        buffer_puts(printer->out, ", domain={kind=\"sharding\", entry=");
        hlo_print_sharding(printer->out, op->domain_entry_sharding, false);
        buffer_puts(printer->out, ", exit=");
        hlo_print_sharding(printer->out, op->domain_exit_sharding, false);
        buffer_putc(printer->out, '}');
    }
}

/* ---- Moving elements ---- */

static void print_slice(const HloPrinter *printer, Op op) {
    bool has_strides = false;
    for (size_t i = 0; i < op->n_slice_dimensions; i++)
        has_strides |= op->slice_dimensions[i]->stride != 1;
    buffer_puts(printer->out, ", slice={");
    for (size_t i = 0; i < op->n_slice_dimensions; i++) {
        hlo_print_int(printer->out, i ? ", [" : "[", op->slice_dimensions[i]->start);
        hlo_print_int(printer->out, ":", op->slice_dimensions[i]->limit);
        if (has_strides)
            hlo_print_int(printer->out, ":", op->slice_dimensions[i]->stride);
        buffer_putc(printer->out, ']');
    }
    buffer_putc(printer->out, '}');
}

static void print_dynamic_slice(const HloPrinter *printer, Op op) {
    HLO_PRINT_LIST(printer->out, ", dynamic_slice_sizes=", op, dynamic_slice_sizes);
}

static void print_pad(const HloPrinter *printer, Op op) {
    size_t count = op->padding_config ? op->padding_config->n_dimensions : 0;
    bool has_interior = false;
    for (size_t i = 0; i < count; i++)
        has_interior |= op->padding_config->dimensions[i]->interior_padding != 0;
    buffer_puts(printer->out, ", padding=");
    for (size_t i = 0; i < count; i++) {
        const Xla__PaddingDimension *dimension = op->padding_config->dimensions[i];
        hlo_print_int(printer->out, i ? "x" : "", dimension->edge_padding_low);
        hlo_print_int(printer->out, "_", dimension->edge_padding_high);
        if (has_interior)
            hlo_print_int(printer->out, "_", dimension->interior_padding);
    }
}

static void print_gather(const HloPrinter *printer, Op op) {
    Buffer *out = printer->out;
    const Xla__GatherDimensions *d = op->gather_dimension_numbers;
    if (d) {
        HLO_PRINT_LIST(out, ", offset_dims=", d, offset_dims);
        HLO_PRINT_LIST(out, ", collapsed_slice_dims=", d, collapsed_slice_dims);
        HLO_PRINT_LIST(out, ", start_index_map=", d, start_index_map);
        if (d->n_operand_batching_dims)
            HLO_PRINT_LIST(out, ", operand_batching_dims=", d, operand_batching_dims);
        if (d->n_start_indices_batching_dims)
            HLO_PRINT_LIST(out, ", start_indices_batching_dims=", d, start_indices_batching_dims);
        hlo_print_int(out, ", index_vector_dim=", d->index_vector_dim);
    }
    HLO_PRINT_LIST(out, ", slice_sizes=", op, gather_slice_sizes);
    print_flag(out, "indices_are_sorted", op->indices_are_sorted);
}

static void print_scatter(const HloPrinter *printer, Op op) {
    Buffer *out = printer->out;
    const Xla__ScatterDimensions *d = op->scatter_dimension_numbers;
    if (d) {
        HLO_PRINT_LIST(out, ", update_window_dims=", d, update_window_dims);
        HLO_PRINT_LIST(out, ", inserted_window_dims=", d, inserted_window_dims);
        HLO_PRINT_LIST(out, ", scatter_dims_to_operand_dims=", d, scatter_dims_to_operand_dims);
        if (d->n_input_batching_dims)
            HLO_PRINT_LIST(out, ", input_batching_dims=", d, input_batching_dims);
        if (d->n_scatter_indices_batching_dims)
            HLO_PRINT_LIST(out, ", scatter_indices_batching_dims=", d, scatter_indices_batching_dims);
        hlo_print_int(out, ", index_vector_dim=", d->index_vector_dim);
    }
    print_flag(out, "indices_are_sorted", op->indices_are_sorted);
    print_flag(out, "unique_indices", op->unique_indices);
}

static void print_reshape(const HloPrinter *printer, Op op) {
    if (op->n_dimensions && op->dimensions[0] != -1)
        hlo_print_int(printer->out, ", inferred_dimension=", op->dimensions[0]);
}

static void print_sort(const HloPrinter *printer, Op op) {
    print_dimensions(printer, op);
    print_flag(printer->out, "is_stable", op->is_stable);
}

static void print_top_k(const HloPrinter *printer, Op op) {
    hlo_print_int(printer->out, ", k=", op->k);
    buffer_puts(printer->out, op->largest ? ", largest=true" : ", largest=false");
}

static void print_tuple_index(const HloPrinter *printer, Op op) {
    hlo_print_int(printer->out, ", index=", op->tuple_index);
}

static void print_parameter(const HloPrinter *printer, Op op) {
    const Xla__ParameterReplication *replication = op->parameter_replication;
    size_t count = replication ? replication->n_replicated_at_leaf_buffers : 0;
    for (size_t i = 0; i < count; i++) {
        buffer_puts(printer->out, i ? "," : ", parameter_replication={");
        buffer_puts(printer->out, replication->replicated_at_leaf_buffers[i] ? "true" : "false");
    }
    buffer_puts(printer->out, count ? "}" : "");
}

/* ---- Arithmetic ---- */

static void print_iota(const HloPrinter *printer, Op op) {
    hlo_print_int(printer->out, ", iota_dimension=", op->n_dimensions ? op->dimensions[0] : 0);
}

/* Only a total order of floats is not the default for its operands. */
static void print_compare(const HloPrinter *printer, Op op) {
    print_word(printer->out, ", direction=", op->comparison_direction);
    if (text_equal(op->comparison_type, "TOTALORDER"))
        print_word(printer->out, ", type=", op->comparison_type);
}

static void print_scan(const HloPrinter *printer, Op op) {
    print_dimensions(printer, op);
    hlo_print_int(printer->out, ", num_carries=", op->num_carries);
    print_flag(printer->out, "is_reverse", op->is_reverse);
    if (op->is_associative)
        buffer_printf(printer->out, ", is_associative=%s",
                      op->is_associative == XLA__TRI_STATE__TRI_STATE_TRUE ? "true" : "false");
}

static void print_fft(const HloPrinter *printer, Op op) {
    print_enum(printer->out, ", fft_type=", &xla__fft_type__descriptor, (int)op->fft_type);
    HLO_PRINT_LIST(printer->out, ", fft_length=", op, fft_length);
}

static void print_cholesky(const HloPrinter *printer, Op op) {
    print_flag(printer->out, "lower", op->cholesky_options && op->cholesky_options->lower);
}

static void print_triangular_solve(const HloPrinter *printer, Op op) {
    const Xla__TriangularSolveOptions *options = op->triangular_solve_options;
    if (!options)
        return;
    print_flag(printer->out, "left_side", options->left_side);
    print_flag(printer->out, "lower", options->lower);
    print_flag(printer->out, "unit_diagonal", options->unit_diagonal);
    if (options->transpose_a)
        print_enum(printer->out, ", transpose_a=", &xla__triangular_solve_options__transpose__descriptor,
                   (int)options->transpose_a);
}

static void print_batch_norm(const HloPrinter *printer, Op op) {
    buffer_printf(printer->out, ", epsilon=%g", op->epsilon);
    hlo_print_int(printer->out, ", feature_index=", op->feature_index);
}

static void print_reduce_precision(const HloPrinter *printer, Op op) {
    buffer_printf(printer->out, ", exponent_bits=%d, mantissa_bits=%d", op->exponent_bits, op->mantissa_bits);
}

static void print_rng(const HloPrinter *printer, Op op) {
    buffer_puts(printer->out, ", distribution=");
    hlo_print_enum(printer->out, &xla__random_distribution__descriptor, (int)op->distribution, 0, true);
}

static void print_rng_algorithm(const HloPrinter *printer, Op op) {
    buffer_puts(printer->out, ", algorithm=");
    hlo_print_enum(printer->out, &xla__random_algorithm__descriptor, (int)op->rng_algorithm, 0, true);
}

static void print_delta(const HloPrinter *printer, Op op) { hlo_print_int(printer->out, ", delta=", op->delta); }

/* For the functions of one number, and for an opcode that we do not know: what is set of the commoner attributes. */
static void print_others(const HloPrinter *printer, Op op) {
    const Xla__ResultAccuracy *accuracy = op->result_accuracy;
    print_channel(printer, op);
    if (op->n_dimensions)
        print_dimensions(printer, op);
    print_window(printer, op);
    if (accuracy && accuracy->specs_case == XLA__RESULT_ACCURACY__SPECS_TOLERANCE) {
        const Xla__Tolerance *tolerance = accuracy->tolerance;
        buffer_printf(printer->out, ", result_accuracy={tolerance={atol=%g,rtol=%g,ulps=%lld}}", tolerance->atol,
                      tolerance->rtol, (long long)tolerance->ulps);
    } else if (accuracy && accuracy->specs_case && accuracy->mode) {
        buffer_puts(printer->out, ", result_accuracy={mode=");
        hlo_print_enum(printer->out, &xla__result_accuracy__mode__descriptor, (int)accuracy->mode, 0, true);
        buffer_putc(printer->out, '}');
    }
}

typedef struct {
    const char *opcode;
    void (*print)(const HloPrinter *printer, Op op);
} Attributes;

/* Sorted. */
static const Attributes by_opcode[] = {
    {"all-gather", print_collective},
    {"all-gather-start", print_collective},
    {"all-reduce", print_collective},
    {"all-reduce-start", print_collective},
    {"all-to-all", print_collective},
    {"async-start", print_async_start},
    {"batch-norm-grad", print_batch_norm},
    {"batch-norm-inference", print_batch_norm},
    {"batch-norm-training", print_batch_norm},
    {"broadcast", print_dimensions},
    {"call", print_aliasing},
    {"cholesky", print_cholesky},
    {"collective-broadcast", print_collective},
    {"collective-permute", print_permute},
    {"collective-permute-start", print_permute},
    {"compare", print_compare},
    {"convolution", print_convolution},
    {"copy-start", print_copy_start},
    {"custom-call", print_custom_call},
    {"domain", print_domain},
    {"dot", print_dot},
    {"dynamic-slice", print_dynamic_slice},
    {"fft", print_fft},
    {"fusion", print_fusion},
    {"gather", print_gather},
    {"get-tuple-element", print_tuple_index},
    {"infeed", print_feed},
    {"iota", print_iota},
    {"map", print_dimensions},
    {"outfeed", print_feed},
    {"pad", print_pad},
    {"parameter", print_parameter},
    {"ragged-all-to-all", print_collective},
    {"ragged-dot", print_dot},
    {"reduce", print_dimensions},
    {"reduce-precision", print_reduce_precision},
    {"reduce-scatter", print_collective},
    {"reshape", print_reshape},
    {"reverse", print_dimensions},
    {"rng", print_rng},
    {"rng-bit-generator", print_rng_algorithm},
    {"rng-get-and-update-state", print_delta},
    {"scaled-dot", print_dot},
    {"scan", print_scan},
    {"scatter", print_scatter},
    {"slice", print_slice},
    {"sort", print_sort},
    {"topk", print_top_k},
    {"transpose", print_dimensions},
    {"triangular-solve", print_triangular_solve},
};

static int compare_opcode(const void *opcode, const void *row) {
    return strcmp(opcode, ((const Attributes *)row)->opcode);
}

void hlo_print_attributes(const HloPrinter *printer, const Xla__Instruction *instruction) {
    const Attributes *row =
        bsearch(instruction->opcode, by_opcode, COUNT_OF(by_opcode), sizeof *by_opcode, compare_opcode);
    (row ? row->print : print_others)(printer, instruction);
}
