/* Google Cloud Storage, by its JSON API. */
#include <stdio.h>

#include "analyzer/base/decimal.h"
#include "analyzer/base/env.h"
#include "analyzer/base/text.h"
#include "http/remote/store.h"

static void put_endpoint(Buffer *url) {
    const char *emulator = env_setting("STORAGE_EMULATOR_HOST");
    const char *other = env_setting("CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE");
    transfer_put_base(url, emulator ? emulator : other ? other : "storage.googleapis.com", emulator ? "http" : "https");
    if (text_ends(buffer_text(url), "/storage/v1"))
        url->size -= strlen("/storage/v1");
}

static void put_parameter(Buffer *url, const char *start, const char *value) {
    if (!value)
        return;
    buffer_puts(url, start);
    transfer_escape(url, value, "");
}

static bool prepare(const StoreRequest *request, const Credentials *credentials, Transfer *transfer, Error *err) {
    (void)err;
    Buffer *url = &transfer->url;
    put_endpoint(url);
    buffer_printf(url, "%s/storage/v1/b/%s/o", request->action == ACTION_WRITE ? "/upload" : "", request->bucket);
    if (credentials->origin)
        text_list_add(&transfer->headers, "Authorization: Bearer %s", credentials->token);
    if (request->action == ACTION_LIST) {
        buffer_puts(url, "?delimiter=%2F&fields=nextPageToken,prefixes,items(name,size,generation,updated)");
        put_parameter(url, "&prefix=", *request->key ? request->key : NULL);
        put_parameter(url, "&pageToken=", request->page);
    } else if (request->action == ACTION_WRITE) {
        put_parameter(url, "?uploadType=media&name=", request->key);
        text_list_add(&transfer->headers, "Content-Type: application/octet-stream");
        transfer->body = request->data;
    } else {
        put_parameter(url, "/", request->key);
        transfer->method = request->action == ACTION_DELETE ? "DELETE" : NULL;
    }
    if (request->action == ACTION_READ) {
        put_parameter(url, "?alt=media&generation=", request->version);
        /* Otherwise an object with Content-Encoding: gzip is inflated on its way, and has no ranges. */
        text_list_add(&transfer->headers, "Accept-Encoding: gzip");
    }
    return true;
}

static bool add_object(const cJSON *item, Listing *listing, Error *err) {
    const char *name = json_member_text(item, "name"), *size = json_member_text(item, "size");
    const cJSON *generation = cJSON_GetObjectItemCaseSensitive(item, "generation");
    Listed listed = {.info.mtime_ns = parse_utc_ns(json_member_text(item, "updated"))};
    char *version = listed.info.version;
    if (!name || !size || !decimal_integer(text_bytes(size), &listed.info.size) ||
        !(cJSON_IsString(generation) || cJSON_IsNumber(generation)))
        return error_set(err, ERROR_MALFORMED, "an object has no name, size or generation");
    if (cJSON_IsNumber(generation)) /* As emulators have it. */
        snprintf(version, MOST_VERSION_BYTES, "%.0f", generation->valuedouble);
    else
        snprintf(version, MOST_VERSION_BYTES, "%s", generation->valuestring);
    listed.key = arena_copy(&listing->arena, name);
    return listed.key ? array_push(&listing->all, listed, err) : error_memory(err);
}

static bool add_folder(const cJSON *prefix, Listing *listing, Error *err) {
    if (!cJSON_IsString(prefix))
        return error_set(err, ERROR_MALFORMED, "a prefix is no string");
    Listed listed = {.key = arena_copy(&listing->arena, prefix->valuestring)};
    return listed.key ? array_push(&listing->all, listed, err) : error_memory(err);
}

static const cJSON *first_in(const cJSON *page, const char *name) {
    const cJSON *list = cJSON_GetObjectItemCaseSensitive(page, name);
    return list ? list->child : NULL;
}

static bool read_page(Bytes body, Listing *listing, Error *err) {
    cJSON *page = json_parse(body);
    bool ok = cJSON_IsObject(page) || error_set(err, ERROR_MALFORMED, "it is no JSON object");
    for (const cJSON *item = first_in(page, "items"); ok && item; item = item->next)
        ok = add_object(item, listing, err);
    for (const cJSON *prefix = first_in(page, "prefixes"); ok && prefix; prefix = prefix->next)
        ok = add_folder(prefix, listing, err);
    const char *next = json_member_text(page, "nextPageToken");
    listing->next_page = next && *next ? arena_copy(&listing->arena, next) : NULL;
    ok = ok && (listing->next_page || !next || !*next || error_memory(err));
    cJSON_Delete(page);
    return ok;
}

static Refusal judge(const StoreRequest *request, const TransferReply *reply, char code[64]) {
    cJSON *body = json_parse(buffer_bytes(&reply->body));
    const char *reason =
        json_member_text(first_in(cJSON_GetObjectItemCaseSensitive(body, "error"), "errors"), "reason");
    snprintf(code, 64, "%s", reason ? reason : "");
    cJSON_Delete(body);
    bool names_object = request->action == ACTION_READ || request->action == ACTION_DELETE;
    switch (reply->status) {
    case 401:
        return REFUSED_EXPIRED;
    case 403:
        return REFUSED_PERMISSION;
    case 404:
        return names_object ? REFUSED_GONE : REFUSED_NO_BUCKET;
    case 412:
    case 416:
        return REFUSED_GONE;
    default:
        return REFUSED_OTHERWISE;
    }
}

static bool is_other_version(const StoreRequest *request, const TransferReply *reply) {
    return *reply->generation && !text_equal(reply->generation, request->version);
}

static CredentialSource source = {gcs_find_credentials, .lock = PTHREAD_MUTEX_INITIALIZER};

const Store store_gcs = {
    "gs://",         &source,   "run 'gcloud auth application-default login', or set GOOGLE_APPLICATION_CREDENTIALS",
    prepare,         read_page, judge,
    is_other_version};
