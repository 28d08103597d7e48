/* AWS's shared files ~/.aws/credentials and ~/.aws/config. */
#include <stdio.h>

#include "analyzer/base/env.h"
#include "analyzer/base/text.h"
#include "http/remote/s3_parts.h"

static char *trimmed(char *text) {
    text += strspn(text, " \t");
    for (size_t size = strlen(text); size && strchr(" \t\r", text[size - 1]); size--)
        text[size - 1] = '\0';
    return text;
}

/* An indented line belongs to a setting of one service, and is passed over. Without a name, the profile's own
 * is its value. */
static const char *find_setting(char *text, const char *profile, const char *name) {
    bool is_inside = false;
    while (text) {
        char *line = strsep(&text, "\n");
        if (*line == '[') {
            line[strcspn(line, "]")] = '\0';
            char *section = trimmed(line + 1);
            is_inside =
                text_equal(text_starts(section, "profile ") ? trimmed(section + strlen("profile")) : section, profile);
            if (is_inside && !name)
                return profile;
        } else if (is_inside && *line != ' ' && *line != '\t') {
            char *key = strsep(&line, "=");
            if (line && text_equal(trimmed(key), name))
                return trimmed(line);
        }
    }
    return NULL;
}

static bool read_setting(const char *variable, const char *usual_name, const char *name, Buffer *value) {
    const char *named = env_setting(variable), *home = env_setting("HOME");
    const char *profile = env_setting("AWS_PROFILE"), *found = NULL;
    Buffer path = {0}, text = {0};
    buffer_printf(&path, "%s/.aws/%s", home ? home : "", usual_name);
    if (credentials_read_file(named ? named : buffer_text(&path), &text) && *buffer_text(&text))
        found = find_setting(text.data, profile ? profile : "default", name);
    value->size = 0;
    buffer_puts(value, found ? found : "");
    buffer_free(&path);
    buffer_free(&text);
    return *buffer_text(value);
}

bool s3_profile_setting(const char *name, Buffer *value) {
    return read_setting("AWS_SHARED_CREDENTIALS_FILE", "credentials", name, value) ||
           read_setting("AWS_CONFIG_FILE", "config", name, value);
}

bool s3_is_region(const char *text) {
    return *text && strlen(text) < 64 &&
           !text[strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-")];
}

void s3_default_region(char region[64]) {
    Buffer value = {0};
    const char *name = env_setting("AWS_REGION");
    name = name ? name : env_setting("AWS_DEFAULT_REGION");
    name = name || !s3_profile_setting("region", &value) ? name : buffer_text(&value);
    snprintf(region, 64, "%s", name && s3_is_region(name) ? name : "us-east-1");
    buffer_free(&value);
}
