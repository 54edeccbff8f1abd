// SPDX-License-Identifier: GPL-2.0-only
/*
 * Put events on the counters of an uncore box, with few register accesses.
 *
 * box->plan[] says which event should be on each counter, and box->events[]
 * which one is. Adding and deleting events changes only the plan;
 * uncore_sched_commit() programs the counters on which the two differ.
 *
 * To enable or rotate one event, the perf core deletes all events of the PMU
 * and adds them again. The commit waits until it is done, so an event that
 * comes back is neither stopped nor read.
 *
 * For an event in the plan:
 *
 *   hw.idx		is the counter that it is on now, or -1
 *   PERF_HES_UPTODATE	is set while it is on no counter
 *   PERF_HES_STOPPED	keeps it off the counter that the plan reserves for it
 */
#include "uncore.h"

/* Half the instructions of for_each_set_bit(), as it works on a copy of the mask */
#define for_each_counter(idx, mask)					\
	for (unsigned long __left = (mask);				\
	     __left && ((idx) = __ffs(__left), true); __left &= __left - 1)

/* The counters whose running event is planned to stay there */
static unsigned long uncore_plan_settled(struct intel_uncore_box *box)
{
	unsigned long busy = box->planned_mask & box->active_mask[0];
	unsigned long settled = 0;
	int idx;

	for_each_counter(idx, busy) {
		if (box->plan[idx].event == box->events[idx])
			settled |= BIT(idx);
	}

	return settled;
}

/*
 * Plan @slot on one of the @wanted counters. If they are all taken, move
 * other events aside, except those on the counters in @keep. This is the
 * search for an augmenting path in a bipartite matching: it finds room if
 * there is any, and changes nothing otherwise. Each level of the recursion
 * adds a counter to @keep.
 */
static bool uncore_plan_place(struct intel_uncore_box *box,
			      const struct intel_uncore_slot *slot,
			      unsigned long wanted, unsigned long *keep)
{
	unsigned long vacant = wanted & ~box->planned_mask;
	int idx;

	if (vacant) {
		/* The event on a busy counter may be about to come back. */
		idx = __ffs(vacant & ~box->active_mask[0] ?: vacant);
		box->plan[idx] = *slot;
		box->planned_mask |= BIT(idx);
		return true;
	}

	wanted &= ~*keep;
	*keep |= wanted;

	for_each_counter(idx, wanted) {
		struct intel_uncore_slot *other = &box->plan[idx];

		if (uncore_plan_place(box, other, other->allowed, keep)) {
			*other = *slot;
			return true;
		}
	}

	return false;
}

static int uncore_plan_find(struct intel_uncore_box *box, struct perf_event *event)
{
	int idx;

	for_each_counter(idx, box->planned_mask) {
		if (box->plan[idx].event == event)
			return idx;
	}

	return -1;
}

/* Plan @event on one of the @allowed counters. Returns false if it won't fit. */
bool uncore_sched_add(struct intel_uncore_box *box, struct perf_event *event,
		      unsigned long allowed)
{
	struct intel_uncore_slot slot = { .event = event, .allowed = allowed };
	unsigned long settled = uncore_plan_settled(box);
	int home = READ_ONCE(event->hw.idx);
	unsigned long keep;

	box->replanned = true;

	keep = settled;
	if (home >= 0 && uncore_plan_place(box, &slot, allowed & BIT(home), &keep))
		return true;

	keep = settled;
	if (uncore_plan_place(box, &slot, allowed, &keep))
		return true;

	/* Last resort: a running event that has to move misses some counts. */
	keep = 0;
	return uncore_plan_place(box, &slot, allowed, &keep);
}

void uncore_sched_del(struct intel_uncore_box *box, struct perf_event *event)
{
	int idx = event->hw.idx;

	if (likely(idx >= 0 && box->plan[idx].event == event) &&
	    __test_and_clear_bit(idx, &box->planned_mask))
		return;

	idx = uncore_plan_find(box, event);
	if (WARN_ON_ONCE(idx < 0))
		return;

	box->planned_mask &= ~BIT(idx);

	/*
	 * If @event had pushed running events aside, as part of a group that
	 * turns out not to fit, they need not move after all.
	 */
	while (box->events[idx] && box->events[idx] != event) {
		int from = uncore_plan_find(box, box->events[idx]);

		if (from < 0)
			break;

		box->plan[idx] = box->plan[from];
		box->planned_mask ^= BIT(idx) | BIT(from);
		idx = from;
	}
}

