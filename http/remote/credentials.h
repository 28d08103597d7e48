/* credentials.h: finds credentials, and keeps them until shortly before they expire. Safe from any thread.
 * No message holds any part of them, nor of a reply that might repeat them. */
#pragma once

#include <cjson/cJSON.h>
#include <pthread.h>
#include <time.h>

#include "http/remote/transfer.h"

typedef struct {
    const char *origin; /* Where they came from, for messages. NULL for none: requests are then anonymous. */
    char key_id[160], secret[160];
    char token[8192];
    time_t expires; /* 0 for never. */
} Credentials;

typedef struct {
    /* Fills zeroed credentials. Finding none is no failure. */
    bool (*find)(Credentials *credentials, Error *err);
    pthread_mutex_t lock;
    Credentials kept;
    time_t looked_at, kept_until;
    bool has_failed; /* The last look did, and that too is kept for a moment. */
    Error failure;
} CredentialSource;

bool credentials_get(CredentialSource *source, Credentials *credentials, Error *err);
/* After a refusal: the next call looks again, unless another thread has done so since `refused` was handed out.
 * If there were none, it does so a few seconds after the last look. */
void credentials_forget(CredentialSource *source, const Credentials *refused);

/* ---- For the sources ---- */

bool gcs_find_credentials(Credentials *credentials, Error *err);
bool s3_find_credentials(Credentials *credentials, Error *err);

/* The first megabyte of a file, less any blanks at its end. Leaves the reason in errno. */
bool credentials_read_file(const char *path, Buffer *text);
/* Copies a value, which may be NULL, into one of the fields. */
#define credentials_set(field, value, err) credentials_copy(field, sizeof(field), value, err)
bool credentials_copy(char *field, size_t room, const char *value, Error *err);

/* NULL unless the object has a string of that name. */
static inline const char *json_member_text(const cJSON *object, const char *name) {
    return cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, name));
}
/* cJSON_ParseWithLength, which is not safe from several threads at once. */
cJSON *json_parse(Bytes text);
/* "2026-01-31T12:00:00.250Z" as Unix time in nanoseconds; 0 for NULL or for other text. */
int64_t parse_utc_ns(const char *text);
