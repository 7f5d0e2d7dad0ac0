#include "base/thread.h"

static _Thread_local struct scope *current;

struct scope *scope_enter(struct scope *scope)
{
    struct scope *before = current;
    current = scope;
    return before;
}

struct scope *scope_current(void)
{
    return current;
}

struct launch {
    struct scope *scope;
    void *(*run)(void *argument);
    void *argument;
};

static void *begin(void *argument)
{
    struct launch launch = *(struct launch *)argument;
    free(argument);
    current = launch.scope;
    return launch.run(launch.argument);
}

void thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument)
{
    struct launch *launch = mem_alloc(1, sizeof *launch);
    *launch = (struct launch){current, run, argument};
    if (pthread_create(thread, NULL, begin, launch) != 0)
        abort();
}
