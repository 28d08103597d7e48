/* The tool pod_viewer: each step of each core, broken down, in the JSON form of XProf's PodViewerDatabase. */
#include <inttypes.h>

#include "http/plugin/diagnostics.h"
#include "http/plugin/tools.h"
#include "http/plugin/xprof_model.h"
#include "http/plugin/xprof_steps.h"

/* The ids of the parts are these plus one. */
enum { COMPUTE, DEVICE_COPY, COLLECTIVE, HOST, LAUNCH, INPUT, OUTPUT, COMPILATION, OTHER, POD_PARTS };

static const char *const part_names[POD_PARTS] = {
    "Device compute", "Device to device", "Device collective communication",
    "Host compute",   "Kernel launch",    "Input",
    "Output",         "Compilation",      "All others"};

static const int part_of_class[CLASS_COUNT] = {
    [CLASS_NONE] = OTHER,
    [CLASS_HOST] = HOST,
    [CLASS_TO_DEVICE] = INPUT,
    [CLASS_COLLECTIVE] = COLLECTIVE,
    [CLASS_INPUT_WAIT] = INPUT,
    [CLASS_DEVICE_COPY] = DEVICE_COPY,
    [CLASS_FROM_DEVICE] = OUTPUT,
    [CLASS_COMPUTE] = COMPUTE,
    [CLASS_COMPUTE_16] = COMPUTE,
    [CLASS_SPARSE_IN] = INPUT,
    [CLASS_SPARSE_OUT] = OUTPUT,
    [CLASS_HOST_SEND] = OUTPUT,
    [CLASS_HOST_RECV] = INPUT,
    [CLASS_PEER_WAIT] = DEVICE_COPY,
    [CLASS_OTHER_COLLECTIVE] = COMPUTE,
};

static void write_core(Buffer *out, const XprofCore *core, int64_t step_number) {
    double part_ps[POD_PARTS] = {0};
    for (int step_class = 0; step_class < CLASS_COUNT; step_class++)
        part_ps[part_of_class[step_class]] += (double)core->step.class_ps[step_class];
    buffer_printf(out, "\"%" PRId64 "\":{\"hostName\":", core->id);
    buffer_json_string(out, core->hostname);
    buffer_printf(out, ",\"chipId\":0,\"nodeId\":0,\"stepNum\":%" PRId64 ",\"totalDurationUs\":", step_number);
    buffer_double(out, (double)span_length(core->step.span) / 1e6);
    int largest = 0;
    for (int part = 0; part < POD_PARTS; part++) {
        buffer_printf(out, "%s\"%d\":", part ? "," : ",\"stepBreakdownUs\":{", part + 1);
        buffer_double(out, part_ps[part] / 1e6);
        if (part_ps[part] > part_ps[largest] ||
            (part_ps[part] == part_ps[largest] && strcmp(part_names[part], part_names[largest]) > 0))
            largest = part;
    }
    buffer_printf(out, "},\"bottleneck\":\"%s\"}", part_names[largest]);
}

typedef struct {
    Reply *reply;
    bool on_tpu;
    size_t step_count;
} Writing;

/* Of a TPU's cores, XProf lists the TensorCores that say where they are. */
static bool write_step(void *context, const XprofStep *step, Error *err) {
    Writing *writing = context;
    Buffer *out = reply_body(writing->reply);
    size_t written = 0;
    buffer_printf(out, "%s{\"stepNum\":%" PRId64 ",\"podStatsPerCore\":{", writing->step_count++ ? "," : "",
                  step->number);
    for (const XprofCore *core = step->cores; core < step->cores + step->core_count; core++) {
        if (writing->on_tpu && (core->is_sparse || !core->is_placed))
            continue;
        buffer_puts(out, written++ ? "," : "");
        write_core(out, core, step->number);
    }
    buffer_puts(out, "},\"channelDb\":[],\"coreIdToReplicaIdMap\":{},\"allReduceOpDb\":[]}");
    return reply_flush(writing->reply, err);
}

static void write_ending(Buffer *out, const Diagnostics *diagnostics, const DeviceModel *model) {
    buffer_puts(out, "]},\"diagnostics\":{\"info\":[],\"warnings\":");
    text_list_put_json(&diagnostics->warnings, out);
    buffer_puts(out, ",\"errors\":");
    text_list_put_json(&diagnostics->errors, out);
    buffer_puts(out, "},\"stepBreakdownEvents\":[");
    for (int part = 0; part < POD_PARTS; part++)
        buffer_printf(out, "%s{\"id\":%d,\"name\":\"%s\"}", part ? "," : "", part + 1, part_names[part]);
    buffer_puts(out, "],\"deviceType\":");
    buffer_json_string(out, model->name);
    buffer_putc(out, '}');
}

bool pod_viewer_answer(const Request *request, const Selection *selection, Reply *reply, Error *err) {
    static const IndexTable *const wanted[] = {&xprof_hosts, &xprof_models, &xprof_issues, NULL};
    Gathered gathered;
    DeviceModel model;
    Diagnostics diagnostics = {0};
    bool ok =
        gather_open_with_parts(&gathered, request, selection, reply_progress(reply), wanted, xprof_steps_alone, err) &&
        xprof_steps_align(&gathered, false, err) && xprof_read_model(&gathered, request->arena, &model, err);
    Writing writing = {.reply = reply, .on_tpu = gathered.device_type == DEVICE_TPU};
    buffer_puts(reply_body(reply), "{\"podStatsSequence\":{\"podStatsMap\":[");
    ok = ok && xprof_steps_visit(&gathered, write_step, &writing, err) &&
         diagnostics_read(&gathered, false, &diagnostics, err);
    if (ok)
        write_ending(reply_body(reply), &diagnostics, &model);
    diagnostics_free(&diagnostics);
    gather_close(&gathered);
    return ok;
}
