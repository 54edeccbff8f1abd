// SPDX-License-Identifier: GPL-2.0
/*
 * On ARMv7 a task that may read the PMU may write to it too. Check that it gets
 * access only when that can harm nobody else, and that it leaves no trace.
 *
 * Run as root, with nothing else using perf. The tests change
 * kernel.perf_user_access, and put it back.
 */
#define _GNU_SOURCE
#include <sys/ioctl.h>

#include "user_read.h"

#define PARANOID	"/proc/sys/kernel/perf_event_paranoid"

#define GET_PMCR	"mrc p15, 0, %0, c9, c12, 0"
#define SET_PMCR	"mcr p15, 0, %0, c9, c12, 0"
#define GET_PMCNTEN	"mrc p15, 0, %0, c9, c12, 1"
#define SET_PMCNTENSET	"mcr p15, 0, %0, c9, c12, 1"
#define SET_PMCNTENCLR	"mcr p15, 0, %0, c9, c12, 2"
#define GET_PMOVSR	"mrc p15, 0, %0, c9, c12, 3"
#define SET_PMOVSR	"mcr p15, 0, %0, c9, c12, 3"
#define SET_PMSWINC	"mcr p15, 0, %0, c9, c12, 4"
#define SET_PMCCNTR	"mcr p15, 0, %0, c9, c13, 0"
#define GET_PMXEVTYPER	"mrc p15, 0, %0, c9, c13, 1"
#define SET_PMXEVTYPER	"mcr p15, 0, %0, c9, c13, 1"
#define SET_PMXEVCNTR	"mcr p15, 0, %0, c9, c13, 2"
#define SET_PMUSERENR	"mcr p15, 0, %0, c9, c14, 0"
#define SET_PMINTENSET	"mcr p15, 0, %0, c9, c14, 1"
#define SET_PMINTENCLR	"mcr p15, 0, %0, c9, c14, 2"
#define SET_PMOVSSET	"mcr p15, 0, %0, c9, c14, 3"
#define GET_PMEVCNTR0	"mrc p15, 0, %0, c14, c8, 0"
#define GET_PMEVCNTR1	"mrc p15, 0, %0, c14, c8, 1"

#define PMCR_ENABLE		0x01
#define PMCR_WRITABLE		0x3f
#define PMCR_COUNTERS(pmcr)	(((pmcr) >> 11) & 0x1f)
#define EVTYPE_CYCLES		0x11
#define EXCLUDE_ALL_MODES	0xc0000000

#define try_write(insn, value)	(!raises_sigill(set_reg(insn, value)))

/*
 * Write to every PMU register, and return how many writes went through. The
 * first round leaves the worst state; the others leave an arbitrary one.
 */
static int scribble(unsigned int round, unsigned int nr_counters)
{
	unsigned int seed = round;
	int written = 0;

#define VALUE(worst) (round ? (__u32)rand_r(&seed) << 16 ^ rand_r(&seed) : (worst))
	written += try_write(SET_PMCR, VALUE(PMCR_WRITABLE) & PMCR_WRITABLE);
	for (unsigned int i = 0; i < nr_counters; i++) {
		set_reg(ARM_SET_PMSELR, i);
		written += try_write(SET_PMXEVTYPER, VALUE(EVTYPE_CYCLES));
		written += try_write(SET_PMXEVCNTR, VALUE(~0U));
	}
	set_reg(ARM_SET_PMSELR, ARM_CYCLE_COUNTER);
	written += try_write(SET_PMXEVTYPER, VALUE(EXCLUDE_ALL_MODES));
	written += try_write(SET_PMCCNTR, VALUE(~0U));
	written += try_write(SET_PMCNTENCLR, VALUE(~0U));
	written += try_write(SET_PMCNTENSET, VALUE(~0U));
	written += try_write(SET_PMSWINC, VALUE(~0U));
	written += try_write(SET_PMOVSR, VALUE(~0U));
	written += try_write(SET_PMOVSSET, VALUE(~0U));
	written += try_write(SET_PMINTENSET, VALUE(~0U));
	written += try_write(SET_PMINTENCLR, VALUE(~0U));
	written += try_write(SET_PMUSERENR, VALUE(1));
	written += try_write(SET_PMCR, VALUE(PMCR_WRITABLE) & PMCR_WRITABLE);
#undef VALUE

	return written;
}

