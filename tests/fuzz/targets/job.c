/*
 * A job file of any kind, taken as far as `run --print` does. It is confined to the temporary
 * folder, so it can name no other file and load no code.
 */
#include "fuzz.h"

#include "job/file/load.h"
#include "job/request.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    MOST_TARGETS = 4
};

static void build(const struct job_draft *draft, size_t target)
{
    struct settings settings = {0};
    struct spec spec = {0};
    struct error err = {0};
    draft_settle(draft, commands[draft->command].target ? target : 0, SIZE_MAX, &settings);
    bool ok = fuzz_explained(request_build(&spec, &settings, &err), &err);
    if (ok && spec.format && spec.open_encoder) {
        struct encoder *encoder = spec.open_encoder(spec.format, &spec.encoding, &err);
        if (fuzz_explained(encoder != NULL, &err))
            encoder->close(encoder);
    }
    request_free(&spec);
    if (!ok)
        job_file_locate(draft, target, &err);
    arena_free(&settings.arena);
}

void fuzz_job(struct fuzz_input *input)
{
    struct settings given = {COMMAND_RUN};
    struct job_draft draft = {0};
    struct error err = {0};
    int home = open(".", O_RDONLY | O_CLOEXEC);
    const char *path = fuzz_write("job", input->pieces->bytes, input->pieces->len);
    if (!settings_add(&given, OPTION_CONFINE, fuzz_folder(), &err) || chdir(fuzz_folder()) != 0)
        fuzz_fail("the job cannot be confined");
    bool ok = fuzz_explained(job_file_load(&draft, path, &given, &err), &err);
    for (size_t target = 1; ok && target <= size_min(job_file_count(&draft), MOST_TARGETS);
         target++)
        build(&draft, target);
    if (fchdir(home) != 0)
        fuzz_fail("the working directory is gone");
    close(home);
    arena_free(&draft.arena);
    arena_free(&given.arena);
}
