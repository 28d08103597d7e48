#include "analyzer/base/text.h"

bool text_ends(const char *text, const char *suffix) {
    size_t size = strlen(text), suffix_size = strlen(suffix);
    return size >= suffix_size && text_equal(text + size - suffix_size, suffix);
}

bool text_any(const char *text, bool (*test)(const char *, const char *), const char *const *list) {
    for (; *list; list++)
        if (test(text, *list))
            return true;
    return false;
}

size_t text_char_size(const uint8_t *data, size_t size) {
    uint8_t lead = data[0];
    if (lead < 0x80)
        return 1;
    size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    if (lead < 0xc2 || lead > 0xf4 || size < length)
        return 0;
    /* The second byte's range rules out overlong forms, surrogates and values past U+10FFFF. */
    uint8_t low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    uint8_t high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    if (data[1] < low || data[1] > high)
        return 0;
    for (size_t i = 2; i < length; i++)
        if ((data[i] & 0xc0) != 0x80)
            return 0;
    return length;
}

static size_t clean_char_size(Bytes bytes, size_t at) {
    return bytes.data[at] ? text_char_size(bytes.data + at, bytes.size - at) : 0;
}

bool text_is_clean(Bytes bytes) {
    for (size_t at = 0, step; at < bytes.size; at += step) {
        step = clean_char_size(bytes, at);
        if (!step)
            return false;
    }
    return true;
}

char *text_clean_copy(Arena *arena, Bytes bytes) {
    static const uint8_t replacement[] = {0xef, 0xbf, 0xbd};
    if (text_is_clean(bytes))
        return arena_copy_n(arena, bytes.data, bytes.size);
    char *copy = arena_new(arena, char, bytes.size * sizeof replacement + 1), *out = copy;
    for (size_t at = 0; copy && at < bytes.size;) {
        size_t step = clean_char_size(bytes, at), written = step ? step : sizeof replacement;
        memcpy(out, step ? bytes.data + at : replacement, written);
        out += written;
        at += step ? step : 1;
    }
    return copy;
}