#define SCRIBBLE_ROUNDS	20
#define WORK_TURNS	200000

struct bystander {
	int instructions, constant, cycles;
};

static struct bystander open_bystander(pid_t pid, int cpu)
{
	return (struct bystander){
		.instructions = open_plain(EVENT_INSTRUCTIONS, pid, cpu),
		.constant = open_plain(EVENT_SW_INCR, pid, cpu),
		.cycles = open_plain(EVENT_CYCLES, pid, cpu),
	};
}

/* Check events that have counted @rounds of spin(WORK_TURNS) and little else. */
static void check_bystander(struct __test_metadata *_metadata, struct bystander *bystander,
			    unsigned int rounds)
{
	__u64 work = 2ULL * WORK_TURNS * rounds;

	EXPECT_TRUE(is_between(work, read_fd(bystander->instructions), 3 * work));
	EXPECT_EQ(0, read_fd(bystander->constant));
	/* A turn takes at least a cycle. The divider or a filter would give fewer. */
	EXPECT_TRUE(is_between(work / 2, read_fd(bystander->cycles), 100 * work));
}

TEST_F(user_read, scribbler_spares_other_task)
{
	int to_worker[2], from_worker[2];
	struct bystander bystander;
	unsigned int nr_counters;
	char token = 0;
	pid_t worker;

	nr_counters = PMCR_COUNTERS(get_reg(GET_PMCR));
	ASSERT_EQ(0, pipe(to_worker) || pipe(from_worker));

	worker = fork();
	if (!worker) {
		close(to_worker[1]);
		while (read(to_worker[0], &token, 1) == 1) {
			spin(WORK_TURNS);
			require(write(from_worker[1], &token, 1) == 1, "write to a pipe");
		}
		_exit(0);
	}
	bystander = open_bystander(worker, -1);

	for (int round = 0; round < SCRIBBLE_ROUNDS; round++) {
		__u64 before = read_fd(bystander.cycles);
		__u64 executed = read_fd(bystander.instructions);

		EXPECT_LT(0, scribble(round, nr_counters));
		ASSERT_EQ(1, write(to_worker[1], &token, 1));
		ASSERT_EQ(1, read(from_worker[0], &token, 1));
		EXPECT_LE(WORK_TURNS, read_fd(bystander.cycles) - before);
		EXPECT_LE(2 * WORK_TURNS, read_fd(bystander.instructions) - executed);
	}

	close(to_worker[1]);
	EXPECT_EQ(0, exit_status(worker));
	check_bystander(_metadata, &bystander, SCRIBBLE_ROUNDS);
}

TEST_F(user_read, scribbler_spares_cpu_wide_event)
{
	struct bystander bystander;
	unsigned int nr_counters;

	nr_counters = PMCR_COUNTERS(get_reg(GET_PMCR));
	EXPECT_LT(0, scribble(0, nr_counters));

	bystander = open_bystander(-1, pmu.home_cpu);
	for (int round = 0; round < SCRIBBLE_ROUNDS; round++) {
		EXPECT_EQ(0, scribble(round, nr_counters));
		spin(WORK_TURNS);
	}
	check_bystander(_metadata, &bystander, SCRIBBLE_ROUNDS);
}

static void count_in_another_process(void)
{
	pid_t child = fork();

	if (!child) {
		for (int i = 0; i < 31; i++)
			open_plain(EVENT_INSTRUCTIONS, 0, -1);
		open_plain(EVENT_CYCLES, 0, -1);
		spin(WORK_TURNS);
		_exit(0);
	}
	require(exit_status(child) == 0, "count in another process");
}

