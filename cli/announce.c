#include "cli/announce.h"

#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "analyzer/base/text.h"

/* The name by which this machine itself reaches the server. */
static const char *local_name(const Address *address) {
    if (!address->is_wildcard)
        return address->text;
    return strchr(address->text, ':') ? "::1" : "127.0.0.1";
}

static void add_tunnel_advice(const Server *server, Buffer *notes) {
    const Address *address = server_address(server);
    const char *target = local_name(address);
    bool is_v6 = strchr(target, ':');
    char machine[256] = "";
    /* SSH_CONNECTION is the client's address and port, then the address and port that it called. */
    const char *connection = getenv("SSH_CONNECTION");
    char port[16] = "22";
    if ((!connection || sscanf(connection, "%*s %*s %255s %15s", machine, port) < 1) &&
        gethostname(machine, sizeof machine - 1) != 0)
        strcpy(machine, "HOST");
    const struct passwd *user = getpwuid(geteuid());
    buffer_printf(notes, "Over SSH, run this on your own machine:\n  ssh -L %u:%s%s%s:%u -N ", address->port,
                  is_v6 ? "[" : "", target, is_v6 ? "]" : "", address->port);
    if (!text_equal(port, "22"))
        buffer_printf(notes, "-p %s ", port);
    buffer_printf(notes, "%s%s%s\nand open ", user ? user->pw_name : "", user ? "@" : "", machine);
    server_url(server, "localhost", notes);
    buffer_putc(notes, '\n');
}

static void add_analysis_note(const Server *server, Buffer *notes) {
    const Address *address = server_analysis_address(server);
    if (!address)
        return;
    bool is_v6 = strchr(address->text, ':');
    buffer_printf(notes, "ProfileAnalysis listens on %s%s%s:%u%s.\n", is_v6 ? "[" : "", address->text, is_v6 ? "]" : "",
                  address->port, server_has_token(server) || !address->is_loopback ? ", and demands no token" : "");
}

static void add_notes(const Server *server, const ServerOptions *options, Buffer *notes) {
    const Address *address = server_address(server);
    if (options->port && address->port != options->port)
        buffer_printf(notes, "Port %u is busy; using port %u.\n", options->port, address->port);
    if (address->is_wildcard && *server_machine_name(server)) {
        buffer_puts(notes, "From other machines, open ");
        server_url(server, server_machine_name(server), notes);
        buffer_putc(notes, '\n');
    }
    if (!address->is_loopback && !server_has_token(server))
        buffer_puts(notes, "With --no_auth, anyone who can reach this port can read the traces.\n");
    add_analysis_note(server, notes);
    if (getenv("SSH_CONNECTION") || getenv("SSH_CLIENT") || getenv("SSH_TTY"))
        add_tunnel_advice(server, notes);
}

bool announce_server(const Server *server, const ServerOptions *options, Error *err) {
    Buffer notes = {0}, url = {0};
    add_notes(server, options, &notes);
    server_url(server, local_name(server_address(server)), &url);
    fprintf(stderr, "%sContrail is serving; press Ctrl-C to stop.\n", buffer_text(&notes));
    printf("%s\n", buffer_text(&url));
    fflush(stdout);
    bool ok = (!notes.failed && !url.failed) || error_memory(err);
    buffer_free(&notes);
    buffer_free(&url);
    return ok;
}
