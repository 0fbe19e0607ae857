/*
 * terminal.c: draws the bar in place. The cursor rests below it, where messages and echoes belong.
 */
#include "watch/terminal.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#define WIDEST_BAR 60
#define AROUND_BAR 28 /* columns for the phase, the percentage and the time */
#define SHUTTLE 3     /* the width of what moves in a bar of unknown length */

/* Without a terminal: seconds between lines, and between those that tell of a new phase. */
#define SECONDS_BETWEEN_LINES 5
#define SECONDS_BETWEEN_PHASES 0.5

static bool draws;
static int lines_drawn;
static bool has_taken_keys;
static struct termios settings_before;

/* A job in the background would be stopped for touching the keyboard. */
static bool is_in_foreground(void)
{
    return tcgetpgrp(STDIN_FILENO) == getpgrp();
}

static void restore(void)
{
    terminal_erase();
    if (has_taken_keys && is_in_foreground())
        tcsetattr(STDIN_FILENO, TCSAFLUSH, &settings_before);
}

void terminal_open(void)
{
    const char *kind = getenv("TERM");

    draws = isatty(STDOUT_FILENO) && kind != NULL && strcmp(kind, "dumb") != 0;
    (void)atexit(restore);
}

/* Each time, since the shell puts its own settings back when the program is suspended. */
int terminal_keyboard(void)
{
    if (!draws || !is_in_foreground() ||
        (!has_taken_keys && tcgetattr(STDIN_FILENO, &settings_before) != 0))
        return -1;

    struct termios by_key = settings_before;

    by_key.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    by_key.c_cc[VMIN] = 1;
    by_key.c_cc[VTIME] = 0;
    has_taken_keys = true;
    return tcsetattr(STDIN_FILENO, TCSANOW, &by_key) == 0 ? STDIN_FILENO : -1;
}

static void go_to_top(void)
{
    if (lines_drawn > 0)
        printf("\r\033[%dA", lines_drawn);
    lines_drawn = 0;
}

void terminal_erase(void)
{
    if (lines_drawn == 0)
        return;
    go_to_top();
    printf("\033[J");
    (void)fflush(stdout);
}

void terminal_say(const char *format, ...)
{
    va_list arguments;

    terminal_erase();
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    (void)fflush(stdout);
}

static int columns(void)
{
    struct winsize size;

    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

/* A line that wrapped would spoil the count. */
static void draw_line(const char *text)
{
    printf("%.*s\033[K\n", columns() - 1, text);
    lines_drawn++;
}

static void fill_bar(char *bar, int width, double share)
{
    memset(bar, ' ', width);
    bar[width] = '\0';
    if (share >= 0) {
        memset(bar, '=', (size_t)(share * width));
        return;
    }

    int span = width - SHUTTLE, step = (int)((long long)(clock_now() * 10) % (2LL * span));

    memset(bar + abs(span - step), '=', SHUTTLE);
}

static void draw(const Status *status, const char *percent, const char *time, const char *keys)
{
    int width = columns() - AROUND_BAR;
    char bar[WIDEST_BAR + 1];

    width = width > WIDEST_BAR ? WIDEST_BAR : width < 2 * SHUTTLE ? 2 * SHUTTLE : width;
    fill_bar(bar, width, status->share);

    char *line = text_of("%-9s [%s] %4s  %s", status->phase, bar, percent, time);

    go_to_top();
    draw_line(line);
    draw_line(status->details);
    if (status->finishing)
        draw_line("Finishing: all rows are still read and counted.");
    else if (terminal_keyboard() >= 0)
        draw_line(keys);
    printf("\033[J");
    (void)fflush(stdout);
    free(line);
}

static void log_line(const Status *status, const char *percent, const char *time)
{
    static Status last;
    static double last_time = -SECONDS_BETWEEN_LINES;
    bool is_news = strcmp(status->phase, last.phase) != 0 || status->finishing != last.finishing;

    if (clock_now() - last_time < (is_news ? SECONDS_BETWEEN_PHASES : SECONDS_BETWEEN_LINES))
        return;
    last = *status;
    last_time = clock_now();
    terminal_say("%s  %-9s %4s  %s%s", time, status->phase, percent, status->details,
                 status->finishing ? " (finishing)" : "");
}

void terminal_show(const Status *status, const char *keys)
{
    int seconds = status->seconds > 0 ? status->seconds : 0;
    char percent[16] = "", time[32];

    if (status->share >= 0)
        (void)snprintf(percent, sizeof(percent), "%d%%", (int)(100 * status->share));
    (void)snprintf(time, sizeof(time), "%d:%02d:%02d", seconds / 3600, seconds / 60 % 60,
                   seconds % 60);
    if (draws)
        draw(status, percent, time, keys);
    else
        log_line(status, percent, time);
}
