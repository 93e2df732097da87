#include "x86/insn.h"
#include "common/collect/locate.h"
#include "test/unit/unit.h"

#define IP 0x555500001000

/* Each register holds its own power of two, so a sum names its parts. */
#define REG(slot) (UINT64_C(0x100000) << (slot))
enum { RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, RIP, R8, R9, R10, R11, R12, R13, R14, R15 };
/* What the stack holds at an offset from its pointer. */
#define SLOT(offset) (UINT64_C(0x1000) * (1 + (offset)))

#define ADD "48 01 d1 " /* add rcx, rdx */

enum precision {
	ADDRESS_EXACT,
	ADDRESS_NEIGHBOUR, /* One that the instruction will use next. */
	ADDRESS_BASE,	   /* The start of the array. */
};

/* Hexadecimal bytes with a bar at the IP, padded with nops before and a return after. */
struct tick {
	const char *bytes, *text;
	enum op op;
	uint64_t address;
	enum precision precision;
	bool narrow;
};

static void assert_tick(const struct tick *tick, size_t padding)
{
	uint8_t bytes[256];
	size_t size = padding, ip = 0;
	uint64_t regs[R15 + 1], stack[32];
	struct region everything = { { 0x1000, UINT64_C(1) << 47 }, .readable = true };
	struct sample sample = { .regs = regs, .stack = stack, .stack_size = sizeof(stack) };
	struct known_code known = { 0 };
	struct arena memory = { 0 };
	struct progress progress;
	enum precision precision;
	AUTO_FREE uint8_t *exact = NULL;

	memset(bytes, 0x90, padding);
	for (char *at = (char *)tick->bytes; *(at += strspn(at, " "));) {
		if (*at == '|')
			ip = size, at++;
		else
			bytes[size++] = (uint8_t)strtoul(at, &at, 16);
	}
	bytes[size++] = 0xc3;
	exact = xmemdup(bytes, size);
	for (int slot = RAX; slot <= R15; slot++)
		regs[slot] = REG(slot);
	for (size_t i = 0; i < ARRAY_SIZE(stack); i++)
		stack[i] = SLOT(8 * i);

	known.recipe = insn_decode(&(struct code){ IP, exact + ip, ip, size - ip, tick->narrow },
				   NULL, &memory);
	locate_tick(
		&(struct locator){ &insn_registers, NULL, &(struct maps){ { &everything, 1 } } },
		&known, &sample, &progress, &(struct scatter){ 0 });
	precision = sample.array_start
			    ? ADDRESS_BASE
			    : sample.op != OP_UNRESOLVED && sample.flags & SAMPLE_INEXACT;
	ck_assert_msg(sample.op == tick->op && sample.addr == tick->address &&
			      precision == tick->precision,
		      "%s: op %d, address %#lx, precision %d", tick->text, sample.op, sample.addr,
		      precision);
	arena_free(&memory);
}