TEST_F(user_read, nothing_is_left_behind)
{
	unsigned int nr_counters, own;

	close_counter(&constant);
	close_counter(&cycles);
	nr_counters = PMCR_COUNTERS(get_reg(GET_PMCR));
	EXPECT_LT(0, scribble(0, nr_counters));
	count_in_another_process();

	own = instructions.page->index - 1;
	EXPECT_EQ(PMCR_ENABLE, get_reg(GET_PMCR) & PMCR_WRITABLE);
	EXPECT_EQ(1U << own, get_reg(GET_PMCNTEN));
	EXPECT_EQ(0, get_reg(GET_PMOVSR) & ~(1U << own));
	EXPECT_EQ(0, get_reg(ARM_GET_PMCCNTR));

	for (unsigned int i = 0; i < nr_counters; i++) {
		__u32 seq, count, type;

		if (i == own)
			continue;
		do {
			seq = instructions.page->lock;
			set_reg(ARM_SET_PMSELR, i);
			count = get_reg(ARM_GET_PMXEVCNTR);
			type = get_reg(GET_PMXEVTYPER);
		} while (instructions.page->lock != seq);
		EXPECT_EQ(0, count);
		EXPECT_EQ(0, type);
	}
}

/* A group that loses a counter is put on the others again, and then rolled back. */
TEST_F(user_read, displaced_group_leaves_nothing_enabled)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = EVENT_INSTRUCTIONS,
	};
	unsigned int nr_counters = PMCR_COUNTERS(get_reg(GET_PMCR));
	struct counter pinned;
	int leader;

	close_counter(&instructions);
	close_counter(&constant);
	close_counter(&cycles);

	leader = open_plain(attr.config, 0, -1);
	for (unsigned int i = 1; i < nr_counters; i++)
		ASSERT_LE(0, syscall(__NR_perf_event_open, &attr, 0, -1, leader, 0));

	attr.config1 = ARM_RDPMC;
	attr.pinned = 1;
	attr.disabled = 1;
	pinned.fd = open_event(attr, 0, -1);
	map_counter(&pinned);
	ASSERT_EQ(0, ioctl(pinned.fd, PERF_EVENT_IOC_ENABLE, 0));
	EXPECT_EQ(1U << (pinned.page->index - 1), get_reg(GET_PMCNTEN));
}

TEST_F(user_read, no_access_beside_other_event)
{
	/* A CPU-wide event, then one that someone might have attached to this task. */
	const pid_t targets[] = { -1, 0 };

	close_counter(&constant);

	for (int i = 0; i < ARRAY_SIZE(targets); i++) {
		int fd = open_plain(EVENT_INSTRUCTIONS, targets[i], pmu.home_cpu);

		EXPECT_EQ(0, get_reg(GET_PMUSERENR));
		EXPECT_EQ(NO_ACCESS, compare_with_read(&cycles));
		close(fd);
		EXPECT_EQ(AGREES, compare_with_read(&cycles));
	}
}

TEST_F(user_read, sysctl_1_grants_nothing)
{
	set_sysctl(1);
	EXPECT_EQ(0, get_reg(GET_PMUSERENR));
	EXPECT_EQ(NO_ACCESS, compare_with_read(&cycles));
}

TEST_F(user_read, exec_ends_access)
{
	pid_t child;

	child = fork();
	if (!child) {
		open_counter(EVENT_CYCLES);	/* Its descriptor stays open. */
		require(has_access(), "access before exec");
		exec_probe();
	}
	EXPECT_EQ(0, exit_status(child));
}

#define EXPECT_RETRY(statement) do {					\
	__u32 __seq = cycles.page->lock;				\
	EXPECT_FALSE(raises_sigill(statement));				\
	EXPECT_NE(__seq, cycles.page->lock);				\
} while (0)

/* Inlining would lose the function's instruction set. */
#define call_indirectly(function) ({					\
	typeof(function) *__pointer = (function);			\
	asm("" : "+r" (__pointer));					\
	__pointer();							\
})

