/* contrail serve: the pages and the plugin routes, until a signal ends it. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>

#include "cli/announce.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/self_profile.h"
#include "cli/xprof_folder.h"
#include "http/grpc/analysis.h"
#include "http/server/server.h"

enum { DEFAULT_PORT = 8791, STOP_SECONDS = 2 };

static void warn(const char *message) { console_say("warning", message); }

static const char *flag_or(const Arguments *arguments, const char *name, const char *fallback) {
    const char *value = arguments_flag(arguments, name);
    return value ? value : fallback;
}

/* Every value of a flag, and then NULL. */
static const char **flag_values(const Arguments *arguments, const char *name, Arena *arena) {
    size_t count = 0;
    while (arguments_flag_at(arguments, name, count))
        count++;
    const char **values = arena_new(arena, const char *, count + 1);
    for (size_t i = 0; values && i < count; i++)
        values[i] = arguments_flag_at(arguments, name, i);
    return values;
}

static bool read_allowed_paths(const Arguments *arguments, Arena *arena, SiteSettings *settings, Error *err) {
    const char **paths = flag_values(arguments, "allow_path", arena);
    if (!paths)
        return error_memory(err);
    settings->allowed_paths = paths;
    for (char real_path[PATH_MAX]; *paths; paths++) {
        if (!file_real_path(*paths, real_path))
            return error_errno(err, ERROR_NOT_FOUND, "--allow_path %s", *paths);
        *paths = arena_copy(arena, real_path);
        if (!*paths)
            return error_memory(err);
    }
    return true;
}

static bool read_xprof_ui(const Arguments *arguments, Arena *arena, SiteSettings *settings, Error *err) {
    const char *folder = arguments_flag(arguments, "xprof_ui");
    if (!folder)
        return true;
    if (*folder && !settings->logdir && !xprof_folder_is_frontend(folder)) { /* As in `serve --xprof_ui logs`. */
        settings->logdir = folder;
        folder = "";
    }
    settings->xprof_ui = xprof_folder_find(arena, folder, err);
    return settings->xprof_ui != NULL;
}

/* An empty value, which is TensorBoard's default, means none. */
static bool read_master(const Arguments *arguments, Arena *arena, SiteSettings *settings, Error *err) {
    const char *text = flag_or(arguments, "master_tpu_unsecure_channel", "");
    if (!*text)
        return true;
    GrpcAddress *master = arena_new(arena, GrpcAddress, 1);
    settings->master = master;
    return master ? grpc_parse_address(text, ANALYSIS_USUAL_PORT, master, err) ||
                        error_context(err, "--master_tpu_unsecure_channel")
                  : error_memory(err);
}

static bool read_settings(const Arguments *arguments, Arena *arena, SiteSettings *settings, Error *err) {
    const char *operand = arguments_operand(arguments, 0);
    if (operand && arguments_flag(arguments, "logdir"))
        return error_set(err, ERROR_USAGE, "give PATH or --logdir, not both");
    *settings = (SiteSettings){
        .logdir = flag_or(arguments, "logdir", operand),
        .version = CONTRAIL_VERSION,
        .src_prefix = arguments_flag(arguments, "src_prefix"),
        .hide_capture_profile_button = arguments_flag(arguments, "hide_capture_profile_button") != NULL,
        .enable_tab_name_label = arguments_flag(arguments, "enable_tab_name_label") != NULL,
    };
    return read_allowed_paths(arguments, arena, settings, err) && read_xprof_ui(arguments, arena, settings, err) &&
           read_master(arguments, arena, settings, err);
}

static bool read_options(const Arguments *arguments, Arena *arena, ServerOptions *options, Error *err) {
    int64_t port = DEFAULT_PORT, analysis_port = -1;
    if (!arguments_integer(arguments, "port", 0, UINT16_MAX, &port, err) ||
        !arguments_integer(arguments, "analysis_port", 0, UINT16_MAX, &analysis_port, err))
        return false;
    *options = (ServerOptions){
        .host = flag_or(arguments, "host", "127.0.0.1"),
        .port = (uint16_t)port,
        .port_may_move = !arguments_flag(arguments, "port"),
        .path_prefix = flag_or(arguments, "path_prefix", ""),
        .allowed_hosts = flag_values(arguments, "allowed_host", arena),
        .token = getenv("CONTRAIL_TOKEN"),
        .no_auth = arguments_flag(arguments, "no_auth") != NULL,
        .analysis_port = (int32_t)analysis_port,
        .warn = warn,
    };
    return options->allowed_hosts ? read_settings(arguments, arena, &options->settings, err) : error_memory(err);
}

/* A mistyped PATH is better found now than on the page. */
static bool check_logdir(const char *logdir, Error *err) {
    if (!logdir) {
        warn("no PATH was given, so there are no runs to show");
        return true;
    }
    Arena arena = {0};
    RunList list;
    bool ok = discover_runs(&arena, logdir, &list, err);
    if (ok && !list.count)
        warn(list.why_empty);
    arena_free(&arena);
    return ok;
}

static void *stop_server(void *server) {
    server_stop(server);
    return NULL;
}

