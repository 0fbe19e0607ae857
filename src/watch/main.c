/*
 * main.c: ringkm-watch, which follows one backend's fit until it ends.
 */
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "watch/command.h"
#include "watch/page.h"
#include "watch/painter.h"
#include "watch/terminal.h"

#define SECONDS_BETWEEN_LOOKS 0.1

#define ENDED                                                                                      \
    "The fit has ended. This is the last picture of it, not its result: for that, give its model " \
    "to ringkm_report."

typedef struct Watch {
    Arguments arguments;
    Session session;
    Painter painter; /* zeroed if there is no page */
    Command command; /* zeroed unless this program runs the fit */
    int pid;         /* 0 until a fit is found */
    bool has_seen_fit;
    Status status;
} Watch;

static volatile sig_atomic_t stop_signal;

/* The second one ends the program, even if the server does not answer. */
static void catch_signals_once(void (*handler)(int))
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    const struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESETHAND | SA_RESTART};

    for (size_t i = 0; i < sizeof(signals) / sizeof(*signals); i++) {
        struct sigaction before;

        /* As under nohup. */
        if (sigaction(signals[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(signals[i], &action, NULL);
    }
}

static void note_signal(int number)
{
    stop_signal = number;
}

static bool has_page(const Watch *watch)
{
    return watch->arguments.output != NULL;
}

static bool has_command(const Watch *watch)
{
    return watch->arguments.command != NULL;
}

[[noreturn]] static void leave(Watch *watch, int status)
{
    if (watch->painter.busy)
        server_cancel(watch->painter.session.connection);
    if (has_command(watch))
        command_cancel(&watch->command);
    else if (watch->has_seen_fit && status != 128 + SIGPIPE)
        terminal_say("No longer watching process %d. Its fit was not stopped.", watch->pid);
    exit(status);
}

static void obey_key(Watch *watch, int keyboard)
{
    char key;

    if (read(keyboard, &key, 1) != 1)
        leave(watch, 128 + SIGHUP);
    if ((key == 'f' || key == 'F') && watch->has_seen_fit)
        session_finish_fit(&watch->session, watch->pid);
    else if ((key == 'q' || key == 'Q') && !has_command(watch))
        leave(watch, EXIT_SUCCESS);
}

/* Until the time is up or something happens, which it then sees to. */
static void wait_until(Watch *watch, double time)
{
    const bool awaits_command = has_command(watch) && !watch->command.has_ended;
    const double seconds = time - clock_now();
    struct pollfd sources[] = {
        {terminal_keyboard(), POLLIN, 0},
        {watch->painter.busy ? PQsocket(watch->painter.session.connection) : -1, POLLIN, 0},
        {awaits_command ? PQsocket(watch->command.connection) : -1, POLLIN, 0}};

    poll(sources, 3, seconds > 0 ? 1 + (int)(1000 * seconds) : 0);
    if (stop_signal != 0)
        leave(watch, 128 + stop_signal);
    if (sources[0].revents != 0)
        obey_key(watch, sources[0].fd);
    painter_collect(&watch->painter);
    if (awaits_command)
        command_collect(&watch->command);
}

static void show_waiting(Watch *watch)
{
    static bool has_said;

    if (watch->arguments.pid != 0 && !session_has_process(&watch->session, watch->pid))
        die(EXIT_FAILURE, "there is no server process %d", watch->pid);
    if (!has_said && !has_command(watch))
        terminal_say("Waiting for a fit to start.");
    has_said = true;
    terminal_erase();
    page_show_status(NULL);
}

/* A command may run its fit as another role, and must still be seen to its end. */
static void refuse(const Watch *watch)
{
    static bool has_said;

    if (!has_said)
        warn_user("permission denied to watch the fit of process %d\n"
                  "It takes the privileges of the role that runs the fit, or of pg_read_all_stats.",
                  watch->pid);
    has_said = true;
    if (!has_command(watch))
        exit(EXIT_FAILURE);
}

/* Returns whether to go on. */
static bool look(Watch *watch)
{
    Status status;

    if (!session_revive(&watch->session, SECONDS_BETWEEN_REVIVALS)) {
        terminal_erase();
        return true;
    }
    if (!has_command(watch) && watch->arguments.pid == 0 && !watch->has_seen_fit)
        watch->pid = session_find_fit(&watch->session);

    bool found = watch->pid != 0 && session_status(&watch->session, watch->pid, &status);

    if (!has_command(watch) && watch->has_seen_fit &&
        (!found || strcmp(status.started, watch->status.started) != 0))
        return false;
    if (found && status.is_hidden)
        refuse(watch);
    if (!found || status.is_hidden) {
        show_waiting(watch);
        return true;
    }
    if (!watch->has_seen_fit)
        terminal_say("Watching process %d.", watch->pid);
    watch->has_seen_fit = true;
    watch->status = status;
    terminal_show(&status, has_command(watch)
                               ? "f: finish with what it has   Ctrl-C: cancel"
                               : "f: finish with what it has   q: quit and leave it running");
    page_show_status(&status);
    if (has_page(watch))
        painter_ask(&watch->painter, watch->pid, &status);
    return true;
}

static void conclude_command(Watch *watch)
{
    const char *model =
        has_page(watch) ? command_value(&watch->command, watch->session.model_type) : NULL;

    command_tell_outcome(&watch->command);
    if (model != NULL && painter_paint_model(&watch->painter, model)) {
        page_close(NULL);
        terminal_say("The page shows its result.");
    }
}

int main(int count, char **words)
{
    static Watch watch;

    watch.arguments = parse_arguments(count, words);
    watch.session = session_open(&watch.arguments);
    watch.pid = watch.arguments.pid;
    terminal_open();
    if (has_page(&watch))
        watch.painter = painter_open(&watch.arguments);
    catch_signals_once(note_signal);
    if (has_page(&watch))
        terminal_say("Open in a browser: %s", page_open(watch.arguments.output));
    if (has_command(&watch)) {
        watch.command = command_start(&watch.arguments);
        watch.pid = PQbackendPID(watch.command.connection);
    }

    while (!watch.command.has_ended && look(&watch)) {
        const double next_look = clock_now() + SECONDS_BETWEEN_LOOKS;

        while (!watch.command.has_ended && clock_now() < next_look)
            wait_until(&watch, next_look);
    }
    while (watch.painter.busy)
        wait_until(&watch, clock_now() + SECONDS_BETWEEN_LOOKS);

    if (has_command(&watch))
        conclude_command(&watch);
    else
        terminal_say("The fit has ended. Last seen: %s.", watch.status.details);
    page_close(ENDED);
    return EXIT_SUCCESS;
}
