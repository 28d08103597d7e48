#include "analyzer/ingest/chrome_event.h"

#include "analyzer/base/decimal.h"
#include "analyzer/base/text.h"
#include "analyzer/ingest/kineto_names.h"

static ALWAYS_INLINE Member member_of(Bytes key) {
    RETURN_IF_TEXT(key, "ph", MEMBER_PH);
    RETURN_IF_TEXT(key, "ts", MEMBER_TS);
    RETURN_IF_TEXT(key, "id", MEMBER_ID);
    RETURN_IF_TEXT(key, "bp", MEMBER_BP);
    RETURN_IF_TEXT(key, "cat", MEMBER_CAT);
    RETURN_IF_TEXT(key, "pid", MEMBER_PID);
    RETURN_IF_TEXT(key, "tid", MEMBER_TID);
    RETURN_IF_TEXT(key, "dur", MEMBER_DUR);
    RETURN_IF_TEXT(key, "name", MEMBER_NAME);
    RETURN_IF_TEXT(key, "args", MEMBER_ARGS);
    RETURN_IF_TEXT(key, "s", MEMBER_UNUSED);
    RETURN_IF_TEXT(key, "id2", MEMBER_ID2);
    RETURN_IF_TEXT(key, "scope", MEMBER_SCOPE);
    RETURN_IF_TEXT(key, "bind_id", MEMBER_BIND_ID);
    RETURN_IF_TEXT(key, "flow_in", MEMBER_FLOW_IN);
    RETURN_IF_TEXT(key, "flow_out", MEMBER_FLOW_OUT);
    RETURN_IF_TEXT(key, "source_tid", MEMBER_SOURCE_TID);
    RETURN_IF_TEXT(key, "tts", MEMBER_UNUSED);
    RETURN_IF_TEXT(key, "tdur", MEMBER_UNUSED);
    RETURN_IF_TEXT(key, "cname", MEMBER_UNUSED);
    RETURN_IF_TEXT(key, "sf", MEMBER_UNUSED);
    RETURN_IF_TEXT(key, "stack", MEMBER_UNUSED);
    return MEMBER_UNKNOWN;
}

static bool is_event_key(Bytes key) { return member_of(key) != MEMBER_UNKNOWN; }

static bool parse_args(JsonScan *scan, ChromeEvent *event, JsonValue *args) {
    size_t first = scan->at;
    bool more, ok = json_enter(scan, '}', &more);
    event->arg_keys = 0;
    for (JsonValue name; ok && more;) {
        if (!json_key(scan, &name))
            return false;
        ArgKey key = arg_key_find(json_bytes(scan, name));
        event->arg_keys |= 1ULL << key;
        ok = json_value(scan, &event->by_key[key]) && json_advance(scan, '}', &more);
    }
    *args = (JsonValue){(uint32_t)first, (uint32_t)(scan->at - first), JSON_OBJECT};
    return ok;
}

static bool parse_members(JsonScan *scan, ChromeEvent *event) {
    bool more, ok = json_enter(scan, '}', &more);
    event->members = 0;
    event->arg_keys = 0;
    for (JsonValue key; ok && more;) {
        if (!json_key(scan, &key))
            return false;
        Member member = member_of(json_bytes(scan, key));
        JsonValue *value = &event->by_member[member];
        event->members |= 1U << member;
        ok = (member == MEMBER_ARGS && json_peek(scan) == '{' ? parse_args(scan, event, value)
                                                              : json_value(scan, value)) &&
             json_advance(scan, '}', &more);
    }
    return ok;
}

/* A name that holds `"}` can end an event too early, and still parse. */
static bool ends_well(JsonScan *scan) {
    uint8_t next = json_peek(scan);
    return next == ',' || next == ']' || next == '{' || (scan->at >= scan->size && scan->is_final) || json_fail(scan);
}

/* A name may hold text that reads as further members, so keys that the format lacks are the last resort. */
static bool parse_leniently(JsonScan *scan, size_t at, ChromeEvent *event) {
    bool parsed = false, may_retry = true;
    scan->is_key = is_event_key;
    for (int attempt = 0; attempt < 2 && may_retry; attempt++) {
        scan->takes_any_key = attempt > 0;
        json_scan_rewind(scan, at, true);
        parsed = parse_members(scan, event);
        may_retry = !parsed && (scan->fault == JSON_BAD || scan->is_final);
    }
    scan->is_key = NULL;
    return parsed;
}

