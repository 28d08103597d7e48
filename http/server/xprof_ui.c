#include "http/server/xprof_ui.h"

#include "analyzer/base/file.h"
#include "analyzer/base/text.h"

const char xprof_ui_policy[] = "default-src 'self'; object-src 'none'; frame-ancestors 'self'; "
                               "script-src 'self' 'unsafe-inline' 'unsafe-eval' https://www.gstatic.com; "
                               "style-src 'self' 'unsafe-inline' https://www.gstatic.com https://fonts.googleapis.com; "
                               "font-src 'self' data: https://fonts.gstatic.com; img-src 'self' data: blob:; "
                               "connect-src 'self' data: https://www.gstatic.com";

#define HTML "text/html; charset=utf-8"
#define SCRIPT "text/javascript; charset=utf-8"

typedef struct {
    const char *name, *content_type;
} UiFile;

static const UiFile files[] = {
    {"index.html", HTML},
    {"index.js", SCRIPT},
    {"bundle.js", SCRIPT},
    {"runtime.js", SCRIPT},
    {"zone.js", SCRIPT},
    {"styles.css", "text/css; charset=utf-8"},
    {"materialicons.woff2", "font/woff2"},
    {"material_symbols_outlined.woff2", "font/woff2"},
    {"trace_viewer_index.html", HTML},
    {"trace_viewer_index.js", SCRIPT},
    {"trace_viewer_v2.js", SCRIPT},
    {"trace_viewer_v2.wasm", "application/wasm"},
};

static const UiFile *find_file(const char *name) {
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (text_equal(files[i].name, name))
            return &files[i];
    return NULL;
}

bool xprof_ui_has(const char *name) { return find_file(name) != NULL; }

static bool copy_file(const File *file, Reply *reply, Error *err) {
    char block[16 << 10];
    for (uint64_t offset = 0; offset < file->size; offset += sizeof block) {
        size_t size = min_size(sizeof block, file->size - offset);
        if (!file_read(file, offset, block, size, err))
            return false;
        buffer_append(reply_body(reply), block, size);
        if (!reply_flush(reply, err))
            return false;
    }
    return true;
}

static bool send_file(const Request *request, const char *name, Reply *reply, Error *err) {
    const UiFile *known = find_file(name);
    if (!known)
        return error_set(err, ERROR_NOT_FOUND, "XProf's frontend has no file '%.200s'", name);
    const char *path = arena_printf(request->arena, "%s/%s", request->site->settings.xprof_ui, known->name);
    if (!path)
        return error_memory(err);
    File file;
    if (!file_open(path, &file, err)) {
        err->kind = ERROR_NOT_FOUND; /* Releases differ in the files that they have. */
        return error_context(err, "%s", path);
    }
    reply_set_type(reply, known->content_type);
    bool ok = copy_file(&file, reply, err);
    file_close(&file);
    return ok;
}

bool xprof_ui_file(const Request *request, Reply *reply, Error *err) {
    return send_file(request, strrchr(request->path, '/') + 1, reply, err);
}

bool xprof_ui_page(const Request *request, Reply *reply, Error *err) {
    return send_file(request, "index.html", reply, err);
}
