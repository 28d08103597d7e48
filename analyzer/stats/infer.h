/* infer.h: steps for a trace that marks none, from the work that repeats. docs/analysis.md has the method.
 *
 * It runs after the derived tracks are made, so those are what they would be without it. An event is in the step
 * during which it starts, by the spans of its own process. */
#pragma once

#include "analyzer/model/builder.h"
#include "analyzer/model/source_groups.h"

typedef ARRAY(Span) StepSpans; /* By step id, ascending. They do not include their ends. */

typedef struct {
    SourceGroups source_groups; /* `are_replaced` says whether steps were inferred. */
    StepSpans on_host;
    ARRAY(StepSpans) by_process; /* Empty for a device that follows the steps' own spans. */
    StepSpans whole;             /* Empty unless they were inferred here, and not before an export. */
} Inference;

/* Does nothing, at no cost, to a trace that has steps. Otherwise it may replace the builder's groups with ones whose
 * `launched` is the step's span. `inference` is zeroed. */
bool infer_steps(TraceBuilder *builder, Inference *inference, Error *err);
void inference_free(Inference *inference);

/* Fills the step column of a chunk of `process`, from its starts. */
void inference_fill(const Inference *inference, const Trace *trace, uint32_t process, Chunk *chunk);
