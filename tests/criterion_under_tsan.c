/* Criterion maps its sandbox's memory at 0x200000000000 + (rand_r() << 24), and ThreadSanitizer
 * reserves most of that range. This keeps it within the part that is left to programs. */
#include <stdlib.h>

#ifdef __has_feature
#if __has_feature(thread_sanitizer)
int rand_r(unsigned *seed) {
    static unsigned calls;
    (void)seed;
    return 0x350000 + calls++ * 16 % 0x4000;
}
#endif
#endif
