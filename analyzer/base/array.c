#include "analyzer/base/array.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "analyzer/base/file.h"

/* Arrays under the first size come from malloc; the others are mappings, in multiples of it or of the second. */
enum { MAPPED_BYTES = 64 << 10, HUGE_PAGE_BYTES = 2 << 20 };
/* Arrays under this size are often buffers in constant use, so they may go further into the limit before they spill. */
enum { SMALL_BYTES = 1 << 20 };
/* Any further spill gives its descriptor up, and moves to a new file when it grows. */
enum { MOST_OPEN_SPILLS = 8 };

typedef struct Spill {
    struct Spill *next;
    void *items;
    size_t bytes;
    int fd;
} Spill;

static struct {
    pthread_mutex_t lock;
    size_t limit_bytes, anonymous_bytes, open_spills;
    char folder[PATH_MAX];
    /* The trimmer must not wait for a disk, so it takes only this lock. Whoever changes what it reads takes both. */
    pthread_mutex_t trim_lock;
    Spill *spills;
    bool trimming;
} state = {.lock = PTHREAD_MUTEX_INITIALIZER, .limit_bytes = 1 << 30, .trim_lock = PTHREAD_MUTEX_INITIALIZER};

static void lock_both(void) {
    pthread_mutex_lock(&state.lock);
    pthread_mutex_lock(&state.trim_lock);
}

static void unlock_both(void) {
    pthread_mutex_unlock(&state.trim_lock);
    pthread_mutex_unlock(&state.lock);
}

/* The recorder runs inside programs that fork, and their children must not find the lock held. */
__attribute__((constructor(101))) static void watch_forks(void) { pthread_atfork(lock_both, unlock_both, unlock_both); }

void array_set_memory_limit(size_t limit_bytes) {
    lock_both();
    state.limit_bytes = limit_bytes;
    unlock_both();
}

size_t array_memory_limit(void) {
    pthread_mutex_lock(&state.lock);
    size_t limit_bytes = state.limit_bytes;
    pthread_mutex_unlock(&state.lock);
    return limit_bytes;
}

void array_set_spill_folder(const char *folder) {
    pthread_mutex_lock(&state.lock);
    snprintf(state.folder, sizeof state.folder, "%s", folder);
    pthread_mutex_unlock(&state.lock);
}

/* The process's resident pages that are backed by files, or SIZE_MAX where the system does not say. */
static size_t resident_file_bytes(void) {
    char text[128];
    int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return SIZE_MAX;
    ssize_t size = read(fd, text, sizeof text - 1);
    close(fd);
    if (size <= 0)
        return SIZE_MAX;
    text[size] = '\0';
    char *field = text;
    unsigned long long pages = 0;
    for (int i = 0; i < 3; i++)
        pages = strtoull(field, &field, 10);
    return (size_t)pages * (size_t)sysconf(_SC_PAGESIZE);
}

/* With trim_lock held. Dropping pages of a shared mapping loses nothing: they stay in the page cache or go to disk. */
static void trim(void) {
    if (state.spills && resident_file_bytes() > state.limit_bytes / 8)
        for (Spill *spill = state.spills; spill; spill = spill->next)
            madvise(spill->items, spill->bytes, MADV_DONTNEED);
}

void array_trim(void) {
    pthread_mutex_lock(&state.trim_lock);
    trim();
    pthread_mutex_unlock(&state.trim_lock);
}

static void *trim_while_spilled(void *unused) {
    for (bool running = true; running;) {
        nanosleep(&(struct timespec){.tv_nsec = 3000000}, NULL);
        pthread_mutex_lock(&state.trim_lock);
        trim();
        running = state.trimming = state.spills != NULL;
        pthread_mutex_unlock(&state.trim_lock);
    }
    return unused;
}

static Spill **find_spill(const void *items) {
    Spill **link = &state.spills;
    while (*link && (*link)->items != items)
        link = &(*link)->next;
    return link;
}

static int open_unlinked(const char *folder) {
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/contrail-spill-XXXXXX", folder);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    return fd;
}

/* Reserves the blocks first: writing to a mapping of a full disk would kill the process. */
static bool map_spill(Spill *spill, size_t bytes, Error *err) {
    errno = posix_fallocate(spill->fd, 0, (off_t)bytes);
    if (errno)
        return error_errno(err, ERROR_WRITE, "cannot spill %zu MB of work to disk", bytes >> 20);
    pthread_mutex_lock(&state.trim_lock);
    void *items = spill->items ? mremap(spill->items, spill->bytes, bytes, MREMAP_MAYMOVE)
                               : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, spill->fd, 0);
    if (items != MAP_FAILED) {
        spill->items = items;
        spill->bytes = bytes;
    }
    pthread_mutex_unlock(&state.trim_lock);
    return items != MAP_FAILED || error_memory(err);
}