/* clang-format off */
static const struct tick forms[] = {
	{ "48 8b 03 |" ADD, "mov rax, [rbx]", OP_LOAD, REG(RBX) },
	{ "48 8b 45 f8 |" ADD, "mov rax, [rbp-8]", OP_LOAD, REG(RBP) - 8 },
	{ "48 8b 44 24 10 |" ADD, "mov rax, [rsp+16]", OP_LOAD, REG(RSP) + 16 },
	{ "48 8b 84 cf 00 01 00 00 |" ADD, "mov rax, [rdi+rcx*8+256]", OP_LOAD, REG(RDI) + REG(RCX) * 8 + 256 },
	{ "4b 8b 04 b8 |" ADD, "mov rax, [r8+r15*4]", OP_LOAD, REG(R8) + REG(R15) * 4 },
	{ "8b 04 55 00 10 00 00 |" ADD, "mov eax, [rdx*2+4096]", OP_LOAD, REG(RDX) * 2 + 4096 },
	{ "48 8b 05 00 02 00 00 |" ADD, "mov rax, [rip+512]", OP_LOAD, IP + 512 },
	{ ADD "| 48 8b 05 00 02 00 00", "the same, yet to run", OP_LOAD, IP + 7 + 512 },
	{ "48 a1 88 77 66 55 44 33 00 00 |" ADD, "movabs rax, [...]", OP_LOAD, 0x334455667788 },
	{ "67 41 8b 47 08 |" ADD, "mov eax, [r15d+8]", OP_LOAD, 8 },
	{ "48 89 06 |" ADD, "mov [rsi], rax", OP_STORE, REG(RSI) },
	{ "f0 48 ff 02 |" ADD, "lock inc [rdx]", OP_LOAD, REG(RDX) },
	{ "c5 fe 6f 46 20 |" ADD, "vmovdqu ymm0, [rsi+32]", OP_LOAD, REG(RSI) + 32 },
	{ "62 f1 fe 48 6f 46 02 |" ADD, "vmovdqu64 zmm0, [rsi+2*64]", OP_LOAD, REG(RSI) + 128 },
	{ "c5 fd e7 07 |" ADD, "vmovntdq [rdi], ymm0", OP_STORE, REG(RDI) },
	{ "0f 18 0e |" ADD, "prefetcht0 [rsi]", OP_PREFETCH, REG(RSI) },
	{ "48 8d 04 1f |" ADD, "lea rax, [rdi+rbx]", OP_OTHER },
	{ "0f 1f 44 00 00 |" ADD, "nop [rax+rax]", OP_OTHER },
	{ "64 48 8b 04 25 28 00 00 00 |" ADD, "mov rax, fs:[40]", OP_OTHER },
	{ "64 48 8b 04 ca |" ADD, "mov rax, fs:[rdx+rcx*8]", OP_UNRESOLVED },
	{ "c4 e2 6d 90 04 8f |" ADD, "vpgatherdd ymm0, [rdi+ymm1*4], ymm2", OP_LOAD, REG(RDI), ADDRESS_BASE },
	{ ADD "| 06", "not an instruction", OP_UNRESOLVED },
};

static const struct tick overwrites[] = {
	{ "48 8b 40 08 |" ADD, "mov rax, [rax+8]", OP_LOAD, REG(RAX), ADDRESS_NEIGHBOUR },
	{ ADD "| 48 8b 40 08", "the same, yet to run", OP_LOAD, REG(RAX) + 8 },
	{ "48 8b 04 c7 |" ADD, "mov rax, [rdi+rax*8]", OP_LOAD, REG(RDI), ADDRESS_BASE },
	{ "8b 04 87 |" ADD, "mov eax, [rdi+rax*4]", OP_LOAD, REG(RDI), ADDRESS_BASE },
	{ "0f b6 04 38 |" ADD, "movzx eax, byte [rax+rdi]", OP_LOAD, REG(RDI), ADDRESS_BASE },
	{ "8b 00 |" ADD, "mov eax, [rax]", OP_UNRESOLVED },
	{ "48 03 00 |" ADD, "add rax, [rax]", OP_UNRESOLVED },
	{ "48 3b 00 |" ADD, "cmp rax, [rax]", OP_LOAD, REG(RAX) },
	{ "48 89 00 |" ADD, "mov [rax], rax", OP_STORE, REG(RAX) },
};

