/*
 * Uses the public interface as a threaded program would. Two clients follow SOURCE from now on. The
 * first is stopped by its own listener at the first row; the second, which listens for events too,
 * by the main thread when standard input ends. It prints what it sees, and what has been done to
 * the process's signals.
 */
#include <dbweir/dbweir.h>

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

struct follower {
    const char *name;
    bool stops_itself;
    dbweir_client *client;
    pthread_t thread;
};

static void on_change(const dbweir_change *change, void *context)
{
    struct follower *self = context;
    printf("%s: %s\n", self->name, change->op_name);
    if (self->stops_itself)
        dbweir_stop(self->client);
}

static void on_event(const dbweir_event *event, void *context)
{
    printf("%s: event %s\n", ((struct follower *)context)->name, event->type);
}

static void on_log(bool is_warning, const char *message, void *context)
{
    printf("%s: %s%s\n", ((struct follower *)context)->name, is_warning ? "warning: " : "",
           message);
}

static void *follow(void *argument)
{
    struct follower *self = argument;
    dbweir_error err;
    if (dbweir_run(self->client, &err))
        printf("%s: ended\n", self->name);
    else
        printf("%s: failure %d: %s\n", self->name, (int)err.kind, err.message);
    return NULL;
}

static void read_handlers(void (*handlers[NSIG])(int))
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        handlers[number] = action.sa_handler;
    }
}

int main(int count, char **words)
{
    if (count != 2)
        return 2;
    setvbuf(stdout, NULL, _IOLBF, 0);
    signal(SIGPIPE, SIG_DFL);
    void (*before[NSIG])(int) = {0}, (*after[NSIG])(int) = {0};
    read_handlers(before);
    struct follower followers[] = {{"first", true}, {"second"}};
    for (struct follower *self = followers; self < followers + 2; self++) {
        self->client = dbweir_open(words[1]);
        dbweir_on_change(self->client, on_change, self);
        dbweir_on_log(self->client, on_log, self);
        if (!self->stops_itself)
            dbweir_on_event(self->client, on_event, self);
        pthread_create(&self->thread, NULL, follow, self);
    }
    while (getchar() != EOF)
        continue;
    dbweir_stop(followers[1].client);
    for (struct follower *self = followers; self < followers + 2; self++) {
        pthread_join(self->thread, NULL);
        dbweir_close(self->client);
    }
    read_handlers(after);
    printf("signals %s\n", memcmp(before, after, sizeof before) == 0 ? "untouched" : "changed");
    return 0;
}
