// SPDX-License-Identifier: GPL-2.0-only
/*
 * A follower is a software event in the group of a hardware event. It goes on
 * when that PMU is unregistered. Needs the debug kernel and the stand_in module.
 */
#include <fcntl.h>
#include <linux/bpf.h>
#include <pthread.h>
#include <sys/wait.h>

#include "core_event.h"
#include "kselftest_harness.h"

#define CASE(name) TEST_F_TIMEOUT(follower, name, 120)

#define SWITCHES(...) SOFTWARE(PERF_COUNT_SW_CONTEXT_SWITCHES, __VA_ARGS__)
#define STAND_IN(...) \
	((struct perf_event_attr){ .type = number_in(PMUS, "stand_in", "type"), __VA_ARGS__ })

static void load(void)
{
	shell("insmod /modules/stand_in.ko");
}

static void unload(void)
{
	shell("rmmod stand_in");
}

FIXTURE(follower) { };
FIXTURE_TEARDOWN(follower) { }
FIXTURE_SETUP(follower)
{
	shell("[ ! -d /sys/module/stand_in ] || rmmod stand_in");
	set_online(1, true);
	load();
	pin(0);
}

/* To destroy these takes the hotplug lock and event_mutex; lockdep judges. */
CASE(goes_on)
{
	struct perf_event_attr tracepoint = { .type = PERF_TYPE_TRACEPOINT };
	int leader = open_cpu(STAND_IN(), 0, -1), switches, traced, off;

	shell("mount -t tracefs none /sys/kernel/tracing");
	tracepoint.config = number_in("/sys/kernel/tracing/events", "sched/sched_switch", "id");
	switches = open_cpu(SWITCHES(), 0, leader);
	traced = open_cpu(tracepoint, 0, leader);
	off = open_cpu(CLOCK(.disabled = 1), 0, leader);

	unload();
	EXPECT_TRUE(counts(switches));
	EXPECT_TRUE(counts(traced));
	EXPECT_FALSE(counts(off));
	set_enabled(off, true);
	EXPECT_TRUE(counts(off));
}

/* A software leader keeps its software siblings, and can take new hardware. */
CASE(leads_again)
{
	int leader = open_cpu(CLOCK(), 0, -1), sibling = open_cpu(SWITCHES(), 0, leader);
	struct reading reading;

	open_cpu(STAND_IN(), 0, leader);
	unload();
	EXPECT_TRUE(counts(sibling));
	reading = take(leader);
	EXPECT_EQ(reading.enabled, reading.running);
	set_enabled(leader, false);
	EXPECT_FALSE(counts(sibling));
	set_enabled(leader, true);

	load();
	EXPECT_TRUE(counts(open_cpu(STAND_IN(), 0, leader)));
	unload();
	EXPECT_TRUE(counts(sibling));
}

CASE(of_a_cgroup)
{
	int cgroup, leader, follower;

	shell("mkdir /tmp/cgroup && mount -t cgroup2 none /tmp/cgroup");
	cgroup = open("/tmp/cgroup", O_RDONLY);
	leader = open_flags(STAND_IN(), cgroup, 0, -1, PERF_FLAG_PID_CGROUP);
	follower = open_flags(CLOCK(), cgroup, 0, leader, PERF_FLAG_PID_CGROUP);

	unload();
	EXPECT_TRUE(counts(follower));

	/* It is scheduled out and in with its cgroup. */
	shell("mkdir /tmp/cgroup/other && echo $$ > /tmp/cgroup/other/cgroup.procs && usleep 1000");
	EXPECT_TRUE(counts(follower));
}

/* The parent sleeps while the PMU goes, and the child runs. */
CASE(of_tasks)
{
	int leader = open_self(STAND_IN(.inherit = 1), -1);
	int follower = open_self(CLOCK(.inherit = 1), leader);
	uint64_t before;
	pid_t child;

	child = fork();
	if (!child) {
		pin(1);
		for (;;)
			spin(MS);
	}

	unload();
	before = take(follower).count;
	usleep(20 * 1000);
	EXPECT_LE(before + 10 * MS, take(follower).count);

	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	shell("true");
	EXPECT_TRUE(counts(follower));
}

/* These are in no context any more, but still refer to the PMU's. */
CASE(of_a_task_or_cpu_that_is_gone)
{
	int of_cpu = open_cpu(CLOCK(), 1, open_cpu(STAND_IN(), 1, -1)), of_task;
	pid_t child = fork();

	if (!child) {
		pause();
		_exit(0);
	}
	of_task = open_flags(CLOCK(), child, -1, open_flags(STAND_IN(), child, -1, -1, 0), 0);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	set_online(1, false);

	unload();
	set_online(1, true);
	EXPECT_TRUE(counts(open_cpu(CLOCK(), 1, -1)));
	EXPECT_LT(0, take(of_cpu).count);
	close(of_cpu);
	close(of_task);
}

CASE(keeps_its_bpf_link)
{
	struct bpf_insn code[] = { { BPF_ALU64 | BPF_MOV | BPF_K }, { BPF_JMP | BPF_EXIT } };
	int leader = open_cpu(STAND_IN(), 0, -1), link;
	int follower = open_cpu(CLOCK(.sample_period = 10 * MS), 0, leader);
	static union bpf_attr program, attach;

	program.prog_type = BPF_PROG_TYPE_PERF_EVENT;
	program.insn_cnt = ARRAY_SIZE(code);
	program.insns = (uintptr_t)code;
	program.license = (uintptr_t)"GPL";
	attach.link_create.prog_fd = syscall(SYS_bpf, BPF_PROG_LOAD, &program, sizeof(program));
	attach.link_create.target_fd = follower;
	attach.link_create.attach_type = BPF_PERF_EVENT;
	link = syscall(SYS_bpf, BPF_LINK_CREATE, &attach, sizeof(attach));
	ASSERT_LE(0, link);

	unload();
	shell("grep -q prog_id /proc/%d/fdinfo/%d", getpid(), link);
	EXPECT_TRUE(counts(follower));
}

CASE(of_a_closed_uncore_leader)
{
	struct perf_event_attr imc = { .type = number_in(PMUS, "uncore_imc_0", "type") };
	int leader = open_cpu(imc, 0, -1), follower = open_cpu(CLOCK(), 0, leader);

	close(leader);
	shell("rmmod intel_uncore");
	EXPECT_TRUE(counts(follower));
}

static void *close_soon(void *fd)
{
	usleep(100 * 1000);
	close(*(int *)fd);
	return NULL;
}

/* One follower stays. The other is being freed, and waits for the hotplug lock. */
CASE(in_a_hotplug_callback)
{
	int leader = open_cpu(STAND_IN(), 0, -1);
	int staying = open_cpu(SWITCHES(), 0, leader), closed = open_cpu(SWITCHES(), 0, leader);
	pthread_t closer;

	shell("echo 1 > /sys/module/stand_in/parameters/hotplug");
	pthread_create(&closer, NULL, close_soon, &closed);
	set_online(1, false);
	pthread_join(closer, NULL);

	EXPECT_NE(0, access(PMUS "/stand_in", F_OK));
	EXPECT_TRUE(counts(staying));
}

TEST_HARNESS_MAIN
