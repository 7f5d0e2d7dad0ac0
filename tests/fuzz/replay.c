/* Usage: fuzz_replay TARGET FILE... Runs inputs without libFuzzer, so that any compiler will do. */
#include "fuzz.h"

#include <stdio.h>

int main(int count, char **arguments)
{
    fuzz_target *target = fuzz_find(count > 1 ? arguments[1] : NULL);
    struct buf input = {0};
    for (int i = 2; i < count; i++) {
        fprintf(stderr, "%s\n", arguments[i]);
        FILE *file = fopen(arguments[i], "rb");
        if (!file)
            fuzz_fail("it cannot be opened");
        for (size_t got = 1; got; input.len += got)
            got = fread(buf_reserve(&input, BUFSIZ), 1, BUFSIZ, file);
        fclose(file);
        fuzz_run(target, (const uint8_t *)input.data, input.len);
        buf_free(&input);
    }
    return 0;
}
