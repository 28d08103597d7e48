#include "http/remote/bucket.h"

#include <stdio.h>

#include "analyzer/base/hash.h"
#include "analyzer/base/text.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum { MOST_PAGES = 10000, MOST_PARSES = 3, MOST_OBJECT_BITS = 43 };

typedef struct {
    const Store *store;
    char bucket[256];
    StoreRequest request;
    Transfer wishes; /* Its range and its progress. */
    TransferReply reply;
} Call;

size_t bucket_key_start(const char *url) {
    const char *scheme_end = strstr(url, "://"), *slash = strchrnul(scheme_end ? scheme_end + 3 : url, '/');
    return (size_t)(slash - url) + (*slash == '/');
}

static bool begin(Call *call, const char *url, Action action, Error *err) {
    static const Store *const stores[] = {&store_gcs, &store_s3};
    *call = (Call){.request = {action, call->bucket, .key = url + bucket_key_start(url)}};
    for (size_t i = 0; i < COUNT_OF(stores); i++)
        call->store = text_starts(url, stores[i]->scheme) ? stores[i] : call->store;
    if (!call->store)
        return error_set(err, ERROR_UNSUPPORTED, "Contrail reads local paths, gs:// and s3://");
    const char *name = url + strlen(call->store->scheme);
    size_t size = strcspn(name, "/");
    if (!size || size >= sizeof call->bucket || *name == '.' || strspn(name, LETTERS "0123456789._-") != size)
        return error_set(err, ERROR_USAGE, "a bucket's name has only letters, digits and ._-");
    snprintf(call->bucket, sizeof call->bucket, "%.*s", (int)size, name);
    return true;
}

/* Of the reply, only a plain word is repeated: services quote the credentials that they refuse. */
static bool explain(const Call *call, Refusal refusal, const char *origin, const char *code, Error *err) {
    static const char *const verbs[] = {"list", "read", "write", "delete"};
    const char *verb = verbs[call->request.action], *advice = call->store->how_to_log_in;
    if (refusal == REFUSED_NO_BUCKET)
        return error_set(err, ERROR_NOT_FOUND, "there is no bucket '%s'", call->bucket);
    if (refusal == REFUSED_GONE)
        return error_set(err, ERROR_CHANGED, "was replaced or deleted while it was being read");
    if (!origin && (refusal == REFUSED_PERMISSION || refusal == REFUSED_EXPIRED))
        return error_set(err, ERROR_FORBIDDEN, "no permission to %s it without credentials, and none were found; %s",
                         verb, advice);
    if (text_equal(code, "InvalidObjectState"))
        return error_set(err, ERROR_FORBIDDEN, "is archived; restore it first");
    if (refusal == REFUSED_PERMISSION)
        return error_set(err, ERROR_FORBIDDEN, "no permission to %s it with the credentials from %s", verb, origin);
    if (refusal == REFUSED_EXPIRED)
        return error_set(err, ERROR_REMOTE, "the credentials from %s have expired or are not valid; renew them",
                         origin);
    if (refusal == REFUSED_WRONG_KEYS && origin)
        return error_set(err, ERROR_REMOTE, "the service does not know the keys from %s", origin);
    bool is_word = *code && !code[strspn(code, LETTERS)];
    return error_set(err, ERROR_REMOTE, "the service failed to %s it (HTTP %ld%s%s)", verb, call->reply.status,
                     is_word ? ", " : "", is_word ? code : "");
}

static bool ask_service(Call *call, Error *err) {
    const Store *store = call->store;
    for (bool has_renewed = false, has_moved = false;;) {
        Credentials credentials;
        Transfer transfer = call->wishes;
        if (!credentials_get(store->credentials, &credentials, err) ||
            !store->prepare(&call->request, &credentials, &transfer, err)) {
            transfer_free(&transfer);
            return false;
        }
        if (!transfer_run(&transfer, &call->reply, err))
            return false;
        if (transfer_succeeded(&call->reply))
            return true;
        char code[64] = "";
        Refusal refusal = store->judge(&call->request, &call->reply, code);
        if (refusal == REFUSED_MOVED && !has_moved) {
            has_moved = true;
        } else if (refusal == REFUSED_EXPIRED && credentials.origin && !has_renewed) {
            has_renewed = true;
            credentials_forget(store->credentials, &credentials);
        } else {
            if (!credentials.origin)
                credentials_forget(store->credentials, &credentials);
            return explain(call, refusal, credentials.origin, code, err);
        }
    }
}

