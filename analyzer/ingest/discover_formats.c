#include "analyzer/ingest/discover_formats.h"

#include "analyzer/base/text.h"

/* The first match wins. */
static const FileFormat formats[] = {
    {"xplane.pb", FILE_HOST, "xspace", "XSpace", true},
    {"xplane.riegeli", FILE_HOST, "xplane.riegeli", "XSpace in a Riegeli container (.xplane.riegeli)", false},
    {"pftrace", FILE_HOST, "pftrace", "a Perfetto trace (.pftrace)", false},
    {"trace.json.gz", FILE_OTHER_TRACE, "chrome", "Chrome trace JSON", false},
    {"trace.json", FILE_OTHER_TRACE, "chrome", "Chrome trace JSON", false},
    {"trace", FILE_OTHER_TRACE, "trace", "the Trace proto of TensorFlow 1", false},
    {"overview_page.json", FILE_SIDE, "results", "finished results without their trace", false},
    {"overview_page.pb", FILE_SIDE, "results", "finished results without their trace", false},
    {"input_pipeline.pb", FILE_SIDE, "results", "finished results without their trace", false},
    {"tensorflow_stats.pb", FILE_SIDE, "results", "finished results without their trace", false},
    {"hlo_proto.pb", FILE_SIDE, "hlo", "XLA programs without their trace", false},
    {"json.gz", FILE_SIDE, "json", "JSON", false},
    {"json", FILE_SIDE, "json", "JSON", false},
};

const FileFormat *file_format_of(const char *file_name) {
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (!text_ends(file_name, formats[i].suffix))
            continue;
        size_t stem = strlen(file_name) - strlen(formats[i].suffix);
        /* A profiler that knows no host name writes a bare "xplane.pb". */
        if (stem ? file_name[stem - 1] == '.' : formats[i].readable)
            return &formats[i];
    }
    return NULL;
}

const FileFormat *file_format_default(void) { return &formats[0]; }

bool file_format_check(const char *name, Error *err) {
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (text_equal(formats[i].name, name) && !formats[i].readable)
            return error_set(err, ERROR_UNSUPPORTED,
                             "is %s, which Contrail does not read; it reads XSpace (.xplane.pb)",
                             formats[i].description);
    return true;
}
