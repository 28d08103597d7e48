#include "analyzer/store/cache.h"

#include <contrail/record.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "analyzer/base/map.h"
#include "analyzer/base/remote.h"
#include "analyzer/base/text.h"
#include "analyzer/ingest/discover_formats.h"
#include "analyzer/store/cache_disk.h"

enum {
    RESERVED_FILES = 16, /* For the rest of the process. */
    FILES_PER_OPEN_INDEX = 3,
    FILES_PER_BUILD = 8, /* Of a part: a lease's three, its shelf, the lock, the draft, the source, one to list. */
    MOST_IDLE_INDEXES = 64,
    MOST_FAILURES = 4096,
    MOST_NEWER_VERSIONS = 2, /* Of an object that is replaced while it is read. */
    SMALL_OBJECT_BYTES = 32 << 20,
};

typedef struct Entry {
    Lease lease; /* First, so that a lease is its entry. Its index is NULL while it loads. */
    struct Entry *next;
    uint64_t key, path_hash;
    size_t users;
    bool discarded;
    Shelf shelf;
    Progress progress; /* Of whoever loads it, meanwhile. */
    atomic_bool is_building;
    atomic_uint_fast64_t read_bytes;
} Entry;

struct Cache {
    CacheDisk *disk;
    size_t most_idle;
    size_t concurrency; /* How many threads can each hold a lease and a part within the limit on open files. */
    pthread_mutex_t lock;
    pthread_cond_t loaded;
    Entry *entries; /* Most recently acquired first. */
    Map damaged;    /* 1 for a key whose stored index must not be opened again. */
    Map failed;     /* From a key to its place in `failures`. */
    Map settled;    /* 1 for the hash of each path that has been loaded, or has failed to. */
    ARRAY(Error) failures;
    atomic_uint_fast64_t mishaps;
};

Cache *cache_open(const char *folder, CacheWarning *warn, void *context, Error *err) {
    Cache *cache = calloc(1, sizeof *cache);
    if (!cache) {
        error_memory(err);
        return NULL;
    }
    struct rlimit files = {.rlim_cur = 256};
    getrlimit(RLIMIT_NOFILE, &files);
    size_t half = (max_size(files.rlim_cur, RESERVED_FILES) - RESERVED_FILES) / 2;
    cache->most_idle = max_size(1, min_size(half / FILES_PER_OPEN_INDEX, MOST_IDLE_INDEXES));
    cache->concurrency = max_size(1, half / FILES_PER_BUILD);
    pthread_mutex_init(&cache->lock, NULL);
    pthread_cond_init(&cache->loaded, NULL);
    cache->disk = cache_disk_open(folder, warn, context, err);
    if (cache->disk)
        return cache;
    cache_close(cache);
    return NULL;
}

static void close_entries(Entry *entry) {
    for (Entry *next; entry; entry = next) {
        next = entry->next;
        if (entry->lease.index) {
            index_close(entry->lease.index);
            shelf_release(&entry->shelf);
        }
        free(entry);
    }
}

