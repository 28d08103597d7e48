/* arguments.h: turns a command line into the Arguments of cli/command.h, and describes one for --help. */
#pragma once

#include "cli/command.h"

typedef struct {
    const Flag *flag;  /* NULL for an operand. */
    const char *value; /* NULL for a switch that is turned off. */
} Argument;

struct Arguments {
    const Command *command;
    ARRAY(Argument) given;
};

/* `words` ends with NULL, and is borrowed. With --help among them nothing else is checked. */
bool arguments_parse(Arguments *arguments, const Command *command, char **words, Error *err);
void arguments_free(Arguments *arguments);

void arguments_print_help(const Command *command);
