/* What a function needs to show up as itself in a profile and in call chains. */
#ifndef MGEN_FRAME_H
#define MGEN_FRAME_H

/* Not inlined, cloned under another name, or merged with an identical function. */
#if __has_attribute(noipa)
#define PROFILED __attribute__((noipa))
#else
#define PROFILED __attribute__((noinline))
#endif

/*
 * A leaf function gets no frame even with -fno-omit-frame-pointer, which hides its caller from a
 * frame-pointer walk. Placed after a call, this also keeps that call from becoming a jump.
 */
#define KEEP_FRAME() __asm__ volatile("" : : "r"(__builtin_frame_address(0)))

#endif
