/*
 * terminal.h: the progress bar and the keys. Where the output is no terminal, a line now and then.
 */
#ifndef RINGKM_WATCH_TERMINAL_H
#define RINGKM_WATCH_TERMINAL_H

#include "watch/session.h"

/* The terminal is put back as it was when the program exits. */
void terminal_open(void);

/* The descriptor to read keys from, or -1 while there is none. */
int terminal_keyboard(void);

/* keys is the line that tells of them. */
void terminal_show(const Status *status, const char *keys);

/* Takes the bar away, until it is shown again. */
void terminal_erase(void);

/* A line that stays. */
void terminal_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