#define FROM_SLOT "48 8b 44 24 10 " /* mov rax, [rsp+16] */
#define LOAD "8b 00 |" /* mov eax, [rax] */
static const struct tick recoveries[] = {
	{ FROM_SLOT LOAD ADD, "a pointer from the stack", OP_LOAD, SLOT(16) },
	{ FROM_SLOT "48 01 d0 " LOAD ADD, "that, plus rdx", OP_LOAD, SLOT(16) + REG(RDX) },
	{ "48 63 44 24 08 48 c1 e0 03 48 03 44 24 10 " LOAD ADD, "an int from the stack, times 8, plus a pointer", OP_LOAD, SLOT(8) * 8 + SLOT(16) },
	{ "48 89 f8 48 83 c7 08 " LOAD ADD, "a copy of rdi, which has moved on", OP_LOAD, REG(RDI) - 8 },
	{ "48 89 f0 48 c1 e8 03 48 21 d0 8b 04 87 |" ADD, "an index that is rsi >> 3 & rdx", OP_LOAD, REG(RDI) + (REG(RSI) >> 3 & REG(RDX)) * 4 },
	{ "48 8b 03 48 8d 14 c5 00 00 00 00 48 8d 04 c7 " LOAD ADD, "an unknown index, of which rdx has 8 times", OP_LOAD, REG(RDI) + REG(RDX) },
	{ "ff 10 48 89 44 24 10 " FROM_SLOT LOAD ADD, "a result that went through the stack", OP_LOAD, SLOT(16) },
	{ "48 8b 7c 24 10 e8 03 00 00 00 " LOAD "c3 55 48 8d 47 20 31 ff 5d", "what a short function returns", OP_LOAD, SLOT(16) + 32 },
	{ FROM_SLOT "48 6b c0 05 48 89 44 24 10 " FROM_SLOT "48 01 d0 " LOAD ADD, "a slot that was multiplied in place", OP_LOAD, SLOT(16) + REG(RDX) },
	{ FROM_SLOT "48 89 4c 24 10 " LOAD ADD, "a slot that has been overwritten since", OP_UNRESOLVED },
	{ FROM_SLOT "ff 13 " LOAD ADD, "a register that a call may have changed", OP_UNRESOLVED },
	{ FROM_SLOT "eb 00 " LOAD ADD, "code that a jump leads to", OP_UNRESOLVED },
	{ "31 c0 48 8b 04 c7 | 48 ff c9 75 f7", "a chase by index, after what starts it", OP_LOAD, REG(RDI) + REG(RAX) * 8, ADDRESS_NEIGHBOUR },
	{ "48 8b 40 08 | 48 85 c0 75 f7", "a chase by pointer", OP_LOAD, REG(RAX) + 8, ADDRESS_NEIGHBOUR },
	{ "8b 44 24 10 8d 04 88 " LOAD "01 d3", "32-bit code", OP_LOAD, SLOT(16) + REG(RCX) * 4, .narrow = true },
	{ "40 8b 03 | 01 d1", "32-bit code, where 40 is no prefix", OP_LOAD, REG(RBX), .narrow = true },
};

static const struct tick steps[] = {
	{ "53 |" ADD, "push rbx", OP_STORE, REG(RSP) },
	{ ADD "| 53", "the same, yet to run", OP_STORE, REG(RSP) - 8 },
	{ "5b |" ADD, "pop rbx", OP_LOAD, REG(RSP) - 8 },
	{ ADD "| 5b", "the same, yet to run", OP_LOAD, REG(RSP) },
	{ "ff 33 |" ADD, "push [rbx]", OP_LOAD, REG(RBX) },
	{ ADD "| ff 50 10", "call [rax+16], yet to run", OP_LOAD, REG(RAX) + 16 },
	{ "48 a5 |" ADD, "movsq", OP_LOAD, REG(RSI) - 8 },
	{ "ab |" ADD, "stosd", OP_STORE, REG(RDI) - 4 },
	{ "48 8b 03 | f3 a4", "rep movsb, under way", OP_LOAD, REG(RSI) },
	{ "48 8b 03 | f3 48 ab", "rep stosq, under way", OP_STORE, REG(RDI) },
};

