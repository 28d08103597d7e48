/* support.h: what the unit tests share: seeded random numbers, and traces that live in memory. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analyzer/base/file.h"
#include "analyzer/model/track_writer.h"
#include "analyzer/stats/analysis.h"

/* Fails the test with the message in `err`, which must be in scope. */
#define assert_ok(call)                  \
    do {                                 \
        if (!(call))                     \
            fail_msg("%s", err.message); \
    } while (0)

/* Seeds from $CONTRAIL_TEST_SEED, else a fixed number, and prints the seed. */
void random_start(void);
uint64_t random_bits(void);
uint64_t random_below(uint64_t bound);
/* Up to 2^most_bits, with every magnitude as likely as another. */
int64_t random_size(int most_bits);

typedef struct {
    BlobStore store;
    pthread_mutex_t lock;
    ARRAY(ByteArray) blobs;
    size_t reads;
    TraceBuilder builder;
    Analysis analysis;
} MemoryTrace;

MemoryTrace *memory_trace_new(void);
void memory_trace_free(MemoryTrace *trace);

/* A trace of one host thread with these events, which are sorted and all of type 0. It is analysed. */
MemoryTrace *memory_trace_of_thread(const RawEvent *events, size_t count);
/* Reads and analyses an XSpace. NULL on failure. */
MemoryTrace *memory_trace_of_xspace(Bytes xspace, Error *err);

/* An anonymous file with these contents. */
File memory_file(Bytes contents);

/* Sorted events that nest, overlap, share starts and are instants. The caller frees them. */
RawEvent *random_thread(size_t count);
