#include <contrail/record.h>
#include <errno.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>

#include "analyzer/base/parallel.h"
#include "analyzer/base/suggest.h"
#include "analyzer/base/text.h"
#include "analyzer/ingest/discover_merge.h"
#include "analyzer/sql/budget.h"
#include "cli/arguments.h"
#include "cli/console.h"
#include "cli/manual.h"
#include "cli/self_profile.h"

static const Command *const commands[] = {
    &command_serve,  &command_runs,    &command_report,  &command_diff,  &command_query,
    &command_export, &command_capture, &command_monitor, &command_index, &command_cache,
};

static void print_overview(FILE *out) {
    fputs("Usage: contrail COMMAND [ARGUMENTS] [FLAGS]\n\n"
          "Reads the traces of ML profilers, and answers in a browser or a terminal.\n\nCommands:\n",
          out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-7s %-11s %.*s\n", commands[i]->name, commands[i]->operands,
                (int)strcspn(commands[i]->summary, "\n"), commands[i]->summary);
    fputs("\nPATH is a logdir, a run's folder, any folder of traces, or one trace file,\n"
          "on a disk or in gs:// or s3://.\n\n"
          "Examples:\n"
          "  contrail report logs                  # step time, and where it goes\n"
          "  contrail serve logs                   # the timeline, in a browser\n"
          "  contrail query logs 'SELECT name, self_ps FROM ops ORDER BY 2 DESC LIMIT 5'\n\n"
          "'contrail COMMAND --help' lists a command's flags; 'contrail --version' prints the version.\n"
          "'contrail --self_profile DIR COMMAND ...' records Contrail's own work.\n"
          "'contrail --man' prints the man page, and 'contrail --completion' a script for bash.\n",
          out);
}

static const Command *find_command(const char *name, Error *err) {
    Suggestion suggestion = {.word = name};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (text_equal(commands[i]->name, name))
            return commands[i];
        suggestion_offer(&suggestion, commands[i]->name);
    }
    suggestion_fill(&suggestion, ERROR_USAGE, "command", err);
    return NULL;
}

static bool run_command(const Command *command, char **words, Error *err) {
    Arguments arguments;
    int64_t threads = 0, merge_seconds = 0;
    size_t memory_bytes = array_memory_limit();
    bool ok = arguments_parse(&arguments, command, words, err) &&
              arguments_integer(&arguments, "threads", 1, 1 << 16, &threads, err) &&
              arguments_integer(&arguments, "merge_within", 0, 86400, &merge_seconds, err) &&
              arguments_size(&arguments, "memory_limit", 1 << 20, &memory_bytes, err);
    if (ok && arguments_flag(&arguments, "help")) {
        manual_print_help(command);
    } else if (ok) {
        parallel_set_threads((int)threads);
        array_set_memory_limit(memory_bytes);
        merge_set_seconds(merge_seconds);
        ok = self_profile_start(arguments_flag(&arguments, "self_profile"), err);
        CONTRAIL_SCOPE(command->name);
        ok = ok && command->run(&arguments, err);
    }
    arguments_free(&arguments);
    return ok;
}

/* Turns `--self_profile DIR COMMAND ...` into `COMMAND --self_profile DIR ...`. */
static bool put_command_first(char **words, Error *err) {
    Bytes flag = {(const uint8_t *)words[0], strcspn(words[0], "=")};
    if (!text_is(flag, "--self_profile") && !text_is(flag, "--self-profile"))
        return true;
    size_t count = words[0][flag.size] ? 1 : 2;
    if (!words[1] || !words[count])
        return error_set(err, ERROR_USAGE, "too few arguments; usage: contrail --self_profile FOLDER COMMAND ...");
    char *command = words[count];
    memmove(words + 1, words, count * sizeof *words);
    words[0] = command;
    return true;
}

static bool dispatch(char **words, Error *err) {
    bool wants_help = text_any(words[0], text_equal, (const char *const[]){"help", "--help", "-h", NULL});
    if (text_any(words[0], text_equal, (const char *const[]){"version", "--version", NULL})) {
        puts("contrail " CONTRAIL_VERSION);
        return true;
    }
    if (text_any(words[0], text_equal, LIST("--man", "--completion"))) {
        (text_equal(words[0], "--man") ? manual_print_page : manual_print_completion)(commands, COUNT_OF(commands));
        return true;
    }
    if (wants_help && !words[1]) {
        print_overview(stdout);
        return true;
    }
    const Command *command = find_command(words[wants_help], err);
    if (command && wants_help)
        manual_print_help(command);
    return command && (wants_help || run_command(command, words + 1, err));
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    /* Writes then fail instead, and temporary files are cleaned up on the way out. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); /* Counting its allocations takes a lock that all threads share. */
    budget_install();
    Error err = {0};
    bool ok = put_command_first(argv + 1, &err) && dispatch(argv + 1, &err) &&
              (fflush(stdout) == 0 || errno == EPIPE || error_errno(&err, ERROR_WRITE, "cannot write the output"));
    bool is_saved = self_profile_finish();
    if (ok)
        return is_saved ? EXIT_DONE : EXIT_FAILED;
    console_say(NULL, err.message);
    return err.kind == ERROR_USAGE ? EXIT_USAGE : err.kind == ERROR_GATE ? EXIT_GATE : EXIT_FAILED;
}
