/* Ops by self time, added up over hosts. */
#include "analyzer/report/view.h"

const char why_no_ops[] = "The trace has no ops. Run and finish the work inside the capture: in JAX, call "
                          "block_until_ready() within jax.profiler.trace(logdir); in TensorFlow, run it between "
                          "tf.profiler.experimental.start(logdir) and stop().";

static bool build(const ViewRequest *request, Report *report, Error *err) {
    static const char *const shown[] = {"self_ps", "share_pct", "total_ps", "occurrences", "avg_ps",
                                        "side",    "type",      "name",     NULL};
    return view_table(request, OPS_STATEMENT("1"), shown, request->steps ? why_none_in_range : why_no_ops, report, err);
}

const View view_ops = {"ops", build};
