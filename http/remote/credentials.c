#include "http/remote/credentials.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "analyzer/base/text.h"

enum { RENEW_EARLY_SECONDS = 60, LOOK_AGAIN_SECONDS = 300, SOON_SECONDS = 3, MOST_FILE_BYTES = 1 << 20 };

/* With the lock held. Credentials that cannot be renewed serve until they do expire. */
static void look(CredentialSource *source, time_t now) {
    Credentials found = {0};
    source->has_failed = !source->find(&found, &source->failure);
    source->looked_at = time(NULL);
    source->kept_until = source->looked_at + SOON_SECONDS;
    if ((source->has_failed || !found.origin) && now < source->kept.expires) {
        source->has_failed = false;
    } else if (source->has_failed) {
        source->failure.kind = source->failure.kind == ERROR_FORBIDDEN ? ERROR_REMOTE : source->failure.kind;
    } else {
        source->kept = found;
        source->kept_until =
            max_i64(source->kept_until, found.expires ? found.expires - RENEW_EARLY_SECONDS : now + LOOK_AGAIN_SECONDS);
    }
}

bool credentials_get(CredentialSource *source, Credentials *credentials, Error *err) {
    pthread_mutex_lock(&source->lock);
    time_t now = time(NULL);
    if (now >= source->kept_until)
        look(source, now);
    bool ok = !source->has_failed;
    if (!ok)
        *err = source->failure;
    *credentials = source->kept;
    pthread_mutex_unlock(&source->lock);
    return ok;
}

void credentials_forget(CredentialSource *source, const Credentials *refused) {
    pthread_mutex_lock(&source->lock);
    if (!source->has_failed && text_equal(source->kept.token, refused->token) &&
        text_equal(source->kept.key_id, refused->key_id)) {
        source->kept_until = refused->origin ? 0 : source->looked_at + SOON_SECONDS;
        source->kept.expires = 0;
    }
    pthread_mutex_unlock(&source->lock);
}

static void read_stream(FILE *stream, Buffer *text) {
    char piece[4096];
    for (size_t size; text->size < MOST_FILE_BYTES && (size = fread(piece, 1, sizeof piece, stream));)
        buffer_append(text, piece, size);
    while (text->size && isspace((uint8_t)text->data[text->size - 1]))
        text->size--;
}

bool credentials_read_file(const char *path, Buffer *text) {
    FILE *stream = fopen(path, "re");
    if (!stream)
        return false;
    read_stream(stream, text);
    fclose(stream);
    return true;
}

bool credentials_copy(char *field, size_t room, const char *value, Error *err) {
    return (size_t)snprintf(field, room, "%s", value ? value : "") < room ||
           error_set(err, ERROR_FORBIDDEN, "a part of the credentials is longer than the limit of %zu bytes", room - 1);
}

cJSON *json_parse(Bytes text) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    cJSON *parsed = cJSON_ParseWithLength((const char *)text.data, text.size);
    pthread_mutex_unlock(&lock);
    return parsed;
}

int64_t parse_utc_ns(const char *text) {
    struct tm parts = {0};
    const char *rest = text ? strptime(text, "%Y-%m-%dT%H:%M:%S", &parts) : NULL;
    if (!rest || parts.tm_year < 70 || parts.tm_year > 300)
        return 0;
    int64_t ns = (int64_t)timegm(&parts) * 1000000000;
    rest += *rest == '.';
    for (int64_t unit = 100000000; isdigit((uint8_t)*rest); unit /= 10)
        ns += unit * (*rest++ - '0');
    return strptime(rest, "%z", &parts) ? ns - parts.tm_gmtoff * 1000000000 : ns;
}
