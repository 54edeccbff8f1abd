// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a program that sets the rdpmc bit can rely on, whether or not it gets
 * access. LEVEL in the environment is the value of the sysctl that allows it.
 */
#include <setjmp.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "kselftest_harness.h"
#include "lib/counting.h"
#include "arm_user_read.h"

#define SYSCTL	"/proc/sys/kernel/perf_user_access"
#define NOBODY	65534
#define WORK	200000
#define EXEC_FD	99

#define RDPMC_CYCLES(...) ((struct perf_event_attr){					\
	.config = PERF_COUNT_HW_CPU_CYCLES, .config1 = ARM_RDPMC, __VA_ARGS__ })

static bool armv7;
static sigjmp_buf trapped;

static void allow_access(bool allow)
{
	/* Mainline has no such file on ARMv7. */
	if (!access(SYSCTL, F_OK))
		write_setting(SYSCTL, allow ? getenv("LEVEL") : "0");
}

static struct perf_event_mmap_page *map_page(int fd)
{
	void *page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED)
		err(1, "mmap");
	return page;
}

static void on_sigill(int sig)
{
	siglongjmp(trapped, 1);
}

static bool traps(uint32_t (*read_register)(void))
{
	signal(SIGILL, on_sigill);
	if (sigsetjmp(trapped, 1))
		return true;
	read_register();
	return false;
}

static uint32_t cycle_counter(void)
{
	return arm_read_counter(ARM_CYCLE_COUNTER);
}

static uint32_t selected_counter(void)
{
	return arm_read_counter(0);
}

static uint32_t pmevcntr0(void)
{
	unsigned long value;

#ifdef __arm__
	asm volatile("mrc p15, 0, %0, c14, c8, 0" : "=r" (value));
#else
	asm volatile("mrs %0, pmevcntr0_el0" : "=r" (value));
#endif
	return value;
}

static bool reads_trap(void)
{
	return traps(cycle_counter) && traps(selected_counter) && traps(pmevcntr0);
}

FIXTURE(denied) {};

FIXTURE_SETUP(denied)
{
	ASSERT_EQ(pin_to_cpu(0), 0);
	allow_access(false);
}

FIXTURE_TEARDOWN(denied)
{
}

TEST_F(denied, by_default)
{
	int fd = open_counter(RDPMC_CYCLES(), -1, -1);

	EXPECT_TRUE(reads_trap());
	EXPECT_EQ(map_page(fd)->index, 0);
	EXPECT_TRUE(reads_trap());
}

TEST_F(denied, under_a_profiler)
{
	struct perf_event_attr attr = RDPMC_CYCLES(.size = sizeof(attr));
	int status;
	pid_t child = fork();

	if (!child) {
		raise(SIGSTOP);
		_exit(!reads_trap());
	}
	waitpid(child, &status, WUNTRACED);
	EXPECT_GE(syscall(SYS_perf_event_open, &attr, child, -1, -1, 0), 0);
	kill(child, SIGCONT);
	waitpid(child, &status, 0);
	EXPECT_EQ(status, 0);
}

TEST_F(denied, once_unmapped)
{
	allow_access(true);
	munmap(map_page(open_counter(RDPMC_CYCLES(), -1, -1)), getpagesize());
	allow_access(false);
	EXPECT_TRUE(reads_trap());
}

TEST_F(denied, before_any_access)
{
	allow_access(true);
	map_page(open_counter(RDPMC_CYCLES(.disabled = 1), -1, -1));
	allow_access(false);
	EXPECT_TRUE(reads_trap());
}

/* Only ARMv7 has a reader try again. */
TEST_F(denied, after_access)
{
	allow_access(true);
	ASSERT_NE(map_page(open_counter(RDPMC_CYCLES(), -1, -1))->index, 0);
	allow_access(false);
	EXPECT_EQ(traps(cycle_counter), !armv7);
	EXPECT_EQ(traps(selected_counter), !armv7);
}

/* The rest are for ARMv7. */
#ifdef __arm__

FIXTURE(request) {};

