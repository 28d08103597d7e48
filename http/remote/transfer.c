#include "http/remote/transfer.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "analyzer/base/env.h"
#include "analyzer/base/hash.h"
#include "analyzer/base/text.h"
#include "http/remote/curl_pool.h"

enum {
    MOST_TRIES = 8,
    MOST_CONNECT_TRIES = 2,
    FIRST_PAUSE_MS = 100, /* Each is twice the last, less up to a half at random. */
    CONNECT_MS = 4000,
    LOCAL_CONNECT_MS = 1000,
    STALL_SECONDS = 20,
    LOCAL_STALL_SECONDS = 3,
    MOST_REPLY_BYTES = 32 << 20,
};

void transfer_escape(Buffer *out, const char *text, const char *kept) {
    for (; *text; text++) {
        if (isalnum((uint8_t)*text) || strchr("-._~", *text) || strchr(kept, *text))
            buffer_putc(out, *text);
        else
            buffer_printf(out, "%%%02X", (uint8_t)*text);
    }
}

Bytes transfer_host(const char *url) {
    const char *scheme_end = strstr(url, "://"), *start = scheme_end ? scheme_end + strlen("://") : url;
    size_t size = strcspn(start, "/?#");
    const char *at = memrchr(start, '@', size), *host = at ? at + 1 : start;
    return (Bytes){(const uint8_t *)host, size - (size_t)(host - start)};
}

void transfer_put_base(Buffer *url, const char *setting, const char *scheme) {
    size_t size = strlen(setting);
    while (size && setting[size - 1] == '/')
        size--;
    if (!text_contains(setting, "://"))
        buffer_printf(url, "%s://", scheme);
    buffer_append(url, setting, size);
}

/* ---- One try ---- */

typedef struct {
    const Transfer *transfer;
    TransferReply *reply;
    uint64_t received, first_byte; /* The second is where the body starts in the object. */
    bool has_enough;
} Attempt;

static bool is_of_range(const Attempt *attempt) {
    return attempt->transfer->range_size && transfer_succeeded(attempt->reply);
}

static void keep_header(const char *line, const char *name, char *value, size_t room) {
    if (!text_starts_any_case(line, name))
        return;
    line += strlen(name) + strspn(line + strlen(name), " \t");
    snprintf(value, room, "%.*s", (int)strcspn(line, "\r\n"), line);
}

static size_t take_header(const char *data, size_t one, size_t size, void *context) {
    Attempt *attempt = context;
    TransferReply *reply = attempt->reply;
    char line[256], range[80] = "";
    snprintf(line, sizeof line, "%.*s", (int)min_size(size, sizeof line - 1), data);
    if (text_starts(line, "HTTP/"))
        reply->status = strtol(line + strcspn(line, " "), NULL, 10);
    keep_header(line, "x-amz-bucket-region:", reply->region, sizeof reply->region);
    keep_header(line, "x-goog-generation:", reply->generation, sizeof reply->generation);
    keep_header(line, "etag:", reply->etag, sizeof reply->etag);
    keep_header(line, "content-range: bytes", range, sizeof range);
    const char *slash = strchr(range, '/');
    if (slash) {
        attempt->first_byte = strtoull(range, NULL, 10);
        reply->object_size = strtoull(slash + 1, NULL, 10);
    }
    return one * size;
}

static size_t take_body(const char *data, size_t one, size_t size, void *context) {
    Attempt *attempt = context;
    const Transfer *transfer = attempt->transfer;
    Buffer *body = &attempt->reply->body;
    uint64_t at = attempt->first_byte + attempt->received;
    attempt->received += size *= one;
    if (!is_of_range(attempt)) {
        buffer_append(body, data, size);
        return body->failed || body->size > MOST_REPLY_BYTES ? 0 : size;
    }
    uint64_t next = transfer->range_offset + body->size, end = transfer->range_offset + transfer->range_size;
    if (at <= next && next < at + size)
        buffer_append(body, data + (next - at), min_size(at + size, end) - next);
    attempt->has_enough = body->size == transfer->range_size;
    return body->failed || at + size > end ? 0 : size;
}

static int ask_to_go_on(void *context, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d) {
    (void)a, (void)b, (void)c, (void)d;
    Error ignored;
    return !progress_check(((const Attempt *)context)->transfer->progress, &ignored);
}

