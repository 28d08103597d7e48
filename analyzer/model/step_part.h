/* step_part.h: the parts that a step's time is divided into, in the order of the `steps` table's columns. */
#pragma once

typedef enum {
    PART_INPUT,
    PART_COMPUTE,
    PART_COLLECTIVE,
    PART_COPY,
    PART_OUTPUT,
    PART_HOST,
    PART_WAIT,
    PART_OTHER,
    PART_COUNT,
} StepPart;
