/* SPDX-License-Identifier: GPL-2.0 */
/* The fixture and helpers of the tests of direct counter reads. */
#ifndef SELFTESTS_ARM_PMU_USER_READ_H
#define SELFTESTS_ARM_PMU_USER_READ_H

#include <glob.h>
#include <limits.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/syscall.h>

#include "kselftest_harness.h"
#include "../../../../samples/perf/arm_user_read.h"

#define SYSCTL		"/proc/sys/kernel/perf_user_access"
#define CPU_ONLINE	"/sys/devices/system/cpu/cpu%d/online"
#define PROBE_OPTION	"--probe-access"
#define NOBODY		65534
#define LONG_TIMEOUT	300

/* Generic events, because the cores number them differently. */
#define GENERIC_EVENT(id)	((__u64)pmu.type << PERF_PMU_TYPE_SHIFT | (id))
#define EVENT_INSTRUCTIONS	GENERIC_EVENT(PERF_COUNT_HW_INSTRUCTIONS)
#define EVENT_CYCLES		GENERIC_EVENT(PERF_COUNT_HW_CPU_CYCLES)
#define EVENT_SW_INCR		0x00	/* Stays at 0: nothing here increments it. */

/* The driver reloads a 32-bit counter after this many events. */
#define OVERFLOW_PERIOD		0x80000000ULL

#ifdef __aarch64__
#define GET_PMUSERENR	"mrs %0, pmuserenr_el0"
#else
#define GET_PMUSERENR	"mrc p15, 0, %0, c9, c14, 0"
#endif

#define get_reg(insn) ({						\
	unsigned long __value;						\
	asm volatile(insn : "=r" (__value) : : "memory");		\
	__value;							\
})
#define set_reg(insn, value) ({						\
	unsigned long __value = (value);				\
	asm volatile(insn "; isb" : : "r" (__value) : "memory");	\
})

static sigjmp_buf sigill_env;

static inline void on_sigill(int sig)
{
	siglongjmp(sigill_env, 1);
}

#define raises_sigill(statement) ({					\
	bool __raised = true;						\
	signal(SIGILL, on_sigill);					\
	if (!sigsetjmp(sigill_env, 1)) {				\
		statement;						\
		__raised = false;					\
	}								\
	signal(SIGILL, SIG_DFL);					\
	__raised;							\
})

static struct {
	const char *absent;	/* Why nothing can be tested, or NULL. */
	int type;
	bool armv7;
	int home_cpu;
	int other_cpu;		/* The same as home_cpu if the PMU has only one. */
	int foreign_cpu;	/* A CPU of another PMU, or -1. */
	int foreign_type;
	int saved_sysctl;
} pmu;

struct counter {
	int fd;
	struct perf_event_mmap_page *page;
};

/* Open in every test, in this order, so that the first two have different selectors. */
static struct counter instructions, constant, cycles;

static inline void require(bool ok, const char *what)
{
	if (!ok) {
		ksft_perror(what);
		_exit(KSFT_FAIL);
	}
}

static inline __printf(2, 3) FILE *open_file(const char *mode, const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	return fopen(path, mode);
}

static inline bool put_int(FILE *file, int value)
{
	if (!file)
		return false;
	fprintf(file, "%d\n", value);
	return !fclose(file);
}

static inline int get_int(FILE *file)
{
	int value;

	require(file && fscanf(file, "%d", &value) == 1, "read a number");
	fclose(file);
	return value;
}

static inline void set_sysctl(int level)
{
	require(put_int(fopen(SYSCTL, "w"), level), SYSCTL);
}

static inline void allow_access(void)
{
	set_sysctl(pmu.armv7 ? 2 : 1);
}

static inline bool set_other_cpu_online(bool online)
{
	return put_int(open_file("w", CPU_ONLINE, pmu.other_cpu), online);
}

static inline bool can_hotplug(void)
{
	return pmu.other_cpu != pmu.home_cpu && set_other_cpu_online(false) &&
	       set_other_cpu_online(true);
}