/* A service that keeps failing is left alone for a while. Otherwise each of a thousand hosts would sit out the retries.
 */
static struct {
    pthread_mutex_t lock;
    uint64_t bucket;
    int failures; /* In a row. */
    time_t until;
    Error last;
} outage = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool perform(Call *call, Error *err) {
    enum { FAILURES_OF_AN_OUTAGE = 2, OUTAGE_SECONDS = 3 };
    uint64_t bucket = hash_mix_text(hash_text(call->store->scheme), call->bucket);
    pthread_mutex_lock(&outage.lock);
    bool is_out = outage.bucket == bucket && outage.failures >= FAILURES_OF_AN_OUTAGE && time(NULL) < outage.until;
    if (is_out)
        *err = outage.last;
    pthread_mutex_unlock(&outage.lock);
    if (is_out)
        return false;
    bool ok = ask_service(call, err);
    pthread_mutex_lock(&outage.lock);
    if (!ok && err->kind == ERROR_REMOTE) {
        outage.failures = outage.bucket == bucket ? outage.failures + 1 : 1;
        outage.bucket = bucket;
        outage.until = time(NULL) + OUTAGE_SECONDS;
        outage.last = *err;
    } else if (outage.bucket == bucket) {
        outage.failures = 0;
    }
    pthread_mutex_unlock(&outage.lock);
    return ok;
}

/* A body that ends with its connection can be cut off unnoticed, so one that does not parse is asked for again. */
static bool add_page(Call *call, Listing *listing, Error *err) {
    size_t count = listing->all.count;
    for (int tries = 1;; tries++) {
        listing->all.count = count;
        if (!perform(call, err))
            return false;
        if (call->store->read_page(buffer_bytes(&call->reply.body), listing, err))
            break;
        if (err->kind == ERROR_MALFORMED && tries < MOST_PARSES)
            continue;
        err->kind = err->kind == ERROR_MALFORMED ? ERROR_REMOTE : err->kind;
        return error_context(err, "the service's listing cannot be read");
    }
    for (size_t i = count; i < listing->all.count; i++)
        if (listing->all.items[i].info.size >> MOST_OBJECT_BITS)
            return error_set(err, ERROR_LIMIT, "the listing has an object past the limit of 8 TiB");
    return true;
}

bool bucket_list(const char *url, Listing *listing, Error *err) {
    Call call;
    bool ok = begin(&call, url, ACTION_LIST, err);
    for (size_t pages = 0; ok && (!pages || listing->next_page); pages++) {
        call.request.page = listing->next_page;
        ok = (pages < MOST_PAGES ||
              error_set(err, ERROR_LIMIT, "the listing passes the limit of %d pages", MOST_PAGES)) &&
             add_page(&call, listing, err) &&
             (!pages || !listing->next_page || !text_equal(listing->next_page, call.request.page) ||
              error_set(err, ERROR_REMOTE, "the service's listing goes round in a circle"));
    }
    buffer_free(&call.reply.body);
    return ok;
}

void bucket_free_listing(Listing *listing) {
    array_free(&listing->all);
    arena_free(&listing->arena);
}

bool bucket_read(const char *url, const ObjectInfo *info, uint64_t offset, size_t size, Progress progress, Buffer *data,
                 Error *err) {
    Call call;
    if (!begin(&call, url, ACTION_READ, err))
        return false;
    call.request.version = info->version;
    call.wishes = (Transfer){.range_offset = offset, .range_size = size, .progress = progress};
    call.reply.body = *data;
    bool ok = perform(&call, err);
    *data = call.reply.body;
    bool is_same = data->size == size && (!call.reply.object_size || call.reply.object_size == info->size) &&
                   !call.store->is_other_version(&call.request, &call.reply);
    return ok && (is_same || explain(&call, REFUSED_GONE, NULL, "", err));
}

bool bucket_write(const char *url, Bytes data, Progress progress, Error *err) {
    Call call;
    bool ok = begin(&call, url, ACTION_WRITE, err);
    call.request.data = data;
    call.wishes.progress = progress;
    ok = ok && perform(&call, err);
    buffer_free(&call.reply.body);
    return ok;
}

bool bucket_delete(const char *url, Error *err) {
    Call call;
    bool ok = begin(&call, url, ACTION_DELETE, err) && perform(&call, err);
    buffer_free(&call.reply.body);
    return ok;
}
