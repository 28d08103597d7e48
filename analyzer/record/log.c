#include "analyzer/record/log.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A process may have only so many mappings, so a finished log under the second size moves to the heap. */
enum { MOST_GRANT_BYTES = 64 << 10, LEAST_MAPPED_BYTES = 256 << 10 };

/* Fresh small pages were a quarter of a scope's cost. A thread that has filled the second size goes on in huge ones. */
enum { HUGE_PAGE_BYTES = 2 << 20, HUGE_FROM_BYTES = 2 * HUGE_PAGE_BYTES };

static size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

Log *log_new(size_t cap_bytes, atomic_size_t *budget) {
    Log *log = calloc(1, sizeof *log);
    if (!log)
        return NULL;
    void *data = mmap(NULL, cap_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    log->budget = budget;
    if (data != MAP_FAILED) {
        madvise(data, cap_bytes, MADV_NOHUGEPAGE); /* Else a thread's first event could take 2 MiB. */
        log->data = data;
        log->mapped = cap_bytes;
    }
    return log;
}

void log_free(Log *log) {
    if (log->mapped)
        munmap(log->data, log->mapped);
    else
        free(log->data);
    free(log);
}

/* One call costs less than a fault for each page. Where it fails, as before Linux 5.14, the faults do the work. */
static void populate(uint8_t *data, size_t size) {
    int reason = errno;
    if (size >= HUGE_PAGE_BYTES)
        madvise(data, size, MADV_HUGEPAGE);
#ifdef MADV_POPULATE_WRITE
    madvise(data, size, MADV_POPULATE_WRITE);
#endif
    errno = reason;
}

static size_t wanted_grant(const Log *log, size_t needed) {
    uintptr_t end = (uintptr_t)(log->data + log->granted);
    needed = round_up(needed, LOG_PAGE_BYTES);
    return log->granted < HUGE_FROM_BYTES ? max_size(needed, min_size(log->granted, MOST_GRANT_BYTES))
                                          : round_up(end + needed, HUGE_PAGE_BYTES) - end;
}

bool log_grow(Log *log, size_t size) {
    size_t needed = log->used + size - log->granted, left = *log->budget, grant;
    size_t wanted = wanted_grant(log, needed);
    do {
        grant = min_size(wanted, min_size(left, log->mapped - log->granted));
        if (grant < needed)
            return false;
    } while (!atomic_compare_exchange_weak(log->budget, &left, left - grant));
    populate(log->data + log->granted, grant);
    log->granted += grant;
    return true;
}

void log_shrink(Log *log) {
    size_t kept = round_up(log->used, (size_t)sysconf(_SC_PAGESIZE));
    uint8_t *copy = log->used && log->used < LEAST_MAPPED_BYTES ? malloc(log->used) : NULL;
    if (copy) {
        memcpy(copy, log->data, log->used);
        munmap(log->data, log->mapped);
        log->data = copy;
        log->mapped = 0;
    } else if (kept && kept < log->mapped) {
        munmap(log->data + kept, log->mapped - kept);
        log->mapped = kept;
    }
    size_t charged = log->used ? min_size(log->used + sizeof *log, log->granted) : 0;
    *log->budget += log->granted - charged;
    log->granted = charged;
}
