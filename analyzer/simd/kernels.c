#include "analyzer/simd/kernels.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/simd/vector.h"

const Kernels *const kernel_sets[] = {
#if defined(__x86_64__)
    &kernels_avx2,
#elif defined(__aarch64__)
    &kernels_neon,
#endif
    &kernels_scalar,
    NULL,
};

static const Kernels *choose(void) {
    const char *wanted = getenv("CONTRAIL_SIMD");
    const Kernels *best = NULL;
    for (const Kernels *const *set = kernel_sets; *set; set++) {
        if (!(*set)->supported())
            continue;
        if (wanted && strcmp(wanted, (*set)->name) == 0)
            return *set;
        best = best ? best : *set;
    }
    return best;
}

const Kernels *kernels(void) {
    static const Kernels *_Atomic chosen;
    if (!chosen)
        chosen = choose();
    return chosen;
}
