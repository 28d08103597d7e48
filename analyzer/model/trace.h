/* trace.h: one host's trace, the same whatever format it came from.
 *
 * Processes hold tracks, and a track holds events sorted by start, longer first on ties. What events have in common
 * (names, op, kernel) is kept once, in an EventType. The events themselves are packed column chunks in a BlobStore,
 * so a Trace is small however many it has. Once built or loaded it never changes, and threads share it freely.
 * All text is valid UTF-8 and never NULL; absent text is "". */
#pragma once

#include "analyzer/base/array.h"

typedef enum { SIDE_HOST, SIDE_DEVICE } Side;
typedef enum { DEVICE_CPU, DEVICE_GPU, DEVICE_TPU } DeviceType;
typedef enum { KIND_OP, KIND_KERNEL, KIND_COPY, KIND_ANNOTATION, KIND_COUNTER, KIND_OTHER, KIND_SUMMARY } EventKind;

/* The words of the SQL tables. */
const char *side_name(Side side);
const char *device_type_name(DeviceType device);
const char *event_kind_name(EventKind kind);

typedef enum {
    PROCESS_HOST, /* The host's threads. */
    PROCESS_GPU,
    PROCESS_TPU, /* A TensorCore. */
    PROCESS_SPARSE_CORE,
    PROCESS_CUSTOM, /* A device that gives no op or step statistics. */
    PROCESS_OTHER,  /* Anything else on the host. */
} ProcessKind;

/* The ways to a device's memories. SRAM is a GPU's shared memory; CMEM and VMEM are a TPU's. */
typedef enum {
    MEMORY_HBM, /* Reads and writes together. */
    MEMORY_SRAM_READ,
    MEMORY_SRAM_WRITE,
    MEMORY_CMEM_READ,
    MEMORY_CMEM_WRITE,
    MEMORY_VMEM_READ,
    MEMORY_VMEM_WRITE,
    MEMORY_PATHS,
} MemoryPath;

/* The most that a device can do. A rate that is not known is 0. */
typedef struct {
    double gflop_per_s, gb_per_s[MEMORY_PATHS];
    bool has_megacore, has_merged_vmem;
} DevicePeaks;

/* Where a TPU core is on its host. */
typedef struct {
    bool is_known;
    uint32_t ordinal, chip;
} CorePlace;

typedef struct {
    const char *name;
    ProcessKind kind;
    int64_t id;                          /* The source's own; for a device, its number. */
    uint32_t view_id;                    /* Its pid on a timeline, below 1000; 0 if timelines leave it out. */
    uint64_t tables_offset, tables_size; /* The bytes of the source that name its arguments. */
    DevicePeaks peaks;                   /* Left empty when a trace is loaded from its index, like `core`. */
    CorePlace core;
    const char *family; /* Of a device: "Nvidia GPU (Hopper)". NULL in a loaded trace. */
} Process;

static inline Side process_side(const Process *process) {
    return process->kind == PROCESS_HOST || process->kind == PROCESS_OTHER ? SIDE_HOST : SIDE_DEVICE;
}

typedef enum {
    TRACK_THREAD,
    TRACK_STREAM, /* Kernels and copies of a GPU. */
    TRACK_OPS,    /* Ops of a TPU core. */
    TRACK_STEPS,
    TRACK_MODULES,  /* Program runs of a TPU core. */
    TRACK_SUMMARY,  /* Restates other tracks. */
    TRACK_COUNTERS, /* Samples, whose name says of which counter. */
    TRACK_OTHER,
} TrackRole;

enum { NODE_CELLS = 512 };

/* A stored chunk of events, or a zoom summary of several; see timeline/zoom.h. */
typedef struct {
    Span span; /* Of all the events that it stands for. */
    int64_t blob;
    int64_t step_blob;              /* A chunk's step ids, which are known only later; 0 if it has none. */
    int32_t least_level;            /* A summary has every event of this level and above. */
    uint32_t hidden_before;         /* Of a chunk: the events of TYPE_HIDDEN in its track's earlier chunks. */
    uint64_t gaps[NODE_CELLS / 64]; /* Of a chunk; see timeline/gaps.h. */
} Node;