static void set_up(const Curl *curl, CURL *handle, Attempt *attempt, const char *url) {
    const Transfer *transfer = attempt->transfer;
    char range[48];
    snprintf(range, sizeof range, "%" PRIu64 "-%" PRIu64, transfer->range_offset,
             transfer->range_offset + transfer->range_size - 1);
    curl->set(handle, CURLOPT_URL, url);
    curl->set(handle, CURLOPT_PATH_AS_IS, 1L);
    curl->set(handle, CURLOPT_NOSIGNAL, 1L);
    curl->set(handle, CURLOPT_USERAGENT, "contrail");
    curl->set(handle, CURLOPT_BUFFERSIZE, 256L << 10);
    curl->set(handle, CURLOPT_RANGE, transfer->range_size ? range : NULL);
    curl->set(handle, CURLOPT_CONNECTTIMEOUT_MS, (long)(transfer->is_local ? LOCAL_CONNECT_MS : CONNECT_MS));
    curl->set(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl->set(handle, CURLOPT_LOW_SPEED_TIME, (long)(transfer->is_local ? LOCAL_STALL_SECONDS : STALL_SECONDS));
    curl->set(handle, CURLOPT_HEADERFUNCTION, take_header);
    curl->set(handle, CURLOPT_HEADERDATA, attempt);
    curl->set(handle, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl->set(handle, CURLOPT_WRITEFUNCTION, take_body);
    curl->set(handle, CURLOPT_WRITEDATA, attempt);
    curl->set(handle, CURLOPT_XFERINFOFUNCTION, ask_to_go_on);
    curl->set(handle, CURLOPT_XFERINFODATA, attempt);
    curl->set(handle, CURLOPT_NOPROGRESS, 0L);
    if (transfer->is_local)
        curl->set(handle, CURLOPT_PROXY, "");
    const char *authorities = env_setting("SSL_CERT_FILE");
    if (authorities)
        curl->set(handle, CURLOPT_CAINFO, authorities);
    if (transfer->body.data) {
        curl->set(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)transfer->body.size);
        curl->set(handle, CURLOPT_POSTFIELDS, transfer->body.data);
    }
    curl->set(handle, CURLOPT_CUSTOMREQUEST, transfer->method);
}

static CURLcode try_once(const Curl *curl, const Transfer *transfer, const char *url, TransferReply *reply) {
    Attempt attempt = {transfer, reply, 0, 0, false};
    *reply = (TransferReply){.body = {reply->body.data, .capacity = reply->body.capacity}};
    struct curl_slist *headers = NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < transfer->headers.texts.count; i++) {
        struct curl_slist *longer = curl->list_add(headers, transfer->headers.texts.items[i]);
        ok = longer != NULL;
        headers = ok ? longer : headers;
    }
    CURL *handle = ok ? curl_pool_take() : NULL;
    CURLcode code = CURLE_OUT_OF_MEMORY;
    if (handle) {
        set_up(curl, handle, &attempt, url);
        curl->set(handle, CURLOPT_HTTPHEADER, headers);
        code = curl->perform(handle);
        curl_pool_give_back(handle);
    }
    curl->list_free(headers);
    if (reply->body.failed)
        return CURLE_OUT_OF_MEMORY;
    /* An object that has shrunk has less to give, which its size then tells. */
    bool has_shrunk = reply->object_size && reply->object_size < transfer->range_offset + transfer->range_size;
    return attempt.has_enough ? CURLE_OK : !code && is_of_range(&attempt) && !has_shrunk ? CURLE_PARTIAL_FILE : code;
}

/* ---- Trying again ---- */

static bool may_pass(CURLcode code, long status) {
    if (code == CURLE_OK)
        return status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504);
    return code == CURLE_PARTIAL_FILE || code == CURLE_RECV_ERROR || code == CURLE_SEND_ERROR ||
           code == CURLE_GOT_NOTHING || code == CURLE_HTTP2 || code == CURLE_HTTP2_STREAM ||
           (code == CURLE_OPERATION_TIMEDOUT && status);
}

static bool is_unreachable(CURLcode code, long status) {
    return code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_COULDNT_RESOLVE_PROXY || code == CURLE_COULDNT_CONNECT ||
           code == CURLE_SSL_CONNECT_ERROR || (code == CURLE_OPERATION_TIMEDOUT && !status);
}

static bool pause_after(int tries, Progress progress, Error *err) {
    enum { TICK_MS = 10 };
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t most_ms = (uint64_t)FIRST_PAUSE_MS << (tries - 1);
    uint64_t pause_ms = most_ms - hash_mix(0, (uint64_t)now.tv_nsec) % (most_ms / 2);
    for (uint64_t slept_ms = 0; slept_ms < pause_ms; slept_ms += TICK_MS) {
        if (!progress_check(progress, err))
            return false;
        nanosleep(&(struct timespec){.tv_nsec = TICK_MS * 1000000L}, NULL);
    }
    return true;
}

static bool try_until_settled(const Curl *curl, const Transfer *transfer, const char *url, TransferReply *reply,
                              Error *err) {
    for (int tries = 1, connect_failures = 0;; tries++) {
        CURLcode code = try_once(curl, transfer, url, reply);
        bool is_lost = is_unreachable(code, reply->status);
        bool goes_on = is_lost ? !transfer->is_local && ++connect_failures < MOST_CONNECT_TRIES
                               : may_pass(code, reply->status) && tries < (transfer->is_local ? 3 : MOST_TRIES);
        if (goes_on && !pause_after(tries, transfer->progress, err))
            return false;
        if (goes_on)
            continue;
        if (code == CURLE_OK)
            return true;
        if (code == CURLE_OUT_OF_MEMORY)
            return error_memory(err);
        if (code == CURLE_ABORTED_BY_CALLBACK)
            return error_set(err, ERROR_IO, "the transfer was cancelled");
        Bytes host = transfer_host(url);
        return error_set(err, ERROR_REMOTE,
                         is_lost ? "cannot reach %.*s (%s); check the network, and any proxy or endpoint that is set"
                                 : "the transfer from %.*s failed (%s)",
                         (int)host.size, (const char *)host.data, curl->describe(code));
    }
}

bool transfer_run(Transfer *transfer, TransferReply *reply, Error *err) {
    const char *url = buffer_text(&transfer->url);
    const Curl *curl = curl_pool_library(err);
    bool ok = curl && ((!transfer->url.failed && !transfer->headers.failed) || error_memory(err));
    if (ok && !text_starts(url, "http://") && !text_starts(url, "https://"))
        ok = error_set(err, ERROR_USAGE, "an endpoint must start with http:// or https://");
    for (size_t i = 0; ok && i < transfer->headers.texts.count; i++)
        ok = !strpbrk(transfer->headers.texts.items[i], "\r\n") ||
             error_set(err, ERROR_FORBIDDEN, "the credentials have a line break in them");
    ok = ok && try_until_settled(curl, transfer, url, reply, err);
    transfer_free(transfer);
    return ok;
}

void transfer_free(Transfer *transfer) {
    buffer_free(&transfer->url);
    text_list_free(&transfer->headers);
}
