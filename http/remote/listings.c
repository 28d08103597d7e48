#include "http/remote/listings.h"

#include <limits.h>

#include "analyzer/base/clock.h"
#include "analyzer/base/map.h"
#include "analyzer/base/text.h"

enum { FRESH_SECONDS = 5, KEPT_FOLDERS = 4096, MOST_OBJECTS = 500000 };

typedef struct {
    uint64_t key;
    time_t fresh_until;
    RemoteListing listing;
    Arena arena;
} KeptFolder;

typedef struct {
    ObjectInfo info;
    time_t fresh_until; /* 0 if it was listed with its folder, whose next listing renews it. */
} KeptObject;

static struct {
    pthread_mutex_t lock;
    KeptFolder folders[KEPT_FOLDERS];
    size_t next_folder;
    ARRAY(KeptObject) objects;
    Map object_by_key;
} kept = {.lock = PTHREAD_MUTEX_INITIALIZER};

static time_t now_seconds(void) { return clock_steady_ms() / 1000; }

static uint64_t object_key(const char *url, const char *key) {
    return hash_mix_text(hash_bytes(url, bucket_key_start(url)), key);
}

/* With the lock held, like the next. */
static void forget_objects(void) {
    array_free(&kept.objects);
    map_free(&kept.object_by_key);
}

static bool keep_objects(const char *url, const Listing *listing, time_t fresh_until, Error *err) {
    if (kept.objects.count > MOST_OBJECTS)
        forget_objects();
    for (const Listed *listed = listing->all.items; listed < listing->all.items + listing->all.count; listed++) {
        uint64_t key = object_key(url, listed->key);
        uint32_t place = map_get(&kept.object_by_key, key);
        KeptObject object = {listed->info, fresh_until};
        if (place < kept.objects.count)
            kept.objects.items[place] = object;
        else if (!array_push(&kept.objects, object, err) ||
                 !map_put(&kept.object_by_key, key, (uint32_t)kept.objects.count - 1, err))
            return false;
    }
    return true;
}

void listings_forget(void) {
    pthread_mutex_lock(&kept.lock);
    forget_objects();
    for (size_t i = 0; i < KEPT_FOLDERS; i++)
        kept.folders[i].fresh_until = 0;
    pthread_mutex_unlock(&kept.lock);
}

/* ---- Folders ---- */

/* Leaves out the placeholder that some tools write for the folder itself, and names that no file could have. */
static bool name_entries(const Listing *found, const char *prefix, Arena *arena, RemoteListing *listing) {
    *listing = (RemoteListing){arena_new(arena, RemoteEntry, found->all.count + 1), 0};
    for (size_t i = 0; listing->entries && i < found->all.count; i++) {
        const char *key = found->all.items[i].key, *rest = text_starts(key, prefix) ? key + strlen(prefix) : "";
        size_t size = strcspn(rest, "/");
        RemoteEntry entry = {arena_copy_n(arena, rest, size), rest[size] == '/'};
        if (!entry.name)
            return false;
        if (size && size <= NAME_MAX && !rest[size + entry.is_folder] &&
            !text_any(entry.name, text_equal, LIST(".", "..")))
            listing->entries[listing->count++] = entry;
    }
    return listing->entries != NULL;
}

static bool copy_entries(const RemoteListing *from, Arena *arena, RemoteListing *to, Error *err) {
    *to = (RemoteListing){arena_new(arena, RemoteEntry, from->count + 1), from->count};
    bool ok = to->entries != NULL;
    for (size_t i = 0; ok && i < from->count; i++) {
        to->entries[i] = (RemoteEntry){arena_copy(arena, from->entries[i].name), from->entries[i].is_folder};
        ok = to->entries[i].name != NULL;
    }
    return ok || error_memory(err);
}

static bool list_anew(const char *url, Arena *arena, RemoteListing *listing, Error *err) {
    Listing found = {0};
    KeptFolder folder = {.key = hash_text(url)};
    bool ok =
        bucket_list(url, &found, err) &&
        (name_entries(&found, url + bucket_key_start(url), &folder.arena, &folder.listing) || error_memory(err)) &&
        copy_entries(&folder.listing, arena, listing, err);
    if (ok) {
        folder.fresh_until = now_seconds() + FRESH_SECONDS;
        pthread_mutex_lock(&kept.lock);
        ok = keep_objects(url, &found, 0, err);
        KeptFolder *slot = &kept.folders[kept.next_folder++ % KEPT_FOLDERS], oldest = *slot;
        *slot = folder;
        folder = oldest;
        pthread_mutex_unlock(&kept.lock);
    }
    arena_free(&folder.arena);
    bucket_free_listing(&found);
    return ok;
}

bool listings_folder(const char *folder, Arena *arena, RemoteListing *listing, Error *err) {
    const char *url = arena_printf(arena, "%s%s", folder, text_ends(folder, "/") ? "" : "/");
    if (!url)
        return error_memory(err);
    uint64_t key = hash_text(url);
    time_t now = now_seconds();
    pthread_mutex_lock(&kept.lock);
    const KeptFolder *found = kept.folders;
    while (found < kept.folders + KEPT_FOLDERS && (found->key != key || found->fresh_until <= now))
        found++;
    bool is_kept = found < kept.folders + KEPT_FOLDERS,
         ok = is_kept && copy_entries(&found->listing, arena, listing, err);
    pthread_mutex_unlock(&kept.lock);
    return is_kept ? ok : list_anew(url, arena, listing, err);
}

/* ---- Objects ---- */

static bool recall_object(const char *url, ObjectInfo *info) {
    pthread_mutex_lock(&kept.lock);
    uint32_t place = map_get(&kept.object_by_key, object_key(url, url + bucket_key_start(url)));
    const KeptObject *object = place < kept.objects.count ? &kept.objects.items[place] : NULL;
    bool is_kept = object && (!object->fresh_until || now_seconds() < object->fresh_until);
    if (is_kept)
        *info = object->info;
    pthread_mutex_unlock(&kept.lock);
    return is_kept;
}

bool listings_object(const char *url, ObjectInfo *info, Error *err) {
    const char *key = url + bucket_key_start(url);
    if (!*key || text_ends(key, "/"))
        return error_set(err, ERROR_NOT_FOUND, "there is no such object");
    if (recall_object(url, info))
        return true;
    Listing found = {0};
    bool ok = bucket_list(url, &found, err), exists = false;
    for (size_t i = 0; ok && !exists && i < found.all.count; i++)
        if ((exists = text_equal(found.all.items[i].key, key)))
            *info = found.all.items[i].info;
    pthread_mutex_lock(&kept.lock);
    ok = ok && keep_objects(url, &found, now_seconds() + FRESH_SECONDS, err);
    pthread_mutex_unlock(&kept.lock);
    bucket_free_listing(&found);
    return ok && (exists || error_set(err, ERROR_NOT_FOUND, "there is no such object"));
}