/* A build notices that it is cancelled only while it reads, and a read may hang on a network disk. */
static void stop_promptly(Server *server, Cache *cache, int exit_status) {
    pthread_t stopper;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += STOP_SECONDS;
    if (pthread_create(&stopper, NULL, stop_server, server) != 0 ||
        pthread_timedjoin_np(stopper, NULL, &deadline) != 0) {
        cache_abandon(cache);
        _exit(self_profile_finish() ? exit_status : EXIT_FAILED);
    }
}

/* Reads what is there and drops it. */
static bool input_has_ended(void) {
    char ignored[4096];
    ssize_t size = read(STDIN_FILENO, ignored, sizeof ignored);
    return size == 0 || (size < 0 && errno != EINTR && errno != EAGAIN);
}

static bool wait_for_end(const sigset_t *signals, bool until_eof, Error *err) {
    struct pollfd sources[] = {{.fd = signalfd(-1, signals, SFD_CLOEXEC), .events = POLLIN},
                               {.fd = until_eof ? STDIN_FILENO : -1, .events = POLLIN}};
    if (sources[0].fd < 0)
        return error_errno(err, ERROR_IO, "cannot wait for signals");
    bool ok = true;
    while (ok && !sources[0].revents && !(sources[1].revents && input_has_ended()))
        ok = poll(sources, COUNT_OF(sources), -1) >= 0 || errno == EINTR || error_errno(err, ERROR_IO, "cannot wait");
    close(sources[0].fd);
    return ok;
}

static bool serve(const ServerOptions *options, const sigset_t *signals, bool until_eof, Error *err) {
    Server *server = server_start(options, err);
    if (!server)
        return false;
    bool ok = announce_server(server, options, err) && wait_for_end(signals, until_eof, err);
    stop_promptly(server, options->cache, ok ? EXIT_DONE : EXIT_FAILED);
    return ok;
}

static bool run(const Arguments *arguments, Error *err) {
    bool until_eof = arguments_flag(arguments, "until_eof") != NULL;
    if (until_eof && fcntl(STDIN_FILENO, F_GETFD) < 0) /* The next file opened would pass for it. */
        return error_set(err, ERROR_USAGE, "--until_eof needs a standard input");
    Arena arena = {0};
    ServerOptions options = {0};
    bool ok = read_options(arguments, &arena, &options, err) &&
              (options.cache = arguments_open_cache(arguments, NULL, NULL, err)) &&
              check_logdir(options.settings.logdir, err);
    if (ok) {
        /* Blocked before any thread starts, so that only wait_for_end receives them. */
        sigset_t signals;
        sigemptyset(&signals);
        sigaddset(&signals, SIGINT);
        sigaddset(&signals, SIGTERM);
        struct sigaction hangup;
        if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* As it is under nohup. */
            sigaddset(&signals, SIGHUP);
        pthread_sigmask(SIG_BLOCK, &signals, NULL);
        ok = serve(&options, &signals, until_eof, err);
    }
    cache_close(options.cache);
    arena_free(&arena);
    return ok;
}

static const Flag flags[] = {
    {"logdir", 'l', "PATH", "The same as PATH"},
    {"port", 'p', "N", "The port; 0 picks a free one (default: 8791, or the next that is free)"},
    {"host", 0, "ADDRESS", "Where to listen (default: 127.0.0.1); beyond loopback, requests need a token"},
    {"path_prefix", 0, "/PREFIX", "Serve everything under this path, for a reverse proxy"},
    {"allowed_host", 0, "NAME", "Also answer requests whose Host header has this name; may be repeated"},
    {"no_auth", 0, NULL, "Demand no token, even beyond loopback"},
    {"until_eof", 0, NULL, "Stop when standard input closes, and so never outlive the parent that holds it"},
    {"allow_path", 0, "FOLDER", "Let session_path and run_path also name what is under this; may be repeated"},
    {"xprof_ui", 0, "[FOLDER]", "Serve XProf's frontend, from FOLDER or from the installed xprof package"},
    {"analysis_port", 0, "N",
     "Also serve gRPC's ProfileAnalysis, without a token; plugins call 8466, and 0 picks a port"},
    {"master_tpu_unsecure_channel", 0, "HOST[:PORT]",
     "Fetch the timeline of a run with a .tracetable from this service"},
    {"hide_capture_profile_button", 0, NULL, "Take no captures: refuse /capture_profile, and hide its button"},
    {"enable_tab_name_label", 0, NULL, "For XProf's frontend: label the browser's tab"},
    {"src_prefix", 0, "PATH", "For XProf's frontend: what its links to source files start with"},
    {"grpc_port", 0, "N", "Accepted as by XProf, and ignored"},
    {"worker_service_address", 0, "ADDRESS", "Accepted as by XProf, and ignored"},
    {"max_concurrent_worker_requests", 0, "N", "Accepted as by XProf, and ignored"},
    {0},
};

const Command command_serve = {
    .name = "serve",
    .operands = "[PATH]",
    .most_operands = 1,
    .summary = "Serve the timeline page and the profile plugin's routes",
    .flags = flags,
    .examples = "contrail serve logs/\n"
                "contrail serve logs/ --xprof_ui\n"
                "contrail serve logs/ --host 0.0.0.0 --port 6006\n"
                "contrail serve logs/ --path_prefix /profiles --allowed_host proxy.example.com\n",
    .run = run,
};
