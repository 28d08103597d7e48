#include "analyzer/base/text.h"
#include "analyzer/hlo/text_parts.h"

static void print_octal(Buffer *out, uint8_t c) {
    buffer_append(out, (uint8_t[]){'\\', '0' + (c >> 6), '0' + (c >> 3 & 7), '0' + (c & 7)}, 4);
}

void hlo_print_quoted(Buffer *out, Bytes bytes) {
    static const char special[] = "\n\r\t\"'\\", letters[] = "nrt\"'\\";
    buffer_putc(out, '"');
    for (size_t i = 0; i < bytes.size; i++) {
        uint8_t c = bytes.data[i];
        const char *found = memchr(special, c, sizeof special - 1);
        if (found)
            buffer_append(out, (char[]){'\\', letters[found - special]}, 2);
        else if (c < ' ' || c > '~')
            print_octal(out, c);
        else
            buffer_putc(out, (char)c);
    }
    buffer_putc(out, '"');
}

/* Control codes are spelled out, but for those in `kept`; NULL keeps all. */
static void print_unquoted(Buffer *out, Bytes bytes, const char *kept) {
    size_t copied = 0;
    for (size_t i = 0; i < bytes.size;) {
        uint8_t c = bytes.data[i];
        if (LIKELY(c >= ' ' && c < 0x7f)) {
            i++;
            continue;
        }
        size_t size = c >= 0x80 ? text_char_size(bytes.data + i, bytes.size - i) : c != 0;
        if (!size || (kept && text_is_control(bytes.data + i) && !strchr(kept, c))) {
            buffer_append(out, bytes.data + copied, i - copied);
            buffer_puts(out, size ? "" : "\xef\xbf\xbd");
            for (size_t k = 0; k < size; k++)
                print_octal(out, bytes.data[i + k]);
            copied = i + max_size(size, 1);
        }
        i += max_size(size, 1);
    }
    if (copied < bytes.size)
        buffer_append(out, bytes.data + copied, bytes.size - copied);
}

void hlo_print_raw(Buffer *out, Bytes bytes) { print_unquoted(out, bytes, NULL); }
void hlo_print_word(Buffer *out, Bytes bytes) { print_unquoted(out, bytes, ""); }

/* XLA asks only that the first brace be closed by the last, with strings skipped. */
static bool is_json_object(Bytes bytes) {
    size_t depth = 0;
    bool in_string = false;
    for (size_t i = 0; i < bytes.size; i++) {
        uint8_t c = bytes.data[i];
        if (!depth && c != '{')
            return false;
        if (c == '"')
            in_string = !in_string;
        else if (in_string)
            i += c == '\\';
        else if (c == '{')
            depth++;
        else if (c == '}' && !--depth)
            return i + 1 == bytes.size;
    }
    return false;
}

void hlo_print_config(Buffer *out, Bytes bytes) {
    if (is_json_object(bytes))
        print_unquoted(out, bytes, "\n\t");
    else
        hlo_print_quoted(out, bytes);
}

void hlo_print_enum(Buffer *out, const ProtobufCEnumDescriptor *descriptor, int value, size_t skipped, bool lower) {
    const ProtobufCEnumValue *known = protobuf_c_enum_descriptor_get_value(descriptor, value);
    if (!known) {
        buffer_int(out, value);
        return;
    }
    for (const char *c = known->name + skipped; *c; c++)
        buffer_putc(out, (char)(lower && *c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : *c));
}

void hlo_print_list(Buffer *out, const char *before, const int64_t *numbers, size_t count) {
    buffer_puts(out, before);
    buffer_putc(out, '{');
    hlo_print_numbers(out, numbers, count);
    buffer_putc(out, '}');
}

void hlo_print_int(Buffer *out, const char *before, int64_t number) {
    buffer_puts(out, before);
    buffer_int(out, number);
}