typedef struct {
    const char *name;
    uint32_t process;
    TrackRole role;
    int64_t id;        /* The source's own. */
    uint32_t view_id;  /* Its tid on a timeline. Tracks of a process that share one are drawn as one thread. */
    bool derived;      /* Computed, not read. */
    bool hidden;       /* Timelines leave it out. */
    uint64_t first_id; /* An event's id is this plus its row. Ids run from 0 over all tracks, without gaps. */
    uint64_t count;
    uint32_t shown_count; /* Without events of TYPE_HIDDEN. */
    uint32_t row_count;   /* The greatest depth of those, plus one. */
    Span span;
    uint32_t first_node; /* Its chunks in order, then its zoom summaries, in Trace.nodes. */
} Track;

enum {
    TYPE_HIDDEN = 1 << 0,         /* The profiler's own bookkeeping, which timelines leave out. */
    TYPE_ASYNC = 1 << 1,          /* Neither a parent nor a child of its neighbours. */
    TYPE_NAMED_ROOT = 1 << 2,     /* Shown under the name of the step that it starts, if it starts one. */
    TYPE_STEP_MARKER = 1 << 3,    /* Spans its step on the host. */
    TYPE_OP = 1 << 4,             /* Counts towards op statistics. */
    TYPE_KERNEL_RUN = 1 << 5,     /* Counts towards kernel statistics. */
    TYPE_GPU_WORK = 1 << 6,       /* A kernel or graph run, which the op and scope tracks restate. */
    TYPE_LAUNCH = 1 << 7,         /* A host call that starts work on the GPU in VALUE_DEVICE. */
    TYPE_LAUNCH_STATS = 1 << 8,   /* Sums up a step's launches in its three values. */
    TYPE_HAS_PROGRAM = 1 << 9,    /* `program_id` is set. */
    TYPE_HLO_KNOWN = 1 << 10,     /* Its instruction was found in the program. */
    TYPE_UNNAMED = 1 << 11,       /* The source has no name for it. */
    TYPE_REPAIRED_TEXT = 1 << 12, /* Some of its text was not valid UTF-8. */
    TYPE_XLA_OP = 1 << 13,        /* Its op is an XLA instruction. */
    TYPE_EAGER = 1 << 14,         /* TensorFlow ran some of its events op by op, outside any function. */
    TYPE_MAY_BE_EAGER = 1 << 15,  /* It is eager if its nearest call, of the two kinds below, is of an op. */
    TYPE_OP_CALL = 1 << 16,
    TYPE_FUNCTION_CALL = 1 << 17,
    TYPE_HAS_ENERGY = 1 << 18,  /* Its events have the argument ENERGY_ARG. */
    TYPE_OFFLOAD = 1 << 19,     /* A TensorCore's op that starts work on a SparseCore, or the module of that work. */
    TYPE_LISTS_OPS = 1 << 20,   /* The source lists the instructions inside its op. */
    TYPE_COPIED_ARGS = 1 << 21, /* Its events' arguments are in the index, not the source. */
    TYPE_END_ARGS = 1 << 22,    /* ...and there are more, from the event that ended each, in VALUE_END_ARGS. */
    TYPE_AMONG_OPS = 1 << 23,   /* No op, but its time is not the self time of an op around it. */
    TYPE_PLAIN_OP = 1 << 24,    /* `framework_op` is a name and no more, though it may have colons. */
    TYPE_SAME_CALL = 1 << 25,   /* It is the only child of an event of its name, and counts as part of that. */
    TYPE_TOTAL = 1 << 26,       /* Each event sums up many occurrences, and has no start of its own. */
};

#define ENERGY_ARG "vdd_energy_j"

