/* Amazon S3, and the stores that speak its protocol. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "analyzer/base/decimal.h"
#include "analyzer/base/env.h"
#include "analyzer/base/hash.h"
#include "analyzer/base/text.h"
#include "http/remote/s3_parts.h"
#include "http/remote/store.h"
#include "http/remote/xml.h"

/* ---- Where a bucket is ---- */

enum { KNOWN_BUCKETS = 16 };

static struct {
    pthread_mutex_t lock;
    struct {
        uint64_t bucket;
        char region[64];
    } slots[KNOWN_BUCKETS];
} known = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* With `moved_to`, notes that first. */
static void find_region(const char *bucket, const char *moved_to, char region[64]) {
    uint64_t key = hash_text(bucket);
    pthread_mutex_lock(&known.lock);
    char *slot = known.slots[key % KNOWN_BUCKETS].region;
    if (moved_to)
        snprintf(slot, 64, "%s", moved_to);
    else if (known.slots[key % KNOWN_BUCKETS].bucket != key)
        s3_default_region(slot);
    known.slots[key % KNOWN_BUCKETS].bucket = key;
    memcpy(region, slot, 64);
    pthread_mutex_unlock(&known.lock);
}

/* A name with a dot would not match AWS's certificate, so it goes in the path, as on other stores. */
static bool put_bucket(Buffer *url, const char *bucket, const char *region, Error *err) {
    Buffer setting = {0};
    const char *other = NULL;
    for (const char *const *name = LIST("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "S3_ENDPOINT"); !other && *name;
         name++)
        other = env_setting(*name);
    if (!other && s3_profile_setting("services", &setting)) { /* Its keys may be another store's, and not for AWS. */
        buffer_free(&setting);
        return error_set(
            err, ERROR_USAGE,
            "the AWS profile has a section of services, which Contrail does not read; set AWS_ENDPOINT_URL_S3");
    }
    other = other || !s3_profile_setting("endpoint_url", &setting) ? other : buffer_text(&setting);
    bool is_in_path = other || bucket[strspn(bucket, "abcdefghijklmnopqrstuvwxyz0123456789-")];
    if (other)
        transfer_put_base(url, other, "https");
    else
        buffer_printf(url, "https://%s%ss3.%s.amazonaws.com%s", is_in_path ? "" : bucket, is_in_path ? "" : ".", region,
                      text_starts(region, "cn-") ? ".cn" : "");
    buffer_printf(url, "/%s%s", is_in_path ? bucket : "", is_in_path ? "/" : "");
    buffer_free(&setting);
    return true;
}

/* ---- Requests ---- */

static bool prepare(const StoreRequest *request, const Credentials *credentials, Transfer *transfer, Error *err) {
    Buffer *url = &transfer->url;
    char region[64];
    find_region(request->bucket, NULL, region);
    if (!put_bucket(url, request->bucket, region, err))
        return false;
    if (request->action == ACTION_LIST) {
        buffer_puts(url, request->page ? "?continuation-token=" : "?");
        transfer_escape(url, request->page ? request->page : "", "");
        buffer_printf(url, "%sdelimiter=%%2F&encoding-type=url&list-type=2&prefix=", request->page ? "&" : "");
    }
    transfer_escape(url, request->key, request->action == ACTION_LIST ? "" : "/");
    if (request->action == ACTION_READ)
        text_list_add(&transfer->headers, "If-Match: %s", request->version);
    if (request->action == ACTION_WRITE) {
        text_list_add(&transfer->headers, "Content-Type: application/octet-stream");
        transfer->body = request->data;
    }
    transfer->method = request->action == ACTION_WRITE ? "PUT" : request->action == ACTION_DELETE ? "DELETE" : NULL;
    return !credentials->origin || s3_sign(transfer, credentials, region, err);
}

/* ---- Listings ---- */

typedef struct {
    Listing *listing;
    Listed next;
    bool has_size, is_encoded, is_truncated, is_listing;
} Page;

static bool take_element(void *context, int depth, const char *name, const char *text, Error *err) {
    Page *page = context;
    Listing *listing = page->listing;
    if (depth == 3 && (text_equal(name, "Key") || text_equal(name, "Prefix")))
        return (page->next.key = arena_copy(&listing->arena, text)) || error_memory(err);
    if (depth == 2 && text_equal(name, "NextContinuationToken") && *text)
        return (listing->next_page = arena_copy(&listing->arena, text)) || error_memory(err);
    if (depth == 3 && text_equal(name, "Size"))
        page->has_size = decimal_integer(text_bytes(text), &page->next.info.size);
    if (depth == 3 && text_equal(name, "ETag"))
        snprintf(page->next.info.version, MOST_VERSION_BYTES, "%s", text);
    if (depth == 3 && text_equal(name, "LastModified"))
        page->next.info.mtime_ns = parse_utc_ns(text);
    page->is_encoded |= depth == 2 && text_equal(name, "EncodingType") && text_equal(text, "url");
    page->is_truncated |= depth == 2 && text_equal(name, "IsTruncated") && text_equal(text, "true");
    page->is_listing |= depth == 1 && text_starts(name, "ListBucket");
    if (depth != 2 || !text_any(name, text_equal, LIST("Contents", "CommonPrefixes")))
        return true;
    Listed listed = page->next;
    bool is_whole = listed.key && (page->has_size || text_equal(name, "CommonPrefixes"));
    page->next = (Listed){0};
    page->has_size = false;
    return is_whole ? array_push(&listing->all, listed, err)
                    : error_set(err, ERROR_MALFORMED, "an object has no key or size");
}

/* In place. A plus is a space. */
static void decode(char *key) {
    char *out = key;
    for (; *key; key++) {
        bool is_escape = *key == '%' && isxdigit((uint8_t)key[1]) && isxdigit((uint8_t)key[2]);
        *out++ = (char)(is_escape ? strtol((char[]){key[1], key[2], '\0'}, NULL, 16) : *key == '+' ? ' ' : *key);
        key += is_escape ? 2 : 0;
    }
    *out = '\0';
}

static bool read_page(Bytes body, Listing *listing, Error *err) {
    Page page = {.listing = listing};
    size_t first = listing->all.count;
    listing->next_page = NULL;
    if (!xml_visit(body, take_element, &page, err))
        return false;
    for (size_t i = first; page.is_encoded && i < listing->all.count; i++)
        decode((char *)listing->all.items[i].key);
    if (!page.is_listing || (page.is_truncated && !listing->next_page))
        return error_set(err, ERROR_MALFORMED, "it is no page of ListObjectsV2");
    listing->next_page = page.is_truncated ? listing->next_page : NULL;
    return true;
}

/* ---- Refusals ---- */

static Refusal judge(const StoreRequest *request, const TransferReply *reply, char code[64]) {
    Bytes body = buffer_bytes(&reply->body);
    char named[64], region[64];
    xml_find(body, "Code", code, 64);
    const char *moved_to = *reply->region || !xml_find(body, "Region", named, sizeof named) ? reply->region : named;
    if (s3_is_region(moved_to) && (reply->status / 100 == 3 || reply->status == 400) && !text_contains(code, "Token")) {
        find_region(request->bucket, moved_to, region);
        return REFUSED_MOVED;
    }
    if (text_any(code, text_equal, LIST("ExpiredToken", "TokenRefreshRequired", "InvalidToken")))
        return REFUSED_EXPIRED;
    if (text_any(code, text_equal, LIST("InvalidAccessKeyId", "SignatureDoesNotMatch")))
        return REFUSED_WRONG_KEYS;
    if (text_equal(code, "NoSuchBucket") || (reply->status == 404 && request->action == ACTION_LIST))
        return REFUSED_NO_BUCKET;
    if (reply->status == 404 || reply->status == 412 || reply->status == 416)
        return REFUSED_GONE;
    bool is_denied = reply->status == 401 || (reply->status == 403 && !text_equal(code, "RequestTimeTooSkewed"));
    return is_denied ? REFUSED_PERMISSION : REFUSED_OTHERWISE;
}

/* Some stores leave the quotes out in one of the two places. */
static bool is_other_version(const StoreRequest *request, const TransferReply *reply) {
    const char *wanted = request->version + strspn(request->version, "\"");
    return *reply->etag && !memmem(reply->etag, strlen(reply->etag), wanted, strcspn(wanted, "\""));
}

static CredentialSource source = {s3_find_credentials, .lock = PTHREAD_MUTEX_INITIALIZER};

const Store store_s3 = {"s3://",         &source,   "set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
                        prepare,         read_page, judge,
                        is_other_version};
