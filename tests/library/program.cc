// C++11, against the installed library.  usage: program LOGDIR
#include <contrail/record.h>

#include <stdexcept>
#include <string>
#include <thread>
#include <utility>

static contrail::Scope open_request(int id) {
    contrail::Scope scope(("request_" + std::to_string(id)).c_str());
    scope.arg_int("id", id);
    return scope;
}

static void serve() {
    contrail_set_thread_name("server");
    contrail::Scope step(contrail_begin_step("serve", 1));
    contrail::Scope first = open_request(7);
    contrail::Scope request(std::move(first));
    { contrail::Scope emptied(std::move(first)); }
    try {
        CONTRAIL_SCOPE("parse");
        contrail::Scope inner("validate");
        throw std::runtime_error("bad");
    } catch (const std::exception &error) {
        CONTRAIL_SCOPE("recover");
        request.arg_string("error", error.what());
        request.arg_double("share", 0.25);
    }
}

int main(int argc, char **argv) {
    contrail_options options = CONTRAIL_OPTIONS_INIT;
    contrail_trace *trace = nullptr;
    serve();
    if (argc != 2 || contrail_start(&options) != CONTRAIL_OK)
        return 1;
    std::thread(serve).join();
    bool has_failed = contrail_stop(&trace) || contrail_save(trace, argv[1], nullptr, nullptr);
    contrail_trace_free(trace);
    return has_failed;
}