/* What an event's time counts as in its step. On CPUs and GPUs the later class wins where events overlap. */
typedef enum {
    CLASS_NONE,
    CLASS_HOST,
    CLASS_TO_DEVICE,
    CLASS_COLLECTIVE,
    CLASS_INPUT_WAIT,
    CLASS_DEVICE_COPY,
    CLASS_FROM_DEVICE,
    CLASS_COMPUTE,
    CLASS_COMPUTE_16, /* A GPU kernel on 16-bit numbers. */
    CLASS_LAST_SWEPT = CLASS_COMPUTE_16,

    /* Only on a TPU, where CLASS_COLLECTIVE is all-reduce and all-to-all. */
    CLASS_SPARSE_IN, /* Ops that wait for SparseCore v0, and that feed it. */
    CLASS_SPARSE_OUT,
    CLASS_HOST_SEND,
    CLASS_HOST_RECV,
    CLASS_PEER_WAIT, /* For another core, or for work that runs elsewhere. */
    CLASS_OTHER_COLLECTIVE,
    CLASS_COUNT,
} StepClass;

typedef struct {
    const char *name; /* "" if there is no op. */
    const char *type;
} OpName;

/* A coarser split than MemoryPath, but of every memory that a TPU has. */
enum { WAY_HBM_READ, WAY_HBM_WRITE, WAY_CHIP_READ, WAY_CHIP_WRITE, WAY_COUNT };

/* What one event of an op does. */
typedef struct {
    double flops, model_flops, bytes;
    double path_bytes[MEMORY_PATHS];
    double way_bytes[WAY_COUNT]; /* All 0 without a breakdown. */
} OpWork;

/* What is known of an XLA instruction besides its names. */
typedef struct {
    const char *deduplicated_name;
    const char *source; /* "path/file.py:12" */
    const char *stack;  /* A line for each frame, innermost first. */
    bool has_work;      /* The rest is set. Only TPUs record it. */
    bool has_breakdown; /* Without one, all the bytes count as HBM's. */
    OpWork work;
    double dma_stall_ps; /* Of one event. */
    double time_scale;   /* Turns its time into that at the device's usual clock rate. */
} OpDetails;

/* A PyTorch operator, annotation or runtime call, with its inputs and what it was called within. */
typedef struct Call {
    const struct Call *caller; /* May be NULL. */
    const char *name;
    const char *input_shapes, *input_types; /* JSON lists; "" if they were not recorded. */
    EventKind kind;
    int depth;
} Call;

typedef struct {
    const char *name;
    const char *display_name; /* A shorter label, when the source has one. */
    const char *step_name;    /* A label stored on the event, which outranks both. */
    const char *category;     /* Of a Chrome trace event. */
    uint32_t process;
    EventKind kind;
    StepClass step_class;
    uint32_t flags;
    uint64_t metadata_offset; /* Where the source keeps the arguments that its events inherit, or 0. */

    /* The rest is only for analyses, and is left empty when a trace is loaded from its index. */
    OpName op;
    OpName outer_op; /* An event can name two ops. This one contains `op`, and so has no self time. */
    uint64_t program_id;
    const char *framework_op; /* "scope/name:Type": what the op or kernel came from. */
    const char *scope;        /* Without a framework op that has its own: "Model/Linear_0", the ranges around its op. */
    const char *hlo_op;       /* Nested instructions, joined by "::". */
    const char *hlo_module;
    const char *source_line; /* "file.py:12" */
    const char *kernel_details;
    const char *equation;
    const char *step_prefix;  /* What to call a step that it starts or contains: "train". */
    int64_t root_level;       /* Above 0, it starts a step. Higher levels are grouped first. */
    int64_t repeats;          /* Above 0, each event is a total over this many occurrences. */
    const OpDetails *details; /* May be NULL. */
    const Call *call;         /* Its own, or the one that launched it; may be NULL. It lives as long as the builder. */

    const char *value_name; /* A counter's unit. Kept in the index. */
} EventType;

