#include "cli/replay.h"

#include "analyzer/base/hash.h"
#include "analyzer/base/text.h"
#include "analyzer/store/kept.h"
#include "cli/arguments.h"
#include "cli/console.h"

/* A transcript is each warning with its NUL, another NUL, and the output. */

static bool mix_files(const HostFile *files, size_t count, uint64_t *key) {
    for (size_t i = 0; i < count; i++)
        if (!kept_mix_file(key, &files[i], file_fingerprint_path))
            return false;
    return true;
}

/* False if a file cannot be read. */
static bool transcript_key(const Session *session, const RunInfo *info, uint64_t *key) {
    static const char *const no_matter[] = {"cache_dir", "threads", "memory_limit", "self_profile",
                                            "output",    "format",  "run",          NULL};
    const Arguments *arguments = session->arguments;
    *key = hash_mix_text(hash_mix_text(hash_text(arguments->command->name), info->name), session->writer.format->name);
    *key = hash_mix(hash_mix(*key, session->writer.line_width), output_is_stderr(&session->output));
    for (const Argument *given = arguments->given.items; given < arguments->given.items + arguments->given.count;
         given++)
        if (given->flag && !text_any(given->flag->name, text_equal, no_matter))
            *key = hash_mix_text(hash_mix_text(*key, given->flag->name), given->value ? given->value : "false");
    return mix_files(info->hosts, info->host_count, key) && mix_files(info->programs, info->program_count, key);
}

static bool print(Session *session, Buffer *transcript, Error *err) {
    const char *text = buffer_text(transcript), *end = text + transcript->size;
    for (; text < end && *text; text += strlen(text) + 1)
        console_say("warning", text);
    return text >= end || output_write(&session->output, text + 1, (size_t)(end - text - 1), err);
}

typedef struct {
    Output *output;
    Buffer copy;
} Recorder;

static bool write_and_copy(void *context, const char *data, size_t size, Error *err) {
    Recorder *recorder = context;
    if (recorder->copy.size <= MOST_KEPT_BYTES)
        buffer_append(&recorder->copy, data, size);
    return output_write(recorder->output, data, size, err);
}

bool replay_or_work(Session *session, const RunInfo *info, bool (*work)(void *context, Error *err), void *context,
                    Error *err) {
    uint64_t key, key_after, mishaps = cache_mishaps(session->cache);
    if (info->host_count < KEPT_FROM_HOSTS || !transcript_key(session, info, &key))
        return work(context, err);
    Buffer transcript = {0};
    Recorder recorder = {&session->output, {0}};
    bool ok;
    session->is_finished = true;
    if (kept_recall(session->cache, info->folder, key, &transcript)) {
        ok = print(session, &transcript, err);
    } else {
        transcript.size = 0;
        session->heard = &transcript;
        session->writer.write = write_and_copy;
        session->writer.context = &recorder;
        ok = work(context, err) && writer_finish(&session->writer, err);
        buffer_putc(&transcript, '\0');
        buffer_append(&transcript, recorder.copy.data, recorder.copy.size);
        if (ok && session->heard && !transcript.failed && !recorder.copy.failed &&
            cache_mishaps(session->cache) == mishaps && transcript_key(session, info, &key_after) && key_after == key)
            kept_store(session->cache, info->folder, key, buffer_bytes(&transcript));
        session->heard = NULL;
        session->writer.context = NULL;
    }
    buffer_free(&transcript);
    buffer_free(&recorder.copy);
    return ok;
}