void cache_close(Cache *cache) {
    if (!cache)
        return;
    close_entries(cache->entries);
    cache_disk_close(cache->disk);
    map_free(&cache->damaged);
    map_free(&cache->settled);
    map_free(&cache->failed);
    array_free(&cache->failures);
    pthread_cond_destroy(&cache->loaded);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

const CacheSettings *cache_settings(const Cache *cache) { return cache_disk_settings(cache->disk); }
void cache_abandon(Cache *cache) { cache_disk_abandon(cache->disk); }
uint64_t cache_mishaps(const Cache *cache) { return cache->mishaps + file_faults(); }

bool cache_blames_trace(const Error *err) {
    return err->kind == ERROR_TRUNCATED || err->kind == ERROR_MALFORMED || err->kind == ERROR_UNSUPPORTED ||
           err->kind == ERROR_LIMIT;
}

void cache_note_failure(Cache *cache, const Error *err) { cache->mishaps += !cache_blames_trace(err); }

/* Returns NULL. */
static void *fail(Cache *cache, const HostFile *file, Error *err) {
    cache_note_failure(cache, err);
    error_add_context(err, "%s", file->path);
    return NULL;
}

/* The hosts of one job can agree in size, time and every sample, so the file's own name counts too. */
static uint64_t key_of(const HostFile *file, uint64_t fingerprint) {
    return hash_mix(fingerprint, hash_text(text_last_part(file->path)) + file->member);
}

static uint64_t path_hash_of(const HostFile *file) { return hash_text(file->path) + file->member; }

/* With the lock held. Waits while another thread loads the key. */
static Entry *lend_open_entry(Cache *cache, uint64_t key) {
    for (Entry **link = &cache->entries; *link;) {
        Entry *entry = *link;
        if (entry->key != key || entry->discarded) {
            link = &entry->next;
        } else if (!entry->lease.index) {
            pthread_cond_wait(&cache->loaded, &cache->lock);
            link = &cache->entries;
        } else {
            *link = entry->next;
            entry->next = cache->entries;
            entry->users++;
            return cache->entries = entry;
        }
    }
    return NULL;
}

/* With the lock held. */
static void remember_failure(Cache *cache, uint64_t key, const Error *failure) {
    Error ignored;
    if (!cache_blames_trace(failure))
        return;
    if (cache->failures.count == MOST_FAILURES) {
        cache->failures.count = 0;
        map_free(&cache->failed);
    }
    if (array_push(&cache->failures, *failure, &ignored))
        map_put(&cache->failed, key, (uint32_t)cache->failures.count - 1, &ignored);
}

/* With the lock held. A file that is still being written would otherwise leave an index for every size that it had. */
static void discard_older_versions(Cache *cache, const Entry *newest) {
    for (Entry *entry = cache->entries; entry; entry = entry->next) {
        if (entry->path_hash == newest->path_hash && entry->key != newest->key && entry->lease.index &&
            !entry->discarded) {
            entry->discarded = true;
            shelf_clear(&entry->shelf);
        }
    }
}

static bool count_progress(void *context, uint64_t bytes) {
    Entry *entry = context;
    entry->is_building = true;
    entry->read_bytes += bytes;
    return !entry->progress.advance || entry->progress.advance(entry->progress.context, bytes);
}

IndexingState cache_indexing_state(Cache *cache, const HostFile *file) {
    uint64_t path_hash = path_hash_of(file);
    pthread_mutex_lock(&cache->lock);
    IndexingState state = {.done_bytes = map_get(&cache->settled, path_hash) == 1 ? file->size : 0};
    for (const Entry *entry = cache->entries; entry; entry = entry->next)
        if (entry->path_hash == path_hash && entry->is_building)
            state = (IndexingState){true, min_size(entry->read_bytes, file->size)};
    pthread_mutex_unlock(&cache->lock);
    return state;
}

/* With the lock held, which it gives up while it works. The entry has no index if that failed. */
static Entry *load_entry(Cache *cache, const HostFile *file, PartRequest *request, Error *err) {
    CONTRAIL_SCOPED timed = contrail_begin("load index");
    contrail_arg_string(timed, "path", request->path);
    uint32_t failure = map_get(&cache->failed, request->key);
    if (failure != MAP_MISSING) {
        *err = cache->failures.items[failure];
        return NULL;
    }
    Entry *entry = malloc(sizeof *entry);
    if (!entry) {
        error_memory(err);
        return NULL;
    }
    *entry = (Entry){.lease.fingerprint = request->fingerprint,
                     .next = cache->entries,
                     .key = request->key,
                     .path_hash = path_hash_of(file),
                     .users = 1,
                     .progress = request->progress};
    request->progress = (Progress){count_progress, entry};
    cache->entries = entry;
    discard_older_versions(cache, entry);
    request->rebuild = map_get(&cache->damaged, request->key) == 1;
    pthread_mutex_unlock(&cache->lock);
    Index *index = cache_disk_load(cache->disk, request, &entry->shelf, err);
    pthread_mutex_lock(&cache->lock);
    entry->lease.index = index;
    entry->discarded = !index;
    entry->is_building = false;
    Error ignored;
    map_put(&cache->settled, entry->path_hash, 1, &ignored);
    if (!index)
        remember_failure(cache, request->key, err);
    else if (request->rebuild)
        map_put(&cache->damaged, request->key, 0, err);
    pthread_cond_broadcast(&cache->loaded);
    return entry;
}

static bool advance_by_half(void *progress, uint64_t bytes) {
    return progress_advance(*(Progress *)progress, bytes / 2, &(Error){0});
}

/* More objects may be fetched at once than there are cores to parse them. */
static void count_parser(int change) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
    static int parsers;
    pthread_mutex_lock(&lock);
    while (parsers + change > parallel_threads())
        pthread_cond_wait(&changed, &lock);
    parsers += change;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

/* The download of an object counts as half of the work. */
static bool build_base(const PartRequest *request, const char *path, Error *err) {
    const File *source = request->context;
    Progress whole = request->progress, half = {advance_by_half, &whole};
    if (!source->remote)
        return index_build(source, path, whole, err);
    if (!file_fetch(source, half, err))
        return false;
    bool waits = source->size < SMALL_OBJECT_BYTES;
    count_parser(waits);
    bool ok = index_build(source, path, half, err);
    count_parser(-waits);
    return ok;
}

static void *open_base(const char *path, Error *err) { return index_open(path, err); }

static Lease *acquire_once(Cache *cache, const HostFile *file, Progress progress, Error *err) {
    File source = {.fd = -1};
    PartRequest request = {"base", build_base, open_base, &source, file->path, .progress = progress};
    Entry *entry = NULL;
    if ((file->member || file_format_check(file->format, err)) && file_open(file->path, &source, err) &&
        file_fingerprint(&source, &request.fingerprint, err)) {
        request.copy_bytes = source.remote ? source.size : 0;
        source.member = file->member;
        source.member_size = file->size;
        request.key = key_of(file, request.fingerprint);
        pthread_mutex_lock(&cache->lock);
        entry = lend_open_entry(cache, request.key);
        if (!entry)
            entry = load_entry(cache, file, &request, err);
        pthread_mutex_unlock(&cache->lock);
    }
    file_close(&source);
    if (entry && entry->lease.index)
        return &entry->lease;
    if (entry)
        cache_release(cache, &entry->lease);
    return NULL;
}

Lease *cache_acquire(Cache *cache, const HostFile *file, Progress progress, Error *err) {
    Lease *lease = acquire_once(cache, file, progress, err);
    for (int i = 0; !lease && i < MOST_NEWER_VERSIONS && err->kind == ERROR_CHANGED && remote_is_url(file->path); i++)
        lease = acquire_once(cache, file, progress, err);
    return lease ? lease : fail(cache, file, err);
}

bool cache_use_shelf(Cache *cache, const char *path, uint64_t fingerprint, ShelfUser *use, void *context, Error *err) {
    return cache_disk_use_shelf(cache->disk, key_of(&(HostFile){.path = path}, fingerprint), use, context, err);
}

bool cache_hold_shelf(Cache *cache, uint64_t key, bool create, Shelf *shelf) {
    return cache_disk_hold_shelf(cache->disk, key, create, shelf);
}

void cache_note_growth(Cache *cache, uint64_t bytes) { cache_disk_note_growth(cache->disk, bytes); }

typedef struct {
    HostTask *task;
    void *context;
    size_t host_count;
    atomic_size_t next_host;
} Lanes;

static bool take_hosts(void *context, size_t lane, int worker, Error *err) {
    Lanes *lanes = context;
    (void)lane, (void)worker;
    for (size_t host; (host = lanes->next_host++) < lanes->host_count;) {
        if (!lanes->task(lanes->context, host, err)) {
            lanes->next_host = lanes->host_count;
            return false;
        }
    }
    return true;
}

bool cache_for_each_host(const Cache *cache, const RunInfo *to_load, size_t host_count, HostTask *task, void *context,
                         Error *err) {
    Lanes lanes = {task, context, host_count, 0};
    size_t lane_count = min_size(host_count, cache->concurrency);
    bool waits_mostly = to_load && remote_is_url(to_load->folder) && parallel_threads() < REMOTE_LANES;
    for (size_t i = 0; waits_mostly && i < to_load->host_count; i++)
        waits_mostly = to_load->hosts[i].size < SMALL_OBJECT_BYTES;
    return waits_mostly ? remote_for_each(lane_count, lane_count, take_hosts, &lanes, err)
                        : parallel_for_named("load hosts", lane_count, take_hosts, &lanes, err);
}

Lease *cache_acquire_again(Cache *cache, const HostFile *file, uint64_t fingerprint, Error *err) {
    pthread_mutex_lock(&cache->lock);
    Entry *entry = lend_open_entry(cache, key_of(file, fingerprint));
    pthread_mutex_unlock(&cache->lock);
    Lease *lease = entry ? &entry->lease : cache_acquire(cache, file, (Progress){0}, err);
    if (!lease || lease->fingerprint == fingerprint)
        return lease;
    cache_release(cache, lease);
    error_set(err, ERROR_CHANGED, "%s changed while it was being read; try again", file->path);
    return NULL;
}

void cache_release(Cache *cache, Lease *lease) {
    if (!lease)
        return;
    Entry *unwanted = NULL;
    size_t idle = 0;
    pthread_mutex_lock(&cache->lock);
    ((Entry *)lease)->users--;
    for (Entry **link = &cache->entries; *link;) {
        Entry *entry = *link;
        if (entry->users || (!entry->discarded && ++idle <= cache->most_idle)) {
            link = &entry->next;
            continue;
        }
        *link = entry->next;
        entry->next = unwanted;
        unwanted = entry;
    }
    pthread_mutex_unlock(&cache->lock);
    close_entries(unwanted);
}

void cache_discard(Cache *cache, Lease *lease) {
    Entry *entry = (Entry *)lease;
    Error ignored;
    pthread_mutex_lock(&cache->lock);
    if (!entry->discarded) {
        entry->discarded = true;
        shelf_clear(&entry->shelf);
        map_put(&cache->damaged, entry->key, 1, &ignored); /* In a read-only cache it is still there. */
    }
    pthread_mutex_unlock(&cache->lock);
}

typedef struct {
    const PartKind *kind;
    Index *base;
    size_t member;
} Recipe;

static bool build_further(const PartRequest *request, const char *path, Error *err) {
    const Recipe *recipe = request->context;
    PartSource source = {request->path,     request->fingerprint, index_trace(recipe->base, err),
                         request->progress, recipe->base,         recipe->member};
    return source.trace && part_build(recipe->kind, &source, path, err);
}

static void *open_further(const char *path, Error *err) { return part_open(path, err); }

Part *cache_open_part(Cache *cache, Lease *lease, const HostFile *file, const PartKind *kind, Progress progress,
                      Error *err) {
    Recipe recipe = {kind, lease->index, file->member};
    PartRequest request = {kind->name, build_further,      open_further,          &recipe,
                           file->path, lease->fingerprint, ((Entry *)lease)->key, .progress = progress};
    Shelf shelf;
    Part *part = cache_disk_load(cache->disk, &request, &shelf, err);
    if (part) {
        part->shelf = shelf;
        return part;
    }
    if (err->kind == ERROR_BAD_INDEX)
        cache_discard(cache, lease);
    return fail(cache, file, err);
}
