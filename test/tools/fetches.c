/*
 * usage: tool-fetches
 *
 * Spins in four functions until it is killed. The guest's model serves a fetch by the quarter of
 * the page that it is in, so each function has a quarter, and is named after its level.
 */
#include <stdio.h>
#include <unistd.h>

#define SPINS 100000

/* clang-format off */
#define SPINNER(name, alignment)			\
	void name(long spins);				\
	__asm__(".pushsection .text.spinners, \"ax\"\n"	\
		".balign " #alignment "\n"		\
		".globl " #name "\n"			\
		".type " #name ", @function\n"		\
		#name ": dec %rdi\n"			\
		"jnz " #name "\n"			\
		"ret\n"					\
		".size " #name ", . - " #name "\n"	\
		".popsection")
/* clang-format on */

SPINNER(from_l1, 4096);
SPINNER(from_l2, 1024);
SPINNER(from_l3, 1024);
SPINNER(from_memory, 1024);

int main(void)
{
	printf("pid %d\nready\n", getpid());
	fflush(stdout);
	for (;;) {
		from_l1(SPINS);
		from_l2(SPINS);
		from_l3(SPINS);
		from_memory(SPINS);
	}
}
