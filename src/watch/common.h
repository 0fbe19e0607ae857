/*
 * common.h: what all parts of ringkm-watch use.
 */
#ifndef RINGKM_WATCH_COMMON_H
#define RINGKM_WATCH_COMMON_H

#define PROGRAM "ringkm-watch"

/* As psql's. */
enum { EXIT_NO_CONNECTION = 2 };

/* These go to standard error, in the bar's place. A message may end in a newline or not. */
void warn_user(const char *format, ...) __attribute__((format(printf, 1, 2)));
[[noreturn]] void die(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The caller frees it. */
char *text_of(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* In seconds, from some moment in the past. */
double clock_now(void);

#endif
