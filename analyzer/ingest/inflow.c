#include "analyzer/ingest/inflow.h"

#include <inttypes.h>
#include <isa-l/igzip_lib.h>
#include <stdlib.h>
#include <string.h>

/* Real traces shrink 10 to 40 times, and deflate's own bound is 1032. */
enum { INPUT_BYTES = 64 << 10, MOST_RATIO = 400, RATIO_FROM_BYTES = 64 << 20 };

struct Inflow {
    const File *file;
    uint64_t position, inflated;
    bool is_gzip, ended, was_cut;
    struct inflate_state state;
    uint8_t input[INPUT_BYTES];
};

Inflow *inflow_open(const File *file, Error *err) {
    uint8_t magic[2] = {0};
    if (!file_read(file, 0, magic, min_size(sizeof magic, file->size), err))
        return NULL;
    Inflow *inflow = malloc(sizeof *inflow);
    if (!inflow) {
        error_memory(err);
        return NULL;
    }
    memset(inflow, 0, offsetof(Inflow, state));
    inflow->file = file;
    inflow->is_gzip = magic[0] == 0x1f && magic[1] == 0x8b;
    isal_inflate_init(&inflow->state);
    inflow->state.crc_flag = ISAL_GZIP;
    return inflow;
}

void inflow_close(Inflow *inflow) { free(inflow); }

static bool take(Inflow *inflow, uint8_t *out, size_t size, size_t *got, Error *err) {
    *got = min_size(size, inflow->file->size - inflow->position);
    inflow->position += *got;
    return file_read(inflow->file, inflow->position - *got, out, *got, err);
}

/* Gzip files may be joined end to end. Like gzip itself, this ignores anything else that follows. */
static bool next_member(Inflow *inflow, Error *err) {
    uint8_t magic[2] = {0};
    inflow->position -= inflow->state.avail_in;
    if (inflow->file->size - inflow->position >= 2 && !file_read(inflow->file, inflow->position, magic, 2, err))
        return false;
    inflow->ended = magic[0] != 0x1f || magic[1] != 0x8b;
    isal_inflate_reset(&inflow->state);
    inflow->state.avail_in = 0;
    inflow->state.crc_flag = ISAL_GZIP;
    return true;
}

static bool inflate_some(Inflow *inflow, Error *err) {
    struct inflate_state *state = &inflow->state;
    if (!state->avail_in) {
        size_t got;
        if (!take(inflow, inflow->input, INPUT_BYTES, &got, err))
            return false;
        state->next_in = inflow->input;
        state->avail_in = (uint32_t)got;
    }
    bool is_starved = !state->avail_in;
    uint32_t room = state->avail_out;
    int status = isal_inflate(state);
    if (status != ISAL_DECOMP_OK)
        return error_at(err, ERROR_MALFORMED, inflow->position - state->avail_in,
                        "the gzip data %s; copy the file again",
                        status == ISAL_INCORRECT_CHECKSUM ? "fails its checksum" : "cannot be inflated");
    if (state->block_state == ISAL_BLOCK_FINISH)
        return next_member(inflow, err);
    inflow->ended = inflow->was_cut = is_starved && state->avail_out == room;
    return true;
}

bool inflow_read(Inflow *inflow, uint8_t *out, size_t size, size_t *got, Error *err) {
    if (!inflow->is_gzip)
        return take(inflow, out, size, got, err);
    for (*got = 0; *got < size && !inflow->ended;) {
        uint32_t room = (uint32_t)min_size(size - *got, 1 << 30);
        inflow->state.next_out = out + *got;
        inflow->state.avail_out = room;
        if (!inflate_some(inflow, err))
            return false;
        *got += room - inflow->state.avail_out;
    }
    inflow->inflated += *got;
    return inflow->inflated < RATIO_FROM_BYTES || inflow->inflated / MOST_RATIO < inflow->position ||
           error_at(err, ERROR_LIMIT, inflow->position,
                    "gzip data may inflate %d times, and this has come to %" PRIu64 " bytes"
                    "; if it is a real trace, unpack it first",
                    MOST_RATIO, inflow->inflated);
}

bool inflow_is_gzip(const Inflow *inflow) { return inflow->is_gzip; }
bool inflow_was_cut(const Inflow *inflow) { return inflow->was_cut; }
uint64_t inflow_position(const Inflow *inflow) { return inflow->position; }
