// SPDX-License-Identifier: GPL-2.0
/* bpf_perf_event_read_value() on a Sandy Bridge-EP CBo event, against the model. */
#include <err.h>
#include <linux/bpf.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "kselftest_harness.h"
#include "lib/box.h"
#include "lib/witness.h"

#define CBOX0_CONTROL0	0xd10
#define RIVALS		7
#define READS		20000

static int bpf(enum bpf_cmd command, union bpf_attr *attr)
{
	int result = syscall(SYS_bpf, command, attr, sizeof(*attr));

	if (result < 0)
		err(1, "BPF command %d", command);
	return result;
}

#define BPF(command, ...) ({			\
	union bpf_attr attr;			\
						\
	memset(&attr, 0, sizeof(attr));		\
	__VA_ARGS__;				\
	bpf(command, &attr);			\
})

static int create_map(enum bpf_map_type type, size_t size, int flags)
{
	return BPF(BPF_MAP_CREATE, attr.map_type = type, attr.key_size = sizeof(int),
		   attr.value_size = size, attr.max_entries = 1, attr.map_flags = flags);
}

/* Read @event each time that argument @arg of @tracepoint is @wanted. */
static struct bpf_perf_event_value *read_at(int event, const char *tracepoint, int arg, int wanted)
{
	struct bpf_perf_event_value *value;
	int events = create_map(BPF_MAP_TYPE_PERF_EVENT_ARRAY, sizeof(event), 0);
	int values = create_map(BPF_MAP_TYPE_ARRAY, sizeof(*value), BPF_F_MMAPABLE);
	struct bpf_insn code[] = {
		{ BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_2, BPF_REG_1, arg * 8 },
		{ BPF_JMP | BPF_JNE | BPF_K, BPF_REG_2, 0, 7, wanted },
		{ BPF_LD | BPF_IMM | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_FD, 0, events }, { },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_2 },
		{ BPF_LD | BPF_IMM | BPF_DW, BPF_REG_3, BPF_PSEUDO_MAP_VALUE, 0, values }, { },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_4, 0, 0, sizeof(*value) },
		{ BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_perf_event_read_value },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0 },
		{ BPF_JMP | BPF_EXIT },
	};
	int program, key = 0;

	BPF(BPF_MAP_UPDATE_ELEM, attr.map_fd = events, attr.key = (uintptr_t)&key,
	    attr.value = (uintptr_t)&event);
	program = BPF(BPF_PROG_LOAD, attr.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT,
		      attr.insns = (uintptr_t)code, attr.insn_cnt = ARRAY_SIZE(code),
		      attr.license = (uintptr_t)"GPL");
	BPF(BPF_RAW_TRACEPOINT_OPEN, attr.raw_tracepoint.name = (uintptr_t)tracepoint,
	    attr.raw_tracepoint.prog_fd = program);

	value = mmap(NULL, sizeof(*value), PROT_READ, MAP_SHARED, values, 0);
	if (value == MAP_FAILED)
		err(1, "mapping the result");
	return value;
}

static uint64_t truth(const struct box *box)
{
	return witness_truth(box->witness,
			     &(struct witness_event){ .control = box_event(0) }).count;
}

FIXTURE(cbox) { };
FIXTURE_TEARDOWN(cbox) { }
FIXTURE_SETUP(cbox)
{
	witness_reset();
}

/* The write that stops the counter comes after perf has taken the event off its CPU. */
TEST_F_TIMEOUT(cbox, in_the_middle_of_a_reschedule, 300)
{
	struct box box = box_find("uncore_cbox_0", 0);
	int event = box_open(&box, box_event(0), -1);
	struct bpf_perf_event_value *value;

	box_enable(event);
	value = read_at(event, "write_msr", 0, CBOX0_CONTROL0);
	usleep(100 * 1000);
	box_disable(event);

	EXPECT_LT(0, truth(&box));
	EXPECT_EQ(truth(&box), value->counter);
}

static void *read_on_the_collector(void *event)
{
	box_pin(0);
	for (;;)
		box_read(*(int *)event);
	return NULL;
}

/* CPU 0 rotates and reads the event while CPU 1, of the same package, reads it too. */
TEST_F_TIMEOUT(cbox, beside_the_collector, 300)
{
	struct box box = box_find("uncore_cbox_0", 0);
	int event = box_open(&box, box_event(0), -1);
	struct bpf_perf_event_value *value = read_at(event, "sys_enter", 1, SYS_getppid);
	pthread_t reader;

	box_enable(event);
	for (int n = 1; n <= RIVALS; n++)
		box_enable(box_open(&box, box_event(n), -1));
	ASSERT_EQ(0, pthread_create(&reader, NULL, read_on_the_collector, &event));
	box_pin(1);

	for (int n = 0; n < READS; n++) {
		uint64_t least = truth(&box);

		syscall(SYS_getppid);
		ASSERT_LE(least, value->counter);
		ASSERT_GE(truth(&box), value->counter);
	}

	box_disable(event);
	EXPECT_EQ(truth(&box), box_read(event));
}

TEST_HARNESS_MAIN
