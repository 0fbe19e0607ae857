/*
 * page.c: replaces the page and its script whole, so that a browser never reads half of either.
 */
#include "watch/page.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#define SECONDS_BETWEEN_STATUSES 0.25
#define BODY "<body>"

static const char banner_markup[] = {
#embed "banner.html" suffix(, )
    0};

static const char banner_script[] = {
#embed "live.js" suffix(, )
    0};

#define PAGE_THAT_SAYS(text)                                                                       \
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head><meta charset=\"utf-8\"><title>" PROGRAM           \
    "</title>"                                                                                     \
    "<link rel=\"icon\" href=\"data:,\"></head>\n" BODY "\n<p id=\"watch-empty\">" text            \
    "</p>\n</body>\n</html>\n"

static const char no_report[] = PAGE_THAT_SAYS("No clusters to show.");
static const char no_grant[] = PAGE_THAT_SAYS(
    "Pictures of a running fit need <code>GRANT EXECUTE ON FUNCTION ringkm_peek</code>.");

static char *page_path, *script_path; /* NULL unless the page is open */
static char *shown;                   /* the last report, or NULL */
static char version[48];              /* sorts after that of each page before */

/* Under an access control list, the mode's group bits are only the most that the list may give. */
static bool copy_access_list(int descriptor)
{
    static const char name[] = "system.posix_acl_access";
    static char list[XATTR_SIZE_MAX];
    const ssize_t bytes = getxattr(page_path, name, list, sizeof(list));

    if (bytes >= 0)
        return fsetxattr(descriptor, name, list, bytes, 0) == 0;

    /* The page has none, but the draft may have its directory's default. */
    return errno == ENOTSUP ||
           (errno == ENODATA && (fremovexattr(descriptor, name) == 0 || errno == ENODATA));
}

/* Only root can keep another's file theirs. Whatever else cannot be kept leaves the draft private.
 */
static void copy_access(int descriptor, const struct stat *page)
{
    const bool has_group = fchown(descriptor, page->st_uid, page->st_gid) == 0 ||
                           fchown(descriptor, (uid_t)-1, page->st_gid) == 0;

    if (has_group && copy_access_list(descriptor)) {
        (void)fchmod(descriptor, page->st_mode & 0666);
    } else if (page->st_mode & 0066) {
        warn_user("could not keep the group and rights of \"%s\", so only you can read it: %s",
                  page_path, strerror(errno));
    }
}

/* The page holds table data, so no draft of it is open to more people than the page is. */
static FILE *create_draft(const char *draft)
{
    struct stat page;
    const bool exists = stat(page_path, &page) == 0;
    const int descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL, exists ? 0600 : 0666);

    if (descriptor < 0)
        return NULL;
    if (exists)
        copy_access(descriptor, &page);
    return fdopen(descriptor, "w");
}

/* parts ends with NULL. If it fails, errno says why. */
static bool replace_file(const char *path, const char *const *parts)
{
    char *draft = text_of("%s.%ld.tmp", path, (long)getpid());
    FILE *file = create_draft(draft);
    bool done = file != NULL;

    for (; done && *parts != NULL; parts++)
        done = fputs(*parts, file) >= 0;
    if (file != NULL && !(fclose(file) == 0 && done && rename(draft, path) == 0)) {
        int cause = errno;

        unlink(draft);
        errno = cause;
        done = false;
    }
    free(draft);
    return done;
}

static void check_written(bool written, const char *path)
{
    static bool warned;

    if (!written && !warned)
        warn_user("could not write \"%s\": %s", path, strerror(errno));
    warned |= !written;
}

/* With a banner, if it is live or has a message. */
static bool write_page(const char *message, bool live)
{
    static int count;
    const char *report = shown != NULL ? shown : no_report, *body = strstr(report, BODY);

    if (body == NULL || (message == NULL && !live))
        return replace_file(page_path, (const char *[]){report, NULL});
    body += strlen(BODY);
    (void)snprintf(version, sizeof(version), "%lld-%010d", (long long)time(NULL), ++count);

    char *head = text_of("%.*s\n", (int)(body - report), report);
    char *banner =
        live ? text_of("<div id=\"watch\" data-version=\"%s\"></div>\n<script>\n%s</script>",
                       version, banner_script)
             : text_of("<div id=\"watch\">%s</div>", message);
    bool written =
        replace_file(page_path, (const char *[]){head, banner_markup, banner, body, NULL});

    free(head);
    free(banner);
    return written;
}

static bool write_script(const Status *status)
{
    char *script = text_of("ringkmWatch('%s', %lld, %s);\n", version, (long long)time(NULL),
                           status != NULL ? status->json : "null");
    bool written = replace_file(script_path, (const char *[]){script, NULL});

    free(script);
    return written;
}

/* Renaming over a link or a device would replace it, not write to it. */
static void check_replaceable(const char *path)
{
    struct stat file;

    if (lstat(path, &file) == 0 && !S_ISREG(file.st_mode))
        die(EXIT_FAILURE, "\"%s\" exists and is not a plain file", path);
}

static void close_at_exit(void)
{
    page_close("The fit is no longer being watched. This is the last picture of it.");
}

const char *page_open(const char *path)
{
    page_path = text_of("%s", path);
    script_path = text_of("%s.live.js", path);
    check_replaceable(page_path);
    check_replaceable(script_path);
    if (!write_page(NULL, true))
        die(EXIT_FAILURE, "could not write \"%s\": %s", path, strerror(errno));
    (void)atexit(close_at_exit);
    page_show_status(NULL);

    const char *full_path = realpath(path, NULL);

    return full_path != NULL ? full_path : path;
}

void page_show_report(const char *report)
{
    if (page_path == NULL || (shown != NULL && strcmp(shown, report) == 0))
        return;
    free(shown);
    shown = text_of("%s", report);
    check_written(write_page(NULL, true), page_path);
}

void page_show_missing_grant(void)
{
    if (shown == NULL)
        page_show_report(no_grant);
}

void page_show_status(const Status *status)
{
    static double due;

    if (page_path == NULL || clock_now() < due)
        return;
    due = clock_now() + SECONDS_BETWEEN_STATUSES;
    check_written(write_script(status), script_path);
}

void page_close(const char *message)
{
    if (page_path == NULL)
        return;
    check_written(write_page(message, false), page_path);
    unlink(script_path);
    free(page_path);
    page_path = NULL;
}
