// SPDX-License-Identifier: GPL-2.0-only
/*
 * Direct counter reads from user space: who gets access, and when.
 *
 * A driver marks the events that asked for it with
 * PERF_EVENT_FLAG_USER_READ_CNT, provides enable_user_access() and
 * disable_user_access(), and calls armpmu_update_user_access() whenever it
 * starts the PMU.
 *
 * If its hardware cannot grant reads without writes, the driver sets
 * user_access_writes, which leaves the marking to this file, and also calls
 * armpmu_revoke_user_access() whenever it stops the PMU. Events come and go only
 * while it is stopped, so a task never has access beside an event of another.
 */

#include <linux/capability.h>
#include <linux/cleanup.h>
#include <linux/list.h>
#include <linux/mutex.h>
#include <linux/perf/arm_pmu.h>
#include <linux/rculist.h>
#include <linux/smp.h>
#include <linux/sysctl.h>

/* Values of the sysctl */
#define USER_ACCESS_READ	1
#define USER_ACCESS_WRITE	2

static int sysctl_perf_user_access __read_mostly;

static LIST_HEAD(user_access_pmus);
static DEFINE_MUTEX(user_access_pmus_lock);

/*
 * An event asks for access to a PMU that it could write to. If it cannot have
 * that, it remains an ordinary event, which is read with read().
 */
void armpmu_request_user_writes(struct perf_event *event)
{
	if (READ_ONCE(sysctl_perf_user_access) < USER_ACCESS_WRITE)
		return;

	/* The task must be the only one who depends on the count. */
	if (event->hw.target != current || event->attr.inherit ||
	    event->attr.enable_on_exec || is_sampling_event(event))
		return;

	/* It could rewrite the filter to count kernel mode. */
	if (!perfmon_capable() || perf_allow_kernel())
		return;

	/* The next program has not asked for access, and may have less privilege. */
	event->attr.remove_on_exec = 1;
	event->hw.flags |= PERF_EVENT_FLAG_USER_READ_CNT;
}

/* An installed event that armpmu_request_user_writes() has marked is current's. */
static bool armpmu_current_owns_pmu(struct arm_pmu *pmu)
{
	struct pmu_hw_events *hw_events = this_cpu_ptr(pmu->hw_events);
	int idx;

	for_each_set_bit(idx, hw_events->used_mask, ARMPMU_MAX_HWEVENTS) {
		if (!armpmu_event_has_user_read(hw_events->events[idx]))
			return false;
	}

	return !bitmap_empty(hw_events->used_mask, ARMPMU_MAX_HWEVENTS);
}

/*
 * A task without events on this PMU is switched out without a call to it, so
 * there would be no chance to take access back.
 */
static bool armpmu_sees_task_leave(struct arm_pmu *pmu, struct perf_event_context *ctx)
{
	struct perf_cpu_pmu_context *cpc = *this_cpu_ptr(pmu->pmu.cpu_pmu_context);
	struct perf_event *event;

	if (cpc->task_epc)
		return true;

	/*
	 * That misses events that are bound to another CPU. ctx->pmu_ctx_list
	 * needs ctx->lock, which the overflow handler cannot take.
	 */
	guard(rcu)();
	list_for_each_entry_rcu(event, &ctx->event_list, event_entry) {
		if (event->pmu == &pmu->pmu)
			return true;
	}

	return false;
}

static bool armpmu_may_grant(struct arm_pmu *pmu, struct perf_event_context *ctx)
{
	int level = READ_ONCE(sysctl_perf_user_access);

	if (!cpumask_test_cpu(smp_processor_id(), &pmu->supported_cpus))
		return false;

	if (!armpmu_sees_task_leave(pmu, ctx))
		return false;

	if (pmu->user_access_writes)
		return level >= USER_ACCESS_WRITE && armpmu_current_owns_pmu(pmu);

	return level >= USER_ACCESS_READ;
}

static void armpmu_publish_user_access(struct arm_pmu *pmu, bool granted)
{
	struct pmu_hw_events *hw_events = this_cpu_ptr(pmu->hw_events);
	int idx;

	for_each_set_bit(idx, hw_events->used_mask, ARMPMU_MAX_HWEVENTS) {
		struct perf_event *event = hw_events->events[idx];

		if (!event || !armpmu_event_has_user_read(event))
			continue;

		if (granted && pmu->user_access_writes)
			event->hw.flags |= ARMPMU_EVT_HAD_WRITES;

		if (granted != !!(event->hw.flags & ARMPMU_EVT_USER_ACCESS))
			event->hw.flags ^= ARMPMU_EVT_USER_ACCESS;
		else if (!granted || !pmu->user_access_writes)
			continue;

		/* Even with the same index: renewing write access clobbers PMSELR. */
		perf_event_update_userpage(event);
	}
}

void __armpmu_revoke_user_access(struct arm_pmu *pmu)
{
	struct pmu_hw_events *hw_events = this_cpu_ptr(pmu->hw_events);

	if (hw_events->user_access) {
		pmu->disable_user_access(pmu);
		hw_events->user_access = false;
	}
}

void __armpmu_update_user_access(struct arm_pmu *pmu)
{
	struct perf_event_context *ctx = perf_cpu_task_ctx();
	bool wanted = ctx && ctx->nr_user;
	bool granted = wanted && armpmu_may_grant(pmu, ctx);

	if (granted) {
		pmu->enable_user_access(pmu);
		this_cpu_ptr(pmu->hw_events)->user_access = true;
	} else {
		__armpmu_revoke_user_access(pmu);
	}

	if (wanted)
		armpmu_publish_user_access(pmu, granted);
}

static void armpmu_restart(void *info)
{
	struct arm_pmu *pmu = info;

	perf_pmu_disable(&pmu->pmu);
	perf_pmu_enable(&pmu->pmu);
}

static int armpmu_user_access_handler(const struct ctl_table *table, int write,
				      void *buffer, size_t *lenp, loff_t *ppos)
{
	struct arm_pmu *pmu;
	int ret;

	guard(mutex)(&user_access_pmus_lock);

	ret = proc_dointvec_minmax(table, write, buffer, lenp, ppos);
	if (ret || !write)
		return ret;

	list_for_each_entry(pmu, &user_access_pmus, user_access_node) {
		WRITE_ONCE(pmu->user_access_active, true);
		on_each_cpu_mask(&pmu->supported_cpus, armpmu_restart, pmu, true);
		WRITE_ONCE(pmu->user_access_active, sysctl_perf_user_access);
	}

	return 0;
}

static const struct ctl_table armpmu_sysctl_table[] = {
	{
		.procname	= "perf_user_access",
		.data		= &sysctl_perf_user_access,
		.maxlen		= sizeof(sysctl_perf_user_access),
		.mode		= 0644,
		.proc_handler	= armpmu_user_access_handler,
		.extra1		= SYSCTL_ZERO,
		.extra2		= IS_ENABLED(CONFIG_ARM_V7_PMU) ? SYSCTL_TWO : SYSCTL_ONE,
	},
};

/* Put a PMU that perf has registered under the control of the sysctl. */
void armpmu_register_user_access(struct arm_pmu *pmu)
{
	if (!pmu->enable_user_access)
		return;

	guard(mutex)(&user_access_pmus_lock);
	if (list_empty(&user_access_pmus))
		register_sysctl("kernel", armpmu_sysctl_table);
	list_add(&pmu->user_access_node, &user_access_pmus);
	WRITE_ONCE(pmu->user_access_active, sysctl_perf_user_access);
}