FIXTURE_VARIANT(request) {
	bool allowed;
};

FIXTURE_VARIANT_ADD(request, off) { false };
FIXTURE_VARIANT_ADD(request, on) { true };

FIXTURE_SETUP(request)
{
	if (!armv7)
		SKIP(return, "PMUv3");
	ASSERT_EQ(pin_to_cpu(0), 0);
	allow_access(variant->allowed);
}

FIXTURE_TEARDOWN(request)
{
}

static void expect_ordinary(struct __test_metadata *_metadata, int fd)
{
	ASSERT_GE(fd, 0);
	control_counter(fd, PERF_EVENT_IOC_ENABLE, 0);
	spin(WORK);
	EXPECT_GE(read_counter(fd), WORK);
	EXPECT_TRUE(reads_trap());
	close(fd);
}

TEST_F(request, by_an_ordinary_user)
{
	write_setting("/proc/sys/kernel/perf_event_paranoid", "1");
	ASSERT_EQ(setuid(NOBODY), 0);
	expect_ordinary(_metadata, open_counter(RDPMC_CYCLES(), -1, -1));
}

TEST_F(request, for_more_than_the_caller)
{
	expect_ordinary(_metadata, open_counter(RDPMC_CYCLES(), 0, -1));
	expect_ordinary(_metadata, open_counter(RDPMC_CYCLES(.inherit = 1), -1, -1));
	expect_ordinary(_metadata, open_counter(RDPMC_CYCLES(.sample_period = 1 << 30), -1, -1));
	expect_ordinary(_metadata,
			open_counter(RDPMC_CYCLES(.disabled = 1, .enable_on_exec = 1), -1, -1));
}

/* An event that is given access ends at exec. Any other goes on. */
TEST_F(request, across_exec)
{
	int status;
	pid_t child = fork();

	if (!child) {
		dup2(open_counter(RDPMC_CYCLES(), -1, -1), EXEC_FD);
		execl("/proc/self/exe", "user_access", "--is-counting", NULL);
	}
	waitpid(child, &status, 0);
	EXPECT_EQ(status, W_EXITCODE(!variant->allowed, 0));
}

static uint32_t wide_cycle_counter(void)
{
	uint64_t value;

	asm volatile("mrrc p15, 0, %Q0, %R0, c9" : "=r" (value));
	return value;
}

/* The loop of perf_event_mmap_page, in a program that knows only PMUv3's registers. */
static void expect_fallback(struct __test_metadata *_metadata, uint64_t config,
			    uint32_t (*read_register)(void))
{
	int fd = open_counter((struct perf_event_attr){ .config = config, .config1 = ARM_RDPMC },
			      -1, -1);
	struct perf_event_mmap_page *page = map_page(fd);
	uint32_t seq, index;
	int passes = 0;

	do {
		ASSERT_LT(passes++, 100);
		seq = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
		index = page->cap_user_rdpmc ? page->index : 0;
		if (index)
			read_register();
	} while (__atomic_load_n(&page->lock, __ATOMIC_ACQUIRE) != seq);
	EXPECT_EQ(index, 0);

	usleep(1000);
	spin(WORK);
	EXPECT_EQ(page->index, 0);
	EXPECT_GE(read_counter(fd), WORK);

	/* Such reads are skipped only while the event is mapped. */
	ASSERT_EQ(munmap(page, getpagesize()), 0);
	EXPECT_TRUE(traps(read_register));
}

TEST_F(request, read_through_pmevcntr)
{
	expect_fallback(_metadata, PERF_COUNT_HW_INSTRUCTIONS, pmevcntr0);
}

TEST_F(request, read_in_64_bits)
{
	expect_fallback(_metadata, PERF_COUNT_HW_CPU_CYCLES, wide_cycle_counter);
}

#endif /* __arm__ */

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "--is-counting")) {
		uint64_t before = read_counter(EXEC_FD);

		return read_counter(EXEC_FD) > before;
	}

	armv7 = !strcmp(getenv("LEVEL"), "2");
	return test_harness_run(argc, argv);
}
