/*
 * arguments.h: the command line.
 */
#ifndef RINGKM_WATCH_ARGUMENTS_H
#define RINGKM_WATCH_ARGUMENTS_H

typedef enum Prompt { PROMPT_IF_NEEDED, PROMPT_NEVER, PROMPT_ALWAYS } Prompt;

/* A string that was not given is NULL. */
typedef struct Arguments {
    const char *host, *port, *user, *database;
    Prompt prompt;

    int pid; /* 0: the only fit there is */
    const char *command;
    const char *output; /* NULL: no page */
    const char *title;
    const char *min_size;
    double interval;
} Arguments;

/* Exits after --help, or an argument that is wrong. */
Arguments parse_arguments(int count, char **words);

#endif