static void start_trimming(Spill *spill) {
    pthread_t thread;
    pthread_mutex_lock(&state.trim_lock);
    spill->next = state.spills;
    state.spills = spill;
    if (!state.trimming && pthread_create(&thread, NULL, trim_while_spilled, NULL) == 0) {
        pthread_detach(thread);
        state.trimming = true;
    }
    pthread_mutex_unlock(&state.trim_lock);
}

static void *move_to_disk(const void *old, size_t old_bytes, size_t bytes, Error *err) {
    Spill *spill = calloc(1, sizeof *spill);
    if (!spill) {
        error_memory(err);
        return NULL;
    }
    spill->fd = state.folder[0] ? open_unlinked(state.folder) : -1;
    if (spill->fd < 0)
        spill->fd = open_unlinked(file_temp_folder());
    if (spill->fd < 0 || !file_write_all(spill->fd, old, old_bytes)) {
        error_errno(err, ERROR_WRITE, "cannot spill work to disk");
    } else if (map_spill(spill, bytes, err)) {
        start_trimming(spill);
        if (bytes < SMALL_BYTES || state.open_spills == MOST_OPEN_SPILLS) {
            close(spill->fd);
            spill->fd = -1;
        }
        state.open_spills += spill->fd >= 0;
        return spill->items;
    }
    if (spill->fd >= 0)
        close(spill->fd);
    free(spill);
    return NULL;
}

static void release_memory(void *items, size_t bytes) {
    if (bytes < MAPPED_BYTES) {
        free(items);
        return;
    }
    Spill **link = find_spill(items), *spill = *link;
    if (!spill) {
        munmap(items, bytes);
        state.anonymous_bytes -= bytes;
        return;
    }
    pthread_mutex_lock(&state.trim_lock);
    *link = spill->next;
    pthread_mutex_unlock(&state.trim_lock);
    munmap(items, bytes);
    if (spill->fd >= 0) {
        close(spill->fd);
        state.open_spills--;
    }
    free(spill);
}

static void *grow_mapped(void *old, size_t old_bytes, size_t bytes, Error *err) {
    Spill *spill = old ? *find_spill(old) : NULL;
    if (spill && spill->fd >= 0)
        return map_spill(spill, bytes, err) ? spill->items : NULL;
    bool was_mapped = old_bytes >= MAPPED_BYTES;
    size_t added = bytes - (was_mapped ? old_bytes : 0);
    if (spill || state.anonymous_bytes + added > state.limit_bytes / 8 * (bytes < SMALL_BYTES ? 5 : 4)) {
        void *items = move_to_disk(old, old_bytes, bytes, err);
        if (items)
            release_memory(old, old_bytes);
        return items;
    }
    /* Small pages would stay small if they were only moved. */
    bool is_moved = was_mapped && (old_bytes >= HUGE_PAGE_BYTES || bytes < HUGE_PAGE_BYTES);
    void *items = is_moved ? mremap(old, old_bytes, bytes, MREMAP_MAYMOVE)
                           : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (items == MAP_FAILED) {
        error_memory(err);
        return NULL;
    }
    if (bytes >= HUGE_PAGE_BYTES)
        madvise(items, bytes, MADV_HUGEPAGE); /* Faulting in small pages costs more than filling them. */
    state.anonymous_bytes += is_moved ? added : bytes;
    if (!is_moved) {
        array_copy(items, 0, old, old ? old_bytes : 0, 1);
        release_memory(old, old_bytes);
    }
    return items;
}

bool array_grow(void *items_address, size_t *bytes, size_t needed_bytes, Error *err) {
    void *items;
    memcpy(&items, items_address, sizeof items);
    size_t grown = max_size(max_size(needed_bytes, *bytes + *bytes / 2), 256);
    if (grown < MAPPED_BYTES) {
        items = realloc(items, grown);
        if (!items)
            return error_memory(err);
    } else {
        size_t unit = grown > HUGE_PAGE_BYTES / 2 ? HUGE_PAGE_BYTES : MAPPED_BYTES;
        grown = (grown + unit - 1) / unit * unit;
        pthread_mutex_lock(&state.lock);
        items = grow_mapped(items, *bytes, grown, err);
        pthread_mutex_unlock(&state.lock);
        if (!items)
            return false;
    }
    memcpy(items_address, &items, sizeof items);
    *bytes = grown;
    return true;
}

void array_release(void *items, size_t bytes) {
    if (bytes < MAPPED_BYTES) {
        free(items);
        return;
    }
    pthread_mutex_lock(&state.lock);
    release_memory(items, bytes);
    pthread_mutex_unlock(&state.lock);
}

void array_copy(void *items, size_t at, const void *from, size_t count, size_t item_size) {
    if (count)
        memcpy((char *)items + at * item_size, from, count * item_size);
}
