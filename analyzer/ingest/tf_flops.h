/* tf_flops.h: the FLOPs of one run of a TensorFlow op, counted from its shapes as TensorFlow's own formulas do. */
#pragma once

#include "analyzer/base/util.h"

/* TensorFlow's own limit. A longer shape counts as unknown. */
enum { MOST_DIMENSIONS = 254 };

typedef struct {
    const int64_t *sizes; /* NULL if not even the rank is known. A size is -1 if it is unknown. */
    size_t rank;
} TensorShape;

/* -1 unless the shape is complete. */
int64_t shape_elements(TensorShape shape);

/* The attributes that the formulas need. */
typedef struct {
    int64_t window, stride; /* The products of `ksize` and of `strides`. */
    bool transposes_first, has_channels_first;
} OpAttributes;

typedef struct {
    TensorShape first, second, output; /* Two inputs, and the first output. */
    int64_t input_count;               /* Without control inputs. */
    OpAttributes attributes;
} OpShapes;

/* 0 if there is no formula for the type, or a shape that it needs is not complete. */
int64_t tf_flops(const char *type, const OpShapes *shapes);