bool chrome_event_parse(JsonScan *scan, size_t at, ChromeEvent *event) {
    event->scan = scan;
    json_scan_rewind(scan, at, false);
    bool parsed = parse_members(scan, event);
    if (LIKELY(parsed && ends_well(scan)))
        return true;
    if (scan->fault == JSON_DEEP || (scan->fault == JSON_SHORT && !scan->is_final))
        return false;
    /* What follows a whole event may be the damage, and not the event. */
    bool is_whole = parsed && chrome_has(event, MEMBER_PH) && chrome_has(event, MEMBER_TS);
    JsonFault strict_fault = scan->fault;
    json_scan_rewind(scan, at, false);
    if (!(is_whole ? parse_members(scan, event) : parse_leniently(scan, at, event))) {
        scan->fault = strict_fault == JSON_SHORT ? strict_fault : scan->fault;
        return false;
    }
    json_peek(scan);
    return scan->at < scan->size || scan->is_final || json_fail(scan);
}

/* ---- What it means ---- */

static PileTime time_of(Bytes text) {
    WideInt ps;
    if (!decimal_scaled(text, 6, &ps) || ps <= (WideInt)INT64_MIN * 1000 + 1000 || ps > (WideInt)INT64_MAX * 1000)
        return (PileTime){PILE_NO_TIME, 0};
    /* Two narrow divisions are much quicker than a wide one. */
    if (LIKELY(ps >= 0)) {
        uint64_t high = (uint64_t)(ps >> 32), low = (high % 1000) << 32 | (uint32_t)ps;
        return (PileTime){(int64_t)((high / 1000) << 32 | low / 1000), (int32_t)(low % 1000)};
    }
    int32_t odd_ps = (int32_t)((ps % 1000 + 1000) % 1000);
    return (PileTime){(int64_t)((ps - odd_ps) / 1000), odd_ps};
}

/* Negative if it is absurd. */
static int64_t duration_of(const ChromeEvent *event) {
    WideInt ps = 0;
    bool known = !chrome_has(event, MEMBER_DUR) || decimal_scaled(chrome_text(event, MEMBER_DUR), 6, &ps);
    return known && ps >= 0 && ps <= INT64_MAX ? (int64_t)ps : -1;
}

static ALWAYS_INLINE uint64_t mix_text(uint64_t hash, Bytes text) {
    uint64_t word;
    if (text.size >= sizeof word)
        return hash_mix(hash, hash_bytes(text.data, text.size));
    memcpy(&word, text.data, sizeof word); /* The text of a scan has slack. */
    return hash_mix(hash, (word & ((1ULL << 8 * text.size) - 1)) | (uint64_t)text.size << 56);
}

static uint8_t phase_letter(const ChromeEvent *event) {
    Bytes letter = chrome_text(event, MEMBER_PH);
    return letter.size == 1 ? letter.data[0] : 0;
}

ChromeThread chrome_event_thread(const ChromeEvent *event) {
    ChromeThread thread = {chrome_member(event, MEMBER_PID), chrome_member(event, MEMBER_TID), LANE_THREAD};
    if (chrome_has(event, MEMBER_SOURCE_TID))
        thread.tid = chrome_member(event, MEMBER_SOURCE_TID);
    switch (phase_letter(event)) {
    case 'C':
        return (ChromeThread){thread.pid, {0}, LANE_COUNTERS};
    case 'b':
    case 'n':
    case 'e':
    case 'S':
    case 'T':
    case 'p':
    case 'F':
        return (ChromeThread){thread.pid, chrome_member(event, MEMBER_CAT), LANE_ASYNC};
    case 'X':
        thread.lane = kineto_lane(kineto_category(chrome_text(event, MEMBER_CAT)));
        break;
    default:
        break;
    }
    if (thread.lane != LANE_THREAD && chrome_has_arg(event, KEY_DEVICE))
        thread.pid = event->by_key[KEY_DEVICE];
    if (thread.lane != LANE_THREAD && chrome_has_arg(event, KEY_STREAM))
        thread.tid = event->by_key[KEY_STREAM];
    return thread;
}

/* Of async events and flows. Ids are compared as text, with or without quotes. */
static uint64_t id_of(const ChromeEvent *event) {
    uint64_t hash = mix_text(mix_text(0, chrome_text(event, MEMBER_CAT)), chrome_text(event, MEMBER_SCOPE));
    return mix_text(hash, chrome_text(event, chrome_has(event, MEMBER_ID) ? MEMBER_ID : MEMBER_ID2));
}