static inline void find_pmu(void)
{
	char *dir, separator;
	glob_t found;
	FILE *cpus;
	int next;

	if (glob("/sys/bus/event_source/devices/armv[789]*/format/rdpmc", 0, NULL, &found)) {
		pmu.absent = "no Arm CPU PMU with an rdpmc format bit";
		return;
	}
	if (access(SYSCTL, W_OK)) {
		pmu.absent = "cannot write " SYSCTL;
		return;
	}

	dir = found.gl_pathv[0];
	*strstr(dir, "/format/") = '\0';
	pmu.armv7 = strstr(dir, "/armv7");
	pmu.type = get_int(open_file("r", "%s/type", dir));
	pmu.saved_sysctl = get_int(fopen(SYSCTL, "r"));

	cpus = open_file("r", "%s/cpus", dir);
	require(cpus, "open the PMU's CPU list");
	if (fscanf(cpus, "%d%c%d", &pmu.home_cpu, &separator, &next) == 3)
		pmu.other_cpu = separator == '-' ? pmu.home_cpu + 1 : next;
	else
		pmu.other_cpu = pmu.home_cpu;
	fclose(cpus);

	pmu.foreign_cpu = -1;
	if (found.gl_pathc > 1) {
		dir = found.gl_pathv[1];
		*strstr(dir, "/format/") = '\0';
		pmu.foreign_cpu = get_int(open_file("r", "%s/cpus", dir));
		pmu.foreign_type = get_int(open_file("r", "%s/type", dir));
	}
	globfree(&found);
}

static inline void pin(pid_t pid, int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	require(!sched_setaffinity(pid, sizeof(set), &set), "sched_setaffinity");
}

static inline void spin(unsigned long turns)
{
	asm volatile("1: subs %0, %0, #1; bne 1b" : "+r" (turns) : : "cc", "memory");
}

static inline int exit_status(pid_t child)
{
	int status;

	require(child > 0 && waitpid(child, &status, 0) == child, "wait for a child");
	return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

static inline int open_event(struct perf_event_attr attr, pid_t pid, int cpu)
{
	int fd;

	attr.size = sizeof(attr);
	attr.type = attr.config >> PERF_PMU_TYPE_SHIFT ? PERF_TYPE_HARDWARE : pmu.type;
	fd = syscall(__NR_perf_event_open, &attr, pid, cpu, -1, 0);
	return fd < 0 ? -errno : fd;
}

static inline int open_plain(__u64 config, pid_t pid, int cpu)
{
	int fd = open_event((struct perf_event_attr){ .config = config }, pid, cpu);

	require(fd >= 0, "open an event");
	return fd;
}

static inline void map_counter(struct counter *counter)
{
	counter->page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, counter->fd, 0);
	require(counter->page != MAP_FAILED, "map an event");
}

static inline struct counter open_counter(__u64 config)
{
	struct perf_event_attr attr = { .config = config, .config1 = ARM_RDPMC };
	struct counter counter = { .fd = open_event(attr, 0, -1) };

	require(counter.fd >= 0, "open an rdpmc event");
	map_counter(&counter);
	return counter;
}

static inline void close_counter(struct counter *counter)
{
	munmap(counter->page, getpagesize());
	close(counter->fd);
}

static inline __u64 read_fd(int fd)
{
	__u64 count;

	require(read(fd, &count, sizeof(count)) == sizeof(count), "read an event");
	return count;
}

static inline bool is_between(__u64 before, __u64 value, __u64 after)
{
	if (before <= value && value <= after)
		return true;

	ksft_print_msg("got %lld between %lld and %lld\n", value, before, after);
	return false;
}

enum outcome { AGREES, DIFFERS, NO_ACCESS };

static inline enum outcome compare_with_read(struct counter *counter)
{
	__u64 before = read_fd(counter->fd), value;

	if (!arm_user_read(counter->page, &value))
		return NO_ACCESS;

	return is_between(before, value, read_fd(counter->fd)) ? AGREES : DIFFERS;
}

static inline bool has_access(void)
{
	return get_reg(GET_PMUSERENR) || !raises_sigill(get_reg(ARM_GET_PMCCNTR));
}

static inline void exec_probe(void)
{
	execl("/proc/self/exe", "user_read", PROBE_OPTION, NULL);
	require(false, "exec");
}

FIXTURE(user_read) {};

FIXTURE_SETUP(user_read)
{
	if (pmu.absent)
		SKIP(return, "%s", pmu.absent);

	pin(0, pmu.home_cpu);
	allow_access();
	instructions = open_counter(EVENT_INSTRUCTIONS);
	constant = open_counter(EVENT_SW_INCR);
	cycles = open_counter(EVENT_CYCLES);
}

FIXTURE_TEARDOWN_PARENT(user_read)
{
	if (!pmu.absent) {
		set_sysctl(pmu.saved_sysctl);
		set_other_cpu_online(true);
	}
}

static inline int run_user_read_tests(int argc, char **argv, bool armv7_only)
{
	if (argc == 2 && !strcmp(argv[1], PROBE_OPTION))
		return has_access();

	find_pmu();
	if (!pmu.absent && armv7_only && !pmu.armv7)
		pmu.absent = "user access to PMUv3 is read-only";

	return test_harness_run(argc, argv);
}

#endif /* SELFTESTS_ARM_PMU_USER_READ_H */