/* What its events are shown as. */
static inline const char *type_label(const EventType *type) {
    return *type->display_name ? type->display_name : type->name;
}

/* What the three values of an event mean, by its type. */
enum {
    VALUE_COUNTER = 0, /* The bits of a double. */
    VALUE_DEVICE = 0,
    VALUE_SCOPE = 0,       /* GPU work: 1 + the id of the host scope that launched it, or 0. */
    VALUE_OP_START = 0,    /* TPU: the device's own clock less the ordinary start... */
    VALUE_OP_EXTRA = 1,    /* ...and its own duration less the ordinary one. */
    VALUE_OP_CHILD_PS = 2, /* A total's time in other ops. */
    VALUE_END_ARGS = 2,
    VALUE_LAUNCH_COUNT = 0,
    VALUE_LAUNCH_TOTAL_PS = 1,
    VALUE_LAUNCH_MAX_PS = 2,
    VALUE_COUNT = 3,
};

/* Where packed events live. `put` and `get` are safe from any thread. Ids start at 1. */
typedef struct BlobStore {
    bool (*put)(struct BlobStore *store, const void *data, size_t size, int64_t *id, Error *err);
    /* Leaves BLOB_SLACK readable bytes past the contents. */
    bool (*get)(struct BlobStore *store, int64_t id, ByteArray *out, Error *err);
    /* Forgets every blob, for a reader that must start again. */
    bool (*clear)(struct BlobStore *store, Error *err);
} BlobStore;
enum { BLOB_SLACK = 32 };

/* Stores the items of an array as one blob. */
#define blobs_put_array(store, array, id, err) \
    (store)->put(store, (array)->items, (array)->count * sizeof *(array)->items, id, err)

/* Links between events, as two packed columns of ids. */
typedef struct {
    int64_t blob;
    uint64_t least_from, most_from, least_to, most_to;
} LinkBlock;

typedef struct {
    ARRAY(Process) processes;
    ARRAY(Track) tracks;
    ARRAY(EventType) types;
    ARRAY(Node) nodes;
    ARRAY(LinkBlock) link_blocks;
    BlobStore *blobs;
    uint64_t serial; /* Above 0, and no other trace in the process has had it: a key for what readers keep. */
} Trace;

/* An empty trace. */
Trace trace_new(BlobStore *blobs);

/* Whether a timeline has anything to draw for it. */
static inline bool trace_shows_track(const Trace *trace, const Track *track) {
    return track->shown_count && !track->hidden && trace->processes.items[track->process].view_id;
}

/* The track of the event with this id, or the number of tracks if there is none. */
uint32_t trace_track_of(const Trace *trace, uint64_t id);

/* The flags that any of its types has. */
uint32_t trace_type_flags(const Trace *trace);

/* Frees the arrays. The text and the blobs belong to whoever made the trace. */
void trace_free(Trace *trace);

/* What is known of a trace as a whole. */
typedef struct {
    const char *format; /* As in the table `hosts`. */
    DeviceType device_type;
    const char *device_name; /* The model, where the source names it. */
    int64_t device_count;
    int64_t device_memory_bytes; /* Of each GPU; 0 if the source does not say, or they differ. */
    int64_t event_count;         /* Of the source, without derived ones. */
    Span span;                   /* Of the events that a timeline shows; SPAN_NONE without any. */
    bool lacks_plane; /* The host's threads or a device were cut off, so its steps do not tell the whole story. */
    bool is_recorded; /* An XSpace from contrail/record.h. */
    int64_t input_ps; /* Of `span`: some thread waited for input and no GPU computed. 0 with TPUs. */
    int64_t rank, world_size; /* Its place in a job of several processes; both 0 if the source does not say. */
    int64_t clock_origin_ns;  /* The Unix time of start_ps 0, or 0 if unknown. */
} TraceInfo;
