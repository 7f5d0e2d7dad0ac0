#include "base/cpu.h"

bool cpu_has_avx2;

#ifdef CPU_X86
__attribute__((constructor)) static void detect(void)
{
    __builtin_cpu_init();
    cpu_has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("popcnt");
}
#endif
