#include "analyzer/ingest/tf_flops.h"

#include "analyzer/base/text.h"
#include "analyzer/model/node_graph.h"

int64_t shape_elements(TensorShape shape) {
    int64_t count = shape.sizes ? 1 : -1;
    for (size_t i = 0; count >= 0 && i < shape.rank; i++)
        count = shape.sizes[i] < 0 ? -1 : count_multiply(count, shape.sizes[i]);
    return count;
}

/* count_multiply takes the -1 of an incomplete shape for 0, so a product that has one is 0. */

static int64_t of_input(const OpShapes *op) { return shape_elements(op->first); }
static int64_t of_output(const OpShapes *op) { return shape_elements(op->output); }
static int64_t of_sum(const OpShapes *op) { return count_multiply(of_input(op), op->input_count - 1); }
static int64_t of_l2_loss(const OpShapes *op) { return count_multiply(of_input(op), 3) - 1; }
static int64_t of_mean(const OpShapes *op) { return of_output(op) < 0 ? 0 : of_input(op); }
static int64_t of_reduction(const OpShapes *op) {
    return of_output(op) < 0 ? 0 : max_i64(of_input(op), 0) - of_output(op);
}
static int64_t of_pool(const OpShapes *op) { return count_multiply(of_output(op), op->attributes.window); }

static int64_t of_mean_pool_gradient(const OpShapes *op) {
    return count_multiply(shape_elements(op->second), op->attributes.window);
}

static int64_t of_max_pool_gradient(const OpShapes *op) {
    return count_multiply(shape_elements(op->second), count_add(op->attributes.window, 1));
}

static int64_t of_product(const OpShapes *op) {
    if (of_input(op) < 0 || op->first.rank < 2)
        return 0;
    return count_multiply(of_output(op), op->first.sizes[op->first.rank - (op->attributes.transposes_first ? 2 : 1)]);
}

/* Each output takes the first `rank` dimensions of the filter. */
static int64_t filtered(const OpShapes *op, size_t rank) {
    if (of_input(op) < 0 || shape_elements(op->second) < 0 || op->second.rank < rank)
        return 0;
    return count_multiply(of_output(op), shape_elements((TensorShape){op->second.sizes, rank}));
}
static int64_t of_depthwise(const OpShapes *op) { return filtered(op, 2); }
static int64_t of_conv_2d(const OpShapes *op) { return filtered(op, 3); }
static int64_t of_conv_3d(const OpShapes *op) { return filtered(op, 4); }

static int64_t backpropagated(TensorShape image, TensorShape filter, OpAttributes attributes) {
    if (shape_elements(image) <= 0 || image.rank < 2 || attributes.stride <= 0)
        return 0;
    int64_t pixels = shape_elements(image) / image.sizes[attributes.has_channels_first ? 1 : image.rank - 1];
    return count_multiply(2, count_multiply(pixels, shape_elements(filter))) / attributes.stride;
}
static int64_t of_image_gradient(const OpShapes *op) { return backpropagated(op->output, op->second, op->attributes); }
static int64_t of_filter_gradient(const OpShapes *op) { return backpropagated(op->first, op->output, op->attributes); }

#define TYPES(...) \
    (const char *const[]) { __VA_ARGS__, NULL }

static const struct {
    int64_t factor;
    int64_t (*count)(const OpShapes *op);
    const char *const *types;
} formulas[] = {
    {1, of_input, TYPES("Reciprocal", "Square", "Log", "Neg", "AssignSub", "AssignAdd", "BiasAdd")},
    {2, of_input, TYPES("Rsqrt")},
    {5, of_input, TYPES("Softmax")},
    {1, of_output,
     TYPES("Add", "AddV2", "Sub", "Mul", "RealDiv", "Maximum", "Minimum", "Pow", "GreaterEqual", "Greater", "LessEqual",
           "Less", "Equal", "NotEqual")},
    {2, of_output, TYPES("SquaredDifference")},
    {4, of_output, TYPES("RsqrtGrad")},
    {1, of_sum, TYPES("AddN")},
    {1, of_l2_loss, TYPES("L2Loss")},
    {1, of_mean, TYPES("Mean")},
    {1, of_reduction, TYPES("Sum", "ArgMax", "ArgMin", "BiasAddGrad")},
    {1, of_pool, TYPES("AvgPool", "MaxPool")},
    {2, of_mean_pool_gradient, TYPES("AvgPoolGrad")},
    {1, of_max_pool_gradient, TYPES("MaxPoolGrad")},
    {2, of_product, TYPES("MatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3")},
    {2, of_depthwise, TYPES("DepthwiseConv2dNative", "Dilation2D")},
    {2, of_conv_2d, TYPES("Conv2D")},
    {2, of_conv_3d, TYPES("Conv3D")},
    {1, of_image_gradient, TYPES("Conv2DBackpropInput")},
    {1, of_filter_gradient, TYPES("Conv2DBackpropFilter")},
};

int64_t tf_flops(const char *type, const OpShapes *shapes) {
    for (size_t i = 0; i < COUNT_OF(formulas); i++)
        if (text_any(type, text_equal, formulas[i].types))
            return count_multiply(formulas[i].factor, formulas[i].count(shapes));
    return 0;
}
