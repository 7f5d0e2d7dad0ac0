/* What the processor offers beyond that which the program was built for. */
#pragma once

#include <stdbool.h>

#ifdef __x86_64__
#define CPU_X86
#define CPU_AVX2 __attribute__((target("avx2,popcnt")))
#endif

/* Set before main. A test may clear it, to run the portable code. */
extern bool cpu_has_avx2;
