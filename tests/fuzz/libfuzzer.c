/* libFuzzer's way in. DBWEIR_FUZZ_TARGET names the target. */
#include "fuzz.h"

void __ubsan_handle_pointer_overflow_abort(void *place, uintptr_t base, uintptr_t result);
void __wrap___ubsan_handle_pointer_overflow(void *place, uintptr_t base, uintptr_t result);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t len);

/* A loop over an empty array adds 0 to NULL. gcc allows that, as C++ does; clang would stop. */
void __wrap___ubsan_handle_pointer_overflow(void *place, uintptr_t base, uintptr_t result)
{
    if (base || result)
        __ubsan_handle_pointer_overflow_abort(place, base, result);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t len)
{
    static fuzz_target *target;
    if (!target)
        target = fuzz_find(getenv("DBWEIR_FUZZ_TARGET"));
    fuzz_run(target, bytes, len);
    return 0;
}