static const struct tick choices[] = {
	{ "48 8b 03 | 48 8b 0e", "two loads", OP_LOAD, REG(RBX) },
	{ "48 8b 03" " " ADD "|" ADD, "a load further back", OP_OTHER },
	{ "ff 10 | 48 8b 0e", "after call [rax]", OP_LOAD, REG(RSI) },
	{ "e8 10 00 00 00 |" ADD, "after a call", OP_OTHER },
	{ "ff 20 |" ADD, "after jmp [rax]", OP_OTHER },
	{ "c3 |" ADD, "after ret", OP_OTHER },
	{ "48 8b 03 |" ADD "75 fb", "at the head of a loop", OP_OTHER },
	{ "48 8b 03 | 48 8b 0e 0f 85 f7 ff ff ff", "at a load that heads a loop", OP_LOAD, REG(RSI) },
	{ "48 8b 03 |" ADD "75 f8", "after a load that heads a loop", OP_LOAD, REG(RBX) },
	{ "b9 00 48 8b 03 |" ADD, "mov ecx, a constant that ends like a load", OP_OTHER },
	{ "48 b9 90 90 90 90 90 48 8b 03 |" ADD, "movabs rcx, the same", OP_OTHER },
	{ "49 8b 00 |" ADD, "mov rax, [r8], whose end is mov eax, [rax]", OP_LOAD, REG(R8) },
	{ "b1 41 8b 03 |" ADD, "mov eax, [rbx], after what looks like a prefix", OP_LOAD, REG(RBX) },
};

#define CMP "48 39 34 c7 " /* cmp [rdi+rax*8], rsi */
#define COMPARED OP_LOAD, REG(RDI) + REG(RAX) * 8
static const struct tick fusions[] = {
	{ CMP "72 10 |" ADD, "a jump that was not taken", COMPARED },
	{ CMP "72 06" " " ADD ADD "|" ADD, "one that was taken", COMPARED },
	{ CMP "0f 82 04 00 00 00" " " ADD "c3 | 48 8b 0e", "a long one, to a load", COMPARED },
	{ "|" ADD CMP "75 f7", "one back to the head of a loop", COMPARED },
	{ "48 23 03 74 10 |" ADD, "and rax, [rbx]", OP_LOAD, REG(RBX) },
	{ CMP "72 03" " " ADD ADD "|" ADD, "a jump to another place", OP_OTHER },
	{ CMP "eb 03" " " ADD "|" ADD, "an unconditional one", OP_OTHER },
	{ CMP ADD "72 10 |" ADD, "an instruction between them", OP_OTHER },
	{ "48 83 3b 00 74 10 |" ADD, "cmp [rbx], 0, which is not fused", OP_OTHER },
	{ "48 01 03 74 10 |" ADD, "nor is add [rbx], rax", OP_OTHER },
	{ CMP "72 03 48 8b 03 |" ADD, "a load just before the IP", OP_LOAD, REG(RBX) },
	{ "| 48 8b 0e 48 3b 04 24 75 f7", "a loop's limit on the stack", OP_LOAD, REG(RSI) },
};
/* clang-format on */

TEST_EACH(each_form_of_address_is_computed, forms)
{
	assert_tick(&forms[_i], CODE_BEFORE);
}

TEST_EACH(a_load_that_overwrote_its_address_is_not_exact, overwrites)
{
	assert_tick(&overwrites[_i], CODE_BEFORE);
}

TEST_EACH(a_lost_address_is_computed_again, recoveries)
{
	assert_tick(&recoveries[_i], CODE_BEFORE);
}

TEST_EACH(stack_and_string_steps_are_undone, steps)
{
	assert_tick(&steps[_i], CODE_BEFORE);
}

TEST_EACH(the_instruction_that_ran_last_is_chosen, choices)
{
	assert_tick(&choices[_i], CODE_BEFORE);
}

TEST_EACH(a_load_that_is_fused_with_a_jump_is_found_from_either_side, fusions)
{
	assert_tick(&fusions[_i], CODE_BEFORE);
}

TEST(the_edges_of_a_mapping_are_not_crossed)
{
	assert_tick(&(struct tick){ "| 48 8b 03", "at the start", OP_LOAD, REG(RBX) }, 0);
	assert_tick(&(struct tick){ "| 48 8b 83", "cut short", OP_UNRESOLVED }, 0);
}
