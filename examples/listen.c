/*
 * Prints every event of a server's log: from now on, or again from an earlier place.
 *
 *     cc listen.c $(pkg-config --cflags --libs dbweir) -o listen
 *     ./listen mysql://root:secret@localhost [binlog.000026 197]
 */
#include <dbweir/dbweir.h>

#include <stdio.h>
#include <stdlib.h>

static void print_event(const dbweir_event *event, void *out)
{
    fprintf(out, "%s\n", event->json);
    fflush(out);
}

int main(int argc, char **argv)
{
    if (argc != 2 && argc != 4) {
        fputs("usage: listen SOURCE [FILE POSITION]\n", stderr);
        return 2;
    }
    dbweir_client *client = dbweir_open(argv[1]);
    if (argc == 4)
        dbweir_start_at(client, argv[2], strtoull(argv[3], NULL, 10));
    dbweir_on_event(client, print_event, stdout);
    dbweir_error err;
    bool ok = dbweir_run(client, &err);
    if (!ok)
        fprintf(stderr, "%s\n%s\n", err.message, err.hint);
    dbweir_close(client);
    return !ok;
}