static bool take_number(const ChromeEvent *event, ArgKey key, uint64_t *number) {
    return chrome_has_arg(event, key) && decimal_integer(chrome_arg(event, key), number);
}

static void take_keys(const ChromeEvent *event, PileEvent *out) {
    bool is_memory = chrome_has_arg(event, KEY_BYTES) && text_is(chrome_text(event, MEMBER_NAME), KINETO_MEMORY);
    ArgKey other = is_memory ? KEY_BYTES : chrome_has_arg(event, KEY_GROUP_ID) ? KEY_GROUP_ID : KEY_EXTERNAL_ID;
    out->flags |= take_number(event, is_memory ? KEY_TOTAL_ALLOCATED : KEY_CORRELATION, &out->key) ? EVENT_HAS_KEY : 0;
    out->flags |= take_number(event, other, &out->other_key) ? EVENT_HAS_OTHER_KEY : 0;
}

static uint64_t label_key_of(const ChromeEvent *event) {
    Bytes category = chrome_text(event, MEMBER_CAT);
    uint64_t traits = arg_key_traits(event->arg_keys, category);
    uint64_t hash = mix_text(mix_text(traits, category), chrome_text(event, MEMBER_NAME));
    for (; traits; traits &= traits - 1)
        hash = mix_text(hash, chrome_arg(event, (ArgKey)__builtin_ctzll(traits)));
    return hash;
}

static SightKind sight_flow(const ChromeEvent *event, uint8_t letter, PileEvent *out) {
    if (kineto_is_launch_flow(chrome_text(event, MEMBER_CAT), chrome_text(event, MEMBER_NAME)))
        return SIGHT_REDUNDANT;
    out->phase = letter == 's' ? PHASE_FLOW_START : letter == 't' ? PHASE_FLOW_STEP : PHASE_FLOW_END;
    out->key = id_of(event);
    out->flags = letter == 'f' && !text_is(chrome_text(event, MEMBER_BP), "e") ? EVENT_BINDS_NEXT : 0;
    return SIGHT_FLOW;
}

static SightKind classify(const ChromeEvent *event, PileEvent *out) {
    if (UNLIKELY(text_is(chrome_text(event, MEMBER_CAT), "contrail_derived")))
        return SIGHT_REDUNDANT; /* An export's, for viewers. They are derived again. */
    uint8_t letter = phase_letter(event);
    switch (letter) {
    case 'X':
        out->dur_ps = duration_of(event);
        /* fall through */
    case 'i':
    case 'I':
    case 'R':
    case 'B':
    case 'E':
        out->phase = letter == 'B' ? PHASE_BEGIN : letter == 'E' ? PHASE_END : PHASE_SLICE;
        take_keys(event, out);
        return chrome_has(event, MEMBER_BIND_ID) ? SIGHT_BOUND_EVENT : SIGHT_EVENT;
    case 'b':
    case 'S':
    case 'e':
    case 'F':
        out->phase = letter == 'b' || letter == 'S' ? PHASE_BEGIN : PHASE_END;
        out->key = id_of(event);
        return SIGHT_EVENT;
    case 'n':
    case 'T':
    case 'p':
        return SIGHT_EVENT;
    case 's':
    case 't':
    case 'f':
        return sight_flow(event, letter, out);
    case 'C':
        out->phase = PHASE_SAMPLE;
        return SIGHT_COUNTER;
    case 'M':
        return SIGHT_METADATA;
    default:
        return letter ? SIGHT_UNREAD : event->members ? SIGHT_NO_EVENT : SIGHT_EMPTY;
    }
}

void chrome_event_sight(const ChromeEvent *event, Sight *sight) {
    sight->event = (PileEvent){0};
    sight->kind = classify(event, &sight->event);
    if (sight->kind > SIGHT_COUNTER)
        return;
    PileTime start = time_of(chrome_text(event, MEMBER_TS));
    ChromeThread thread = chrome_event_thread(event);
    sight->event.start_ns = start.ns;
    sight->event.odd_ps = start.odd_ps;
    sight->thread_key =
        mix_text(mix_text(thread.lane, json_bytes(event->scan, thread.pid)), json_bytes(event->scan, thread.tid));
    sight->label_key = label_key_of(event);
}
