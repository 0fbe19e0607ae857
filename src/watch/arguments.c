/*
 * arguments.c: psql's connection options, and those of the watching.
 */
#include "watch/arguments.h"

#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "watch/common.h"

#define TRY_HELP "Try \"" PROGRAM " --help\" for more information."

static const char help[] =
    PROGRAM " shows a ringkm fit as it runs: a progress bar, and a page for a browser.\n"
            "\n"
            "Usage:\n"
            "  " PROGRAM " [OPTION]... [DBNAME [USERNAME]]\n"
            "\n"
            "What to watch (default: the one fit in the database, when there is one):\n"
            "      --pid=PID            the fit of this server process\n"
            "  -c, --command=COMMAND    run COMMAND and watch it; if it ends by returning\n"
            "                           a model, the page ends with that\n"
            "\n"
            "The page:\n"
            "  -o, --output=FILE        where to write it (default: " PROGRAM ".html)\n"
            "      --no-page            write none\n"
            "      --title=TEXT         its title\n"
            "      --min-size=ROWS      leave smaller clusters out\n"
            "      --interval=SECONDS   least time between pictures (default: 2)\n"
            "\n"
            "Connection options, as in psql:\n"
            "  -d, --dbname=DBNAME      database name or connection string\n"
            "  -h, --host=HOSTNAME      database server host or socket directory\n"
            "  -p, --port=PORT          database server port\n"
            "  -U, --username=USERNAME  database user name\n"
            "  -w, --no-password        never prompt for a password\n"
            "  -W, --password           always prompt for a password\n"
            "\n"
            "  -?, --help               show this help, then exit\n"
            "\n"
            "Keys: f finishes the fit with what it has. q leaves it running and quits,\n"
            "as does Ctrl-C; but under --command, Ctrl-C cancels the command.\n";

enum { PID = 256, NO_PAGE, TITLE, MIN_SIZE, INTERVAL, HELP };

static const struct option options[] = {{"dbname", required_argument, NULL, 'd'},
                                        {"host", required_argument, NULL, 'h'},
                                        {"port", required_argument, NULL, 'p'},
                                        {"username", required_argument, NULL, 'U'},
                                        {"no-password", no_argument, NULL, 'w'},
                                        {"password", no_argument, NULL, 'W'},
                                        {"command", required_argument, NULL, 'c'},
                                        {"output", required_argument, NULL, 'o'},
                                        {"pid", required_argument, NULL, PID},
                                        {"no-page", no_argument, NULL, NO_PAGE},
                                        {"title", required_argument, NULL, TITLE},
                                        {"min-size", required_argument, NULL, MIN_SIZE},
                                        {"interval", required_argument, NULL, INTERVAL},
                                        {"help", no_argument, NULL, HELP},
                                        {NULL, 0, NULL, 0}};

static double number_in(const char *option, double least, double most, bool whole)
{
    char *end;
    double value = strtod(optarg, &end);

    if (end == optarg || *end != '\0' || !(value >= least && value <= most) ||
        (whole && value != (double)(long long)value))
        die(EXIT_FAILURE, "--%s must be a %snumber from %.10g to %.10g, not \"%s\"", option,
            whole ? "whole " : "", least, most, optarg);
    return value;
}

static void take_option(Arguments *given, int option, const char *word)
{
    switch (option) {
    case 'd':
        given->database = optarg;
        break;
    case 'h':
        given->host = optarg;
        break;
    case 'p':
        given->port = optarg;
        break;
    case 'U':
        given->user = optarg;
        break;
    case 'w':
    case 'W':
        given->prompt = option == 'w' ? PROMPT_NEVER : PROMPT_ALWAYS;
        break;
    case 'c':
        if (given->command != NULL)
            die(EXIT_FAILURE, "give --command once, with semicolons between its statements");
        given->command = optarg;
        break;
    case 'o':
    case NO_PAGE:
        given->output = option == 'o' ? optarg : NULL;
        break;
    case PID:
        given->pid = (int)number_in("pid", 1, INT_MAX, true);
        break;
    case TITLE:
        given->title = optarg;
        break;
    case MIN_SIZE:
        given->min_size = text_of("%.0f", number_in("min-size", 0, INT_MAX, true));
        break;
    case INTERVAL:
        given->interval = number_in("interval", 0.1, 86400, false);
        break;
    case ':':
        die(EXIT_FAILURE, "option %s needs a value\n" TRY_HELP, word);
    default:
        if (option != HELP && optopt != '?')
            die(EXIT_FAILURE, "invalid option %s\n" TRY_HELP, word);
        (void)fputs(help, stdout);
        exit(EXIT_SUCCESS);
    }
}

Arguments parse_arguments(int count, char **words)
{
    Arguments given = {.output = PROGRAM ".html", .interval = 2};

    for (int option;
         (option = getopt_long(count, words, ":d:h:p:U:wWc:o:", options, NULL)) != -1;) {
        const char letter[] = {'-', (char)optopt, '\0'};

        take_option(&given, option, optopt > 0 && optopt < PID ? letter : words[optind - 1]);
    }
    for (; optind < count; optind++) {
        if (given.database == NULL)
            given.database = words[optind];
        else if (given.user == NULL)
            given.user = words[optind];
        else
            die(EXIT_FAILURE, "too many arguments, from \"%s\" on\n" TRY_HELP, words[optind]);
    }
    if (given.pid != 0 && given.command != NULL)
        die(EXIT_FAILURE, "--pid and --command cannot be used together");
    return given;
}