static void uncore_counter_start(struct intel_uncore_box *box, int idx,
				 bool just_stopped)
{
	struct perf_event *event = box->plan[idx].event;
	struct hw_perf_event *hwc = &event->hw;
	u64 value = box->counts[idx];

	uncore_assign_hw_event(box, event, idx);

	if (!just_stopped) {
		/* Other software may have left the counter running. */
		uncore_disable_event(box, event);
		/* A PCI counter takes a third read unless this has its high half. */
		local64_set(&hwc->prev_count, value);
		value = uncore_read_counter(box, event);
	}
	uncore_begin_count(event, value);

	box->events[idx] = event;
	box->configs[idx] = hwc->config;
	box->n_active++;
	__set_bit(idx, box->active_mask);

	uncore_enable_event(box, event);
}

static __always_inline void uncore_counter_stop(struct intel_uncore_box *box, int idx)
{
	struct perf_event *event = box->events[idx];

	/* Throttling may have got here first, from an NMI or a tracepoint. */
	if (!__test_and_clear_bit(idx, box->active_mask))
		return;

	uncore_disable_event(box, event);
	uncore_end_count(box, event);
	box->counts[idx] = local64_read(&event->hw.prev_count);

	box->events[idx] = NULL;
	box->n_active--;
	event->hw.idx = -1;
}

static void uncore_counter_refresh(struct intel_uncore_box *box, int idx)
{
	/* NULL if an NMI has just throttled it */
	struct perf_event *event = READ_ONCE(box->events[idx]);

	if (event)
		uncore_enable_event(box, event);
}

/* Take @event off its counter at once. It keeps its place in the plan. */
void uncore_sched_stop(struct intel_uncore_box *box, struct perf_event *event)
{
	if (event->hw.idx < 0)
		return;

	uncore_counter_stop(box, event->hw.idx);
	if (!box->n_active)
		uncore_pmu_cancel_hrtimer(box);
}

/*
 * A freeze makes the members of a group start and stop at the same instant.
 * It also costs all other events on the box their counts, so do without it
 * where it makes no difference.
 */
static bool uncore_needs_freeze(struct intel_uncore_box *box,
				unsigned long start, unsigned long stop)
{
	int idx, grouped = 0;

	if (box->pmu->type->ops->needs_enable_box)
		return true;

	if (is_power_of_2(start | stop))
		return false;

	for_each_counter(idx, stop) {
		/* NULL if an NMI has just throttled it */
		struct perf_event *event = READ_ONCE(box->events[idx]);

		grouped += event && event->group_leader->nr_siblings;
	}
	for_each_counter(idx, start)
		grouped += !!box->plan[idx].event->group_leader->nr_siblings;

	return grouped > 1;
}

/* Make the counters do what the plan says. */
void uncore_sched_commit(struct intel_uncore_box *box)
{
	struct intel_uncore_ops *ops = box->pmu->type->ops;
	unsigned long stay, start = 0, stop = box->active_mask[0];
	bool freeze, was_idle = !box->n_active;
	int idx;

	for_each_counter(idx, box->planned_mask) {
		struct perf_event *event = box->plan[idx].event;

		if (event->hw.state & PERF_HES_STOPPED)
			continue;

		/* ->get_constraint() may have switched it to another filter. */
		if (event == box->events[idx] && event->hw.config == box->configs[idx])
			stop &= ~BIT(idx);
		else
			start |= BIT(idx);
	}

	/* Other software may have overwritten the controls of those that stay. */
	stay = box->replanned ? box->active_mask[0] & ~stop : 0;
	box->replanned = false;

	if (!(start | stop | stay))
		return;

	freeze = uncore_needs_freeze(box, start, stop);
	if (freeze && ops->disable_box)
		ops->disable_box(box);

	/* Other software may have left the box, or its whole die, frozen. */
	if (start)
		uncore_global_thaw(box->dieid);
	if (!freeze && (start | stay) && ops->enable_box)
		ops->enable_box(box);

	for_each_counter(idx, stop)
		uncore_counter_stop(box, idx);
	for_each_counter(idx, start)
		uncore_counter_start(box, idx, stop & BIT(idx));
	for_each_counter(idx, stay)
		uncore_counter_refresh(box, idx);

	if (freeze && ops->enable_box)
		ops->enable_box(box);

	/* The timer is pinned to this CPU, so there is no callback to wait for. */
	if (!box->n_active)
		hrtimer_try_to_cancel(&box->hrtimer);
	else if (was_idle)
		uncore_pmu_start_hrtimer(box);
}
