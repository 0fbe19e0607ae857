/*
 * page.h: the file that the browser shows: a report under a banner.
 *
 * A page from a file may not read files, but it may run a script. So while it is live it keeps
 * loading a small one from beside it, which gives the progress and says when to reload.
 */
#ifndef RINGKM_WATCH_PAGE_H
#define RINGKM_WATCH_PAGE_H

#include "watch/session.h"

/* Writes a page without a picture, or exits. Returns its full path. */
const char *page_open(const char *path);

/* These do nothing unless a page is open. After a failure to write, they warn and go on. */

void page_show_report(const char *report);

/* Says that pictures need a grant, unless there is one to show. */
void page_show_missing_grant(void);

/* status is NULL while there is no fit. */
void page_show_status(const Status *status);

/* Leaves a page that stands alone. The message is HTML; without one, there is no banner. */
void page_close(const char *message);

#endif
