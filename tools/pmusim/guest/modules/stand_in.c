// SPDX-License-Identifier: GPL-2.0-only
/*
 * A PMU for tasks, cgroups and CPUs that can go away under its events. Each CPU
 * has four counters, which count nanoseconds.
 */
#include <linux/cpuhotplug.h>
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/sched/clock.h>
#include <linux/slab.h>

#define COUNTERS 4

static bool hotplug;
module_param(hotplug, bool, 0644);
MODULE_PARM_DESC(hotplug, "Unregister from a CPU hotplug callback, after 200 ms in it");

static DEFINE_PER_CPU(int, used);
static struct pmu *stand_in;	/* allocated, so that KASAN sees a later use */
static int hotplug_state;

static int stand_in_event_init(struct perf_event *event)
{
	return event->attr.type == event->pmu->type ? 0 : -ENOENT;
}

static void stand_in_read(struct perf_event *event)
{
	u64 now = local_clock();

	local64_add(now - local64_xchg(&event->hw.prev_count, now), &event->count);
}

static void stand_in_start(struct perf_event *event, int flags)
{
	local64_set(&event->hw.prev_count, local_clock());
}

static void stand_in_stop(struct perf_event *event, int flags)
{
	stand_in_read(event);
}

static int stand_in_add(struct perf_event *event, int flags)
{
	if (__this_cpu_read(used) == COUNTERS)
		return -EAGAIN;

	__this_cpu_inc(used);
	stand_in_start(event, flags);
	return 0;
}

static void stand_in_del(struct perf_event *event, int flags)
{
	stand_in_stop(event, PERF_EF_UPDATE);
	WARN_ON_ONCE(__this_cpu_dec_return(used) < 0);
}

static void stand_in_remove(void)
{
	if (stand_in)
		WARN_ON(perf_pmu_unregister(stand_in));
	kfree(stand_in);
	stand_in = NULL;
}

static int stand_in_offline(unsigned int cpu)
{
	if (!hotplug)
		return 0;

	msleep(200);

	/*
	 * To unregister here can deadlock with a concurrent open, whatever else
	 * the core does, and lockdep would say so. The test opens nothing now.
	 */
	lockdep_off();
	stand_in_remove();
	lockdep_on();
	return 0;
}

static int __init stand_in_init(void)
{
	int err;

	stand_in = kmalloc_obj(*stand_in);
	if (!stand_in)
		return -ENOMEM;

	/* No .module, so that open events do not prevent unloading. */
	*stand_in = (struct pmu) {
		.task_ctx_nr	= perf_hw_context,
		.event_init	= stand_in_event_init,
		.add		= stand_in_add,
		.del		= stand_in_del,
		.start		= stand_in_start,
		.stop		= stand_in_stop,
		.read		= stand_in_read,
	};

	err = perf_pmu_register(stand_in, "stand_in", -1);
	if (err) {
		kfree(stand_in);
		return err;
	}

	hotplug_state = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "perf/stand_in:online",
						  NULL, stand_in_offline);
	if (hotplug_state < 0) {
		stand_in_remove();
		return hotplug_state;
	}

	return 0;
}
module_init(stand_in_init);

static void __exit stand_in_exit(void)
{
	cpuhp_remove_state_nocalls(hotplug_state);
	stand_in_remove();
}
module_exit(stand_in_exit);

MODULE_DESCRIPTION("A PMU that can be unregistered under its events");
MODULE_LICENSE("GPL");
