/*
 * common.c: messages, text and time.
 */
#include "watch/common.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "watch/terminal.h"

__attribute__((format(printf, 1, 0))) static char *format_text(const char *format,
                                                               va_list arguments)
{
    char *text;

    if (vasprintf(&text, format, arguments) < 0) {
        perror(PROGRAM);
        exit(EXIT_FAILURE);
    }
    return text;
}

__attribute__((format(printf, 1, 0))) static void complain(const char *format, va_list arguments)
{
    char *message = format_text(format, arguments);
    size_t length = strlen(message);

    terminal_erase();
    (void)fprintf(stderr, PROGRAM ": %s%s", message,
                  length > 0 && message[length - 1] == '\n' ? "" : "\n");
    free(message);
}

void warn_user(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
}

void die(int status, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
    exit(status);
}

char *text_of(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    char *text = format_text(format, arguments);

    va_end(arguments);
    return text;
}

double clock_now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}
