/*
 * markup.h: text and numbers as they are written in SVG and HTML.
 *
 * All markup is ASCII, so that no server or client encoding can change what it means. Strings are
 * allocated in the current memory context.
 */
#ifndef RINGKM_VIEW_MARKUP_H
#define RINGKM_VIEW_MARKUP_H

#pragma GCC visibility push(hidden)

/* Where a number must fit, or a label must not meet another. */
typedef struct Label {
    const char *markup;
    double ems; /* an estimate of its width */
} Label;

/* From the server's encoding. Text of more characters than most ends in an ellipsis. */
Label label_of_text(const char *text, int most);

/* With this many significant digits. */
Label label_of_number(double value, int digits);

/* With commas between thousands. */
Label label_of_count(int64 count);

/* As in "1 row" and "2,000 rows". */
const char *counted(int64 count, const char *noun);

#pragma GCC visibility pop

#endif