static __attribute__((target("arm"))) void read_in_arm_state(void)
{
	get_reg(ARM_GET_PMCCNTR);
}

/* Return whether the "else" half of an IT block ran after its "then" half. */
static __attribute__((target("thumb"))) int read_in_it_block(void)
{
	int ran_both = 0;

	asm volatile("cmp %0, %0; ite eq; mrceq p15, 0, r0, c9, c13, 0; movne %0, #1; nop"
		     : "+l" (ran_both) : : "r0", "cc", "memory");
	return ran_both;
}

TEST_F(user_read, trapped_read_is_retried)
{
	set_sysctl(0);
	EXPECT_RETRY(get_reg(ARM_GET_PMCCNTR));
	EXPECT_RETRY(get_reg(ARM_GET_PMSELR));
	EXPECT_RETRY(set_reg(ARM_SET_PMSELR, 0));
	EXPECT_RETRY(get_reg(ARM_GET_PMXEVCNTR));
	EXPECT_RETRY(call_indirectly(read_in_arm_state));
	EXPECT_RETRY(EXPECT_EQ(0, call_indirectly(read_in_it_block)));
	EXPECT_FALSE(try_write(SET_PMCCNTR, 0));
}

TEST_F(user_read, pmuv3_read_ends_direct_reads)
{
	/* One pass of a loop may load several indexes before it reads any counter. */
	EXPECT_RETRY(get_reg(GET_PMEVCNTR0));
	EXPECT_RETRY(get_reg(GET_PMEVCNTR1));
	EXPECT_EQ(NO_ACCESS, compare_with_read(&instructions));
	EXPECT_EQ(NO_ACCESS, compare_with_read(&constant));
}

static bool opens_as_ordinary_event(struct perf_event_attr attr, pid_t pid, int cpu)
{
	struct counter counter = { .fd = open_event(attr, pid, cpu) };
	bool ordinary;

	require(counter.fd >= 0, "open an rdpmc event");
	map_counter(&counter);
	ordinary = !counter.page->cap_user_rdpmc && !counter.page->index;
	close_counter(&counter);
	return ordinary;
}

#define RDPMC_ATTR(...) \
	((struct perf_event_attr){ .config = EVENT_CYCLES, .config1 = ARM_RDPMC, __VA_ARGS__ })

TEST_F(user_read, self_monitoring_only)
{
	int cpu = pmu.home_cpu;

	EXPECT_FALSE(opens_as_ordinary_event(RDPMC_ATTR(), 0, cpu));
	EXPECT_TRUE(opens_as_ordinary_event(RDPMC_ATTR(), -1, cpu));
	EXPECT_TRUE(opens_as_ordinary_event(RDPMC_ATTR(), getppid(), cpu));
	EXPECT_TRUE(opens_as_ordinary_event(RDPMC_ATTR(.inherit = 1), 0, cpu));
	EXPECT_TRUE(opens_as_ordinary_event(RDPMC_ATTR(.sample_period = 100000), 0, cpu));
	EXPECT_TRUE(opens_as_ordinary_event(RDPMC_ATTR(.enable_on_exec = 1), 0, cpu));
}

TEST_F(user_read, needs_privilege)
{
	struct perf_event_attr attr = RDPMC_ATTR();
	pid_t child;
	int status;

	attr.exclude_kernel = get_int(fopen(PARANOID, "r")) > 1;
	child = fork();
	if (!child) {
		require(!setuid(NOBODY), "setuid");
		if (open_event(attr, 0, -1) < 0)
			_exit(KSFT_SKIP);
		if (has_access() || !opens_as_ordinary_event(attr, 0, -1))
			_exit(KSFT_FAIL);
		_exit(KSFT_PASS);
	}

	status = exit_status(child);
	if (status == KSFT_SKIP)
		SKIP(return, "an ordinary user cannot count here; lower " PARANOID);
	EXPECT_EQ(KSFT_PASS, status);
}

int main(int argc, char **argv)
{
	return run_user_read_tests(argc, argv, true);
}
