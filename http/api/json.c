#include "http/api/json.h"

#include <math.h>

void json_integer(Buffer *out, int64_t value) {
    const int64_t limit = (int64_t)1 << 53;
    const char *quote = value >= limit || value <= -limit ? "\"" : "";
    buffer_puts(out, quote);
    buffer_int(out, value);
    buffer_puts(out, quote);
}

void json_real(Buffer *out, double value) {
    if (isfinite(value))
        buffer_double(out, value);
    else
        buffer_puts(out, "null");
}

void json_texts(Buffer *out, const char *before, const TextList *list) {
    buffer_puts(out, before);
    buffer_putc(out, '[');
    for (size_t i = 0; i < list->texts.count; i++) {
        buffer_puts(out, i ? "," : "");
        buffer_json_string(out, list->texts.items[i]);
    }
    buffer_putc(out, ']');
}
