// SPDX-License-Identifier: GPL-2.0-only
/*
 * The lifetime of uncore boxes, while CPUs and PCI devices come and go.
 *
 * One rule holds for MSR, PCI and MMIO boxes alike:
 *
 *   Only the CPU that owns a box programs it. A box changes owner, and gains or
 *   loses its registers, only while it is idle. It is freed only after its PMU.
 *
 * So an event can always follow its pointer to the box, and a scheduled event
 * can always reach the registers. On any other CPU, and on a box that is not
 * ready, ->add() makes the event wait: it is enabled, but does not run.
 *
 * box->cpu is where the events belong, and box->owner follows it as soon as
 * perf has taken the last event off the box. While no CPU can collect for the
 * box, its events wait on that of another die. A PMU is registered while one
 * of its boxes has a CPU, or while it has any events.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/cleanup.h>
#include <linux/cpuhotplug.h>
#include <linux/mutex.h>
#include <linux/rculist.h>
#include <linux/syscore_ops.h>
#include <linux/wait_bit.h>
#include <linux/workqueue.h>

#include "uncore.h"
#include "uncore_discovery.h"

/* Serializes changes to boxes. An owner cannot go offline while it is held. */
static DEFINE_MUTEX(uncore_box_lock);

/*
 * Serializes perf_pmu_unregister(). That waits for perf_event_open(), which can
 * wait for CPU hotplug, so hotplug must never wait for this lock.
 */
static DEFINE_MUTEX(uncore_retire_lock);
static struct work_struct uncore_retire_work;
static struct intel_uncore_pmu *uncore_retiring;

static struct work_struct uncore_rescan_work;
/* Some device was probed before its die was known. */
static bool uncore_pci_postponed;

/* No PMU is registered until the boxes of all online dies are there. */
static bool uncore_loaded;

static bool uncore_suspended;

/* Removal takes both locks, so either is enough to walk the list. */
static LIST_HEAD(uncore_pmus);

/* The CPUs that the driver has seen come online, and the one chosen on each die. */
static cpumask_t uncore_online_cpus;
static cpumask_t uncore_collectors;

#define for_each_uncore_pmu(pmu) \
	list_for_each_entry_lockless(pmu, &uncore_pmus, node)

static bool uncore_box_idle(struct intel_uncore_box *box)
{
	return !box->planned_mask && list_empty(&box->active_list);
}

static void uncore_box_set_owner(struct intel_uncore_box *box)
{
	/* The new owner must see the box as it was left. */
	smp_store_release(&box->owner, uncore_box_event_cpu(box));
}

/* Called by the owner, with interrupts off, to pass the box on if it is idle. */
void uncore_box_yield(struct intel_uncore_box *box)
{
	if (!uncore_box_idle(box))
		return;

	uncore_pmu_cancel_hrtimer(box);
	uncore_box_set_owner(box);
}

/* Why ->add() cannot put an event on the box on this CPU, or 0 if it can. */
int uncore_box_admit(struct intel_uncore_box *box)
{
	if (!READ_ONCE(box->ready) || uncore_suspended)
		return -ENOLINK;

	if (likely(uncore_box_owned(box)))
		return 0;

	/* Nothing will announce that the last owner is done, so let perf retry. */
	return READ_ONCE(box->cpu) == smp_processor_id() ? -EBUSY : -ENOLINK;
}

/* An open can race with retirement, and is then revoked. */
static bool uncore_pmu_has_events(struct intel_uncore_pmu *pmu)
{
	return atomic_read(&pmu->users) && pmu != uncore_retiring;
}

static void uncore_pmu_resched(void *pmu)
{
	perf_pmu_resched(pmu);
}

/* Have perf try the events of the box again. */
static void uncore_box_resched(struct intel_uncore_box *box)
{
	if (box->cpu >= 0 && uncore_pmu_has_events(box->pmu))
		smp_call_function_single(box->cpu, uncore_pmu_resched, &box->pmu->pmu, true);
}

static void uncore_box_ask_owner(void *info)
{
	struct intel_uncore_box *box = info;

	if (!uncore_box_owned(box))
		return;

	/* Perf removes every event, with its count, and cannot add any again. */
	if (!box->ready && !uncore_box_idle(box))
		perf_pmu_resched(&box->pmu->pmu);

	uncore_box_yield(box);
}

/* Act on a change of box->cpu or box->ready. */
static void uncore_box_hand_over(struct intel_uncore_box *box)
{
	int owner = READ_ONCE(box->owner);

	if (owner >= 0)
		smp_call_function_single(owner, uncore_box_ask_owner, box, true);

	if (READ_ONCE(box->owner) < 0)
		uncore_box_set_owner(box);

	/* Tools must fail on a missing box, not leave it out. */
	if (box->cpu >= 0 && (box->ready || uncore_box_missing(box)))
		cpumask_set_cpu(box->cpu, &box->pmu->cpu_mask);
}

/* Counts that leave out a die would mislead, so the whole PMU refuses events. */
static int uncore_pmu_break(struct intel_uncore_pmu *pmu, int err)
{
	pr_warn("%s unit %d (type %d) is disabled: setup failed with error %d\n",
		pmu->type->name ?: "unknown", pmu->unit_id, pmu->type->type_id, err);
	uncore_pmu_set_broken(pmu);

	return err;
}

static bool uncore_box_usable(struct intel_uncore_box *box)
{
	if (box->pmu->type->single_die)
		return box->dieid == 0;

	return box->unit ? uncore_unit_usable(box) : !box->pmu->type->boxes;
}

static int uncore_box_fail(struct intel_uncore_box *box, int err)
{
	WRITE_ONCE(box->error, err);
	uncore_box_hand_over(box);

	return err;
}

static void uncore_box_init_here(void *info)
{
	struct intel_uncore_box *box = info;

	WRITE_ONCE(box->error, uncore_box_init(box));
}

static int uncore_box_init_on_die(struct intel_uncore_box *box)
{
	if (box->pmu->access != UNCORE_ACCESS_MSR)
		return uncore_box_init(box);

	return smp_call_function_single(box->cpu, uncore_box_init_here, box, true) ?: box->error;
}

/* Reset the box and let it take events. An MSR box must have a CPU. */
static int uncore_box_open(struct intel_uncore_box *box)
{
	bool failed_before = box->error;
	int ret;

	/* The box has kept its owner, and is running, if an offline was undone. */
	if (READ_ONCE(box->owner) < 0) {
		WRITE_ONCE(box->ready, false);
		uncore_box_exit(box);
		if (uncore_pmu_broken(box->pmu))
			return -ENODEV;

		if (!uncore_box_usable(box))
			return uncore_box_fail(box, -EINVAL);

		ret = uncore_box_init_on_die(box);
		if (ret && !failed_before)
			pr_warn("die %d: %s unit %d (type %d) is unusable: setup failed with error %d\n",
				box->dieid, box->pmu->type->name ?: "unknown", box->pmu->unit_id,
				box->pmu->type->type_id, ret);
		if (ret)
			return uncore_box_fail(box, ret);
		WRITE_ONCE(box->error, 0);
	}

	WRITE_ONCE(box->ready, true);
	uncore_box_hand_over(box);
	/* Pairs with uncore_box_get(): an event that is not seen sees the box. */
	smp_mb();
	uncore_box_resched(box);

	return 0;
}

/* Stop the events of the box, and let go of its registers. */
static void uncore_box_close(struct intel_uncore_box *box)
{
	WRITE_ONCE(box->ready, false);
	uncore_box_hand_over(box);

	/* perf_event_read_local() may still be reading on another CPU. */
	if (box->io_addr)
		synchronize_rcu();
	uncore_box_exit(box);
}

static bool uncore_die_has_box(struct intel_uncore_pmu *pmu, int die)
{
	struct intel_uncore_type *type = pmu->type;

	/* Other packages have such a unit too, at an unknown address. */
	if (type->single_die)
		return die == 0 || die >= topology_max_dies_per_package();

	/* A die whose units are not all known is taken to have what the others have. */
	if (type->units_unplaced || uncore_table_lost(type, die))
		die = -1;

	if (type->boxes)
		return intel_uncore_find_discovery_unit(type->boxes, die, pmu->pmu_idx);

	/* Without a table, a PCI box is known only when its device is probed. */
	return pmu->access != UNCORE_ACCESS_PCI;
}

/*
 * A unit that serves a whole package is listed under one of its dies. While
 * that die is offline, one that has no such box of its own collects for it.
 */
static bool uncore_can_stand_in(struct intel_uncore_box *box, int cpu)
{
	struct intel_uncore_pmu *pmu = box->pmu;
	struct intel_uncore_box *served = uncore_pmu_to_box(pmu, cpu);

	return box->unit && pmu->access != UNCORE_ACCESS_MSR &&
	       topology_logical_package_id(cpu) == box->pkgid &&
	       !uncore_die_has_box(pmu, topology_logical_die_id(cpu)) &&
	       (!served || served == box);
}

static int uncore_box_pick_cpu(struct intel_uncore_box *box)
{
	int cpu, stand_in = -1;

	for_each_cpu(cpu, &uncore_collectors) {
		if (topology_logical_die_id(cpu) == box->dieid) {
			box->pkgid = topology_logical_package_id(cpu);
			return cpu;
		}

		if ((stand_in < 0 || cpu == box->cpu) && uncore_can_stand_in(box, cpu))
			stand_in = cpu;
	}

	return stand_in;
}

/* The box of @pmu that @leader's group counts on, if any. */
static struct intel_uncore_box *uncore_group_box(struct intel_uncore_pmu *pmu,
						 struct perf_event *leader)
{
	struct perf_event *sibling;

	if (leader->pmu == &pmu->pmu)
		return uncore_event_to_box(leader);

	for_each_sibling_event(sibling, leader) {
		if (sibling->pmu == &pmu->pmu)
			return uncore_event_to_box(sibling);
	}

	return NULL;
}

static bool uncore_group_uses_box(struct perf_event *leader, void *data)
{
	struct intel_uncore_box *box = data;

	return uncore_group_box(box->pmu, leader) == box;
}

/* Perf would detach, for good, any event that is left on a dying CPU. */
static void uncore_box_move_events(struct intel_uncore_box *box)
{
	int from = box->events_cpu, to = box->cpu;

	if (to < 0) {
		if (from < 0 || cpumask_test_cpu(from, &uncore_collectors))
			return;
		to = cpumask_empty(&uncore_collectors) ? -1 : cpumask_first(&uncore_collectors);
	}

	box->events_cpu = to;
	if (from >= 0 && to >= 0 && from != to && uncore_pmu_has_events(box->pmu))
		perf_pmu_migrate_groups(&box->pmu->pmu, from, to, uncore_group_uses_box, box);
}

/* Move the box and its events to the CPU that should now collect them. */
static void uncore_box_place(struct intel_uncore_box *box)
{
	struct intel_uncore_pmu *pmu = box->pmu;
	int old = box->cpu, new = uncore_box_pick_cpu(box);

	if (new != old) {
		if (old >= 0)
			cpumask_clear_cpu(old, &pmu->cpu_mask);

		WRITE_ONCE(box->cpu, new);
		if (old < 0 && pmu->access != UNCORE_ACCESS_PCI)
			uncore_box_open(box);
		else
			uncore_box_hand_over(box);
	}

	uncore_box_move_events(box);

	/*
	 * This is the last chance to shut an MSR box down on its own die. The
	 * others keep their registers until they are next opened, or freed, as
	 * does one with an event that was opened too late to be moved.
	 */
	if (new < 0 && old >= 0 && pmu->access == UNCORE_ACCESS_MSR && READ_ONCE(box->owner) < 0)
		uncore_box_close(box);
}

static struct intel_uncore_box *uncore_box_create(struct intel_uncore_pmu *pmu, int die, int node)
{
	struct intel_uncore_box *box = uncore_alloc_box(pmu->type, node);

	if (!box) {
		uncore_pmu_break(pmu, -ENOMEM);
		return NULL;
	}

	box->pmu = pmu;
	box->dieid = die;
	box->unit = intel_uncore_find_discovery_unit(pmu->type->boxes, die, pmu->pmu_idx);
	if (box->unit) {
		const struct uncore_layout *own = &box->unit->layout;

		pmu->unit_id = box->unit->id;
		box->num_counters = min_not_zero(box->num_counters, (int)own->num_counters);
	}
	/* uncore_pmu_to_box() takes no lock. */
	smp_store_release(&pmu->boxes[die], box);

	return box;
}

/* The reference outlasts a detach, because ->event_init() may be looking at it. */
static int uncore_box_attach(struct intel_uncore_box *box, struct pci_dev *pdev)
{
	struct pci_dev *old = box->pci_dev;

	if (box->ready)
		return -EBUSY;

	box->pci_dev = pci_dev_get(pdev);
	pci_dev_put(old);

	return uncore_box_open(box);
}

/* Attach a box from a discovery table to its PCI device, if that is there. */
static void uncore_box_attach_unit(struct intel_uncore_box *box)
{
	struct pci_dev *pdev;
	u64 addr;

	if (!uncore_box_usable(box)) {
		uncore_box_fail(box, -EINVAL);
		return;
	}

	addr = box->unit->addr;
	pdev = pci_get_domain_bus_and_slot(UNCORE_DISCOVERY_PCI_DOMAIN(addr),
					   UNCORE_DISCOVERY_PCI_BUS(addr),
					   UNCORE_DISCOVERY_PCI_DEVFN(addr));
	if (pdev)
		uncore_box_attach(box, pdev);
	else
		pr_info("die %d: unit %u of type %d skipped: no PCI device (address %#llx)\n",
			box->dieid, box->unit->id, box->pmu->type->type_id, addr);
	pci_dev_put(pdev);
}

static void uncore_create_boxes(int cpu)
{
	int die = topology_logical_die_id(cpu);
	struct intel_uncore_box *box;
	struct intel_uncore_pmu *pmu;

	for_each_uncore_pmu(pmu) {
		if (pmu->boxes[die] || uncore_pmu_broken(pmu) || !uncore_die_has_box(pmu, die))
			continue;

		box = uncore_box_create(pmu, die, cpu_to_node(cpu));
		if (!box)
			continue;

		if (pmu->access == UNCORE_ACCESS_PCI)
			uncore_box_attach_unit(box);
		uncore_box_place(box);
	}
}

/* Try again a box that could not be set up. */
static void uncore_box_retry(struct intel_uncore_box *box)
{
	struct intel_uncore_pmu *pmu = box->pmu;

	/* The address of an MMIO box may be in a PCI device. */
	if (pmu->access == UNCORE_ACCESS_MMIO && box->cpu >= 0)
		uncore_box_open(box);

	if (pmu->type->find_units && !box->unit) {
		box->unit = intel_uncore_find_discovery_unit(pmu->type->boxes, box->dieid,
							     pmu->pmu_idx);
		if (box->unit)
			uncore_box_attach_unit(box);
	}
}

/* Look for what a new CPU or device has brought within reach, on any die. */
static void uncore_find_boxes(void)
{
	struct intel_uncore_box *box;
	struct intel_uncore_pmu *pmu;
	int cpu;

	if (uncore_pci2phy_retry)
		uncore_pci2phy_retry();
	uncore_discover_devices();

	for_each_uncore_pmu(pmu) {
		if (pmu->type->find_units && !pmu->pmu_idx)
			pmu->type->find_units(pmu->type->type_id);

		for (int die = 0; die < uncore_max_dies(); die++) {
			box = pmu->boxes[die];
			if (box && box->error)
				uncore_box_retry(box);
		}
	}

	for_each_cpu(cpu, &uncore_collectors)
		uncore_create_boxes(cpu);
}

static void uncore_place_boxes(void)
{
	struct intel_uncore_pmu *pmu;

	for_each_uncore_pmu(pmu) {
		for (int die = 0; die < uncore_max_dies(); die++) {
			if (pmu->boxes[die])
				uncore_box_place(pmu->boxes[die]);
		}
	}
}

static void uncore_box_put(struct perf_event *event)
{
	struct intel_uncore_pmu *pmu = uncore_event_to_box(event)->pmu;

	if (atomic_dec_and_test(&pmu->users) && test_bit(PMU_UNUSABLE_BIT, &pmu->flags))
		queue_work(system_dfl_wq, &uncore_retire_work);
}

/* The last step of ->event_init(). The PMU stays until @event is closed. */
int uncore_box_get(struct perf_event *event)
{
	struct intel_uncore_box *box = uncore_event_to_box(event);

	/* A group that only waits on this CPU will leave it again. */
	if ((uncore_group_box(box->pmu, event->group_leader) ?: box) != box)
		return -EINVAL;

	atomic_inc(&box->pmu->users);
	/* Either whoever changes the box sees this event, or it sees the change. */
	smp_mb__after_atomic();
	if (uncore_box_event_cpu(box) < 0) {
		uncore_box_put(event);
		return -EINVAL;
	}

	event->destroy = uncore_box_put;
	return 0;
}

/* Missing boxes count, or a sum over the other PMUs of the type would look whole. */
static bool uncore_pmu_has_boxes(struct intel_uncore_pmu *pmu)
{
	lockdep_assert_held(&uncore_box_lock);

	for (int die = 0; die < uncore_max_dies(); die++) {
		struct intel_uncore_box *box = pmu->boxes[die];

		/* Setup fails with -ENODEV if firmware hides what the whole type needs. */
		if (box && box->cpu >= 0 &&
		    (box->ready || box->pci_dev || (box->error && box->error != -ENODEV)))
			return true;
	}

	return false;
}

static void uncore_offer_pmu(struct intel_uncore_pmu *pmu)
{
	int ret;

	if (!uncore_loaded || uncore_pmu_broken(pmu) || !uncore_pmu_has_boxes(pmu))
		return;

	if (!uncore_pmu_misnamed(pmu))
		clear_bit(PMU_UNUSABLE_BIT, &pmu->flags);
	if (uncore_pmu_registered(pmu))
		return;

	ret = uncore_pmu_register(pmu);
	if (ret)
		uncore_pmu_break(pmu, ret);
}

static void uncore_offer_pmus(void)
{
	struct intel_uncore_pmu *pmu;

	for_each_uncore_pmu(pmu)
		uncore_offer_pmu(pmu);
}

static void uncore_retire_pmu(struct intel_uncore_pmu *pmu)
{
	scoped_guard(mutex, &uncore_box_lock) {
		if (!uncore_pmu_registered(pmu) ||
		    (uncore_pmu_has_boxes(pmu) && !uncore_pmu_misnamed(pmu)))
			return;

		set_bit(PMU_UNUSABLE_BIT, &pmu->flags);
		/* Pairs with uncore_box_get() and uncore_box_put(). */
		smp_mb__after_atomic();
		if (atomic_read(&pmu->users))
			return;

		uncore_retiring = pmu;
	}

	uncore_pmu_unregister(pmu);

	/* A box may have come back meanwhile. */
	guard(mutex)(&uncore_box_lock);
	uncore_offer_pmu(pmu);
	store_release_wake_up(&uncore_retiring, NULL);
}

static void uncore_retire_pmus(struct work_struct *unused)
{
	struct intel_uncore_pmu *pmu;

	guard(mutex)(&uncore_retire_lock);

	for_each_uncore_pmu(pmu)
		uncore_retire_pmu(pmu);
}

/* Register and unregister PMUs, from anywhere but CPU hotplug. */
static void uncore_update_registrations(void)
{
	uncore_retire_pmus(NULL);

	guard(mutex)(&uncore_box_lock);
	uncore_offer_pmus();
}

/*
 * A PMU that is half way out has to leave before it can come back. That may
 * be waiting for this very hotplug operation, and then ends soon after it.
 */
static void uncore_offer_pmus_from_hotplug(void)
{
	struct intel_uncore_pmu *pmu = uncore_retiring;

	uncore_offer_pmus();

	if (pmu && uncore_pmu_has_boxes(pmu)) {
		mutex_unlock(&uncore_box_lock);
		wait_var_event_timeout(&uncore_retiring, READ_ONCE(uncore_retiring) != pmu, HZ);
		mutex_lock(&uncore_box_lock);
	}
}

static bool uncore_rename_due(void)
{
	struct intel_uncore_pmu *pmu;

	for_each_uncore_pmu(pmu) {
		if (uncore_pmu_misnamed(pmu) && !atomic_read(&pmu->users))
			return true;
	}

	return false;
}

/* A PMU changes its name by leaving and coming back, so the same holds for that. */
static void uncore_rename_pmus_from_hotplug(void)
{
	queue_work(system_dfl_wq, &uncore_retire_work);
	if (!uncore_rename_due())
		return;

	mutex_unlock(&uncore_box_lock);
	wait_var_event_timeout(&uncore_retiring, !uncore_rename_due(), HZ);
	mutex_lock(&uncore_box_lock);
}

static int uncore_cpu_online(unsigned int cpu)
{
	bool new_units;

	guard(mutex)(&uncore_box_lock);

	new_units = uncore_discover_cpu(cpu);

	cpumask_set_cpu(cpu, &uncore_online_cpus);
	if (!cpumask_intersects(&uncore_collectors, topology_die_cpumask(cpu)))
		cpumask_set_cpu(cpu, &uncore_collectors);
	else if (!new_units)
		return 0;

	uncore_place_boxes();
	if (uncore_loaded)
		uncore_find_boxes();
	else
		uncore_create_boxes(cpu);
	if (uncore_loaded)
		uncore_rename_pmus_from_hotplug();
	uncore_offer_pmus_from_hotplug();

	/* The CPU may have shown which die a NUMA node is. */
	if (uncore_loaded && uncore_pci_postponed)
		queue_work(system_long_wq, &uncore_rescan_work);

	return 0;
}

static int uncore_cpu_offline(unsigned int cpu)
{
	unsigned int heir;

	guard(mutex)(&uncore_box_lock);

	cpumask_clear_cpu(cpu, &uncore_online_cpus);
	if (!cpumask_test_and_clear_cpu(cpu, &uncore_collectors))
		return 0;

	heir = cpumask_any_and(&uncore_online_cpus, topology_die_cpumask(cpu));
	if (heir < nr_cpu_ids)
		cpumask_set_cpu(heir, &uncore_collectors);

	uncore_place_boxes();
	queue_work(system_dfl_wq, &uncore_retire_work);

	return 0;
}

/* Make @pdev the box of @pmu on @die. Events left by an earlier device resume. */
int uncore_pci_attach(struct intel_uncore_pmu *pmu, int die, struct pci_dev *pdev)
{
	struct intel_uncore_box *box;
	int ret;

	scoped_guard(mutex, &uncore_box_lock) {
		box = pmu->boxes[die] ?: uncore_box_create(pmu, die, NUMA_NO_NODE);
		if (!box)
			return -ENOMEM;

		uncore_box_place(box);
		ret = uncore_box_attach(box, pdev);
	}
	uncore_update_registrations();

	return ret;
}

/* An extra device has come or gone. Start or stop the events that need it. */
void uncore_pci_set_extra(int die, int idx, struct pci_dev *pdev)
{
	struct intel_uncore_pmu *pmu;

	guard(mutex)(&uncore_box_lock);

	WRITE_ONCE(uncore_extra_pci_dev[die].dev[idx], pdev);
	/* Pairs with uncore_box_get(). */
	smp_mb();

	for_each_uncore_pmu(pmu) {
		if (pmu->boxes[die] && pmu->type->ops->lacks_device)
			uncore_box_resched(pmu->boxes[die]);
	}
}

/* A device, for a box of @pmu if that is given, is on none of the known buses. */
int uncore_pci_postpone(struct intel_uncore_pmu *pmu)
{
	struct intel_uncore_box *box;

	guard(mutex)(&uncore_box_lock);

	if (!uncore_pci2phy_retry)
		return -EINVAL;

	WRITE_ONCE(uncore_pci_postponed, true);

	/* It belongs to one of the dies that have no such box. */
	for (int die = 0; pmu && die < uncore_max_dies(); die++) {
		box = pmu->boxes[die] ? NULL : uncore_box_create(pmu, die, NUMA_NO_NODE);
		if (box) {
			uncore_box_fail(box, -ENODEV);
			uncore_box_place(box);
		}
	}

	return -ENODEV;
}

static bool uncore_box_device_added(struct intel_uncore_box *box, struct pci_dev *pdev)
{
	u64 addr = box->unit ? box->unit->addr : 0;

	return addr && UNCORE_DISCOVERY_PCI_DOMAIN(addr) == pci_domain_nr(pdev->bus) &&
	       UNCORE_DISCOVERY_PCI_BUS(addr) == pdev->bus->number &&
	       UNCORE_DISCOVERY_PCI_DEVFN(addr) == pdev->devfn &&
	       !uncore_box_attach(box, pdev);
}

static bool uncore_box_device_gone(struct intel_uncore_box *box, struct pci_dev *pdev)
{
	if (box->pci_dev != pdev)
		return false;

	uncore_box_close(box);

	return true;
}

/* Tell every PCI box about @pdev: one device can hold several. */
static void uncore_pci_announce(struct pci_dev *pdev,
				bool (*affects)(struct intel_uncore_box *, struct pci_dev *))
{
	struct intel_uncore_pmu *pmu;
	bool changed = false;

	mutex_lock(&uncore_box_lock);
	for_each_uncore_pmu(pmu) {
		if (pmu->access != UNCORE_ACCESS_PCI)
			continue;

		for (int die = 0; die < uncore_max_dies(); die++)
			changed |= pmu->boxes[die] && affects(pmu->boxes[die], pdev);
	}
	mutex_unlock(&uncore_box_lock);

	if (changed)
		uncore_update_registrations();
}

void uncore_pci_detach(struct pci_dev *pdev)
{
	uncore_pci_announce(pdev, uncore_box_device_gone);
}

static void uncore_rescan(void)
{
	scoped_guard(mutex, &uncore_box_lock)
		uncore_find_boxes();

	if (uncore_pci_sub_driver)
		uncore_pci_sub_driver_init();

	uncore_update_registrations();
}

/* A new device gets its addresses only at the end of the scan that found it. */
static void uncore_rescan_after_scan(struct work_struct *unused)
{
	pci_lock_rescan_remove();
	uncore_rescan();
	if (READ_ONCE(uncore_pci_postponed)) {
		WRITE_ONCE(uncore_pci_postponed, false);
		if (driver_attach(&uncore_pci_driver->driver))
			pr_warn("cannot probe the PCI devices again\n");
	}
	pci_unlock_rescan_remove();
}

/* For the devices that the driver uses without being bound to them. */
static int uncore_pci_notify(struct notifier_block *nb, unsigned long action, void *dev)
{
	struct pci_dev *pdev = to_pci_dev(dev);

	if (action == BUS_NOTIFY_DEL_DEVICE)
		uncore_pci_detach(pdev);
	if (action != BUS_NOTIFY_ADD_DEVICE)
		return NOTIFY_DONE;

	uncore_pci_announce(pdev, uncore_box_device_added);
	if (pdev->vendor == PCI_VENDOR_ID_INTEL && !pdev->is_virtfn) {
		uncore_rescan();
		queue_work(system_long_wq, &uncore_rescan_work);
	}

	return NOTIFY_DONE;
}

static struct notifier_block uncore_pci_notifier = {
	.notifier_call = uncore_pci_notify,
};

/* Interrupts are off, and the events of every box are on this, the last CPU. */
static void uncore_resched_all(void)
{
	struct intel_uncore_pmu *pmu;

	for_each_uncore_pmu(pmu) {
		if (uncore_pmu_has_events(pmu))
			perf_pmu_resched(&pmu->pmu);
	}
}

static int uncore_suspend(void *data)
{
	uncore_suspended = true;
	uncore_resched_all();

	return 0;
}

static void uncore_box_resume(struct intel_uncore_box *box)
{
	struct intel_uncore_ops *ops = box->pmu->type->ops;

	/* The MSRs of other dies are set up when their CPUs come back. */
	if (!box->ready || (box->pmu->access == UNCORE_ACCESS_MSR && !uncore_box_owned(box)))
		return;

	if (ops->resume_box)
		ops->resume_box(box);
	else if (ops->init_box && !box->io_addr)
		ops->init_box(box);
}

static void uncore_resume(void *data)
{
	struct intel_uncore_pmu *pmu;

	for_each_uncore_pmu(pmu) {
		for (int die = 0; die < uncore_max_dies(); die++) {
			if (pmu->boxes[die])
				uncore_box_resume(pmu->boxes[die]);
		}
	}

	uncore_suspended = false;
	uncore_resched_all();
}

static const struct syscore_ops uncore_syscore_ops = {
	.suspend	= uncore_suspend,
	.resume		= uncore_resume,
};

static struct syscore uncore_syscore = {
	.ops		= &uncore_syscore_ops,
};

#ifndef MODULE
/* After timekeeping has registered, so that timers work in our callbacks. */
static int __init uncore_syscore_init(void)
{
	if (uncore_loaded)
		register_syscore(&uncore_syscore);

	return 0;
}
device_initcall_sync(uncore_syscore_init);
#endif

void uncore_add_pmu(struct intel_uncore_pmu *pmu)
{
	list_add_tail_rcu(&pmu->node, &uncore_pmus);
}

/* Free the boxes of @type. Hotplug is not enabled, so none takes events. */
void uncore_remove_pmus(struct intel_uncore_type *type)
{
	struct intel_uncore_pmu *pmu, *next;
	struct intel_uncore_box *box;

	guard(mutex)(&uncore_retire_lock);
	guard(mutex)(&uncore_box_lock);

	list_for_each_entry_safe(pmu, next, &uncore_pmus, node) {
		if (pmu->type != type)
			continue;

		list_del(&pmu->node);
		for (int die = 0; die < uncore_max_dies(); die++) {
			box = pmu->boxes[die];
			if (!box)
				continue;

			uncore_box_exit(box);
			pci_dev_put(box->pci_dev);
			kfree(box);
		}
		kfree(pmu->boxes);
		/* Not part of type->pmus: see uncore_type_add_pmu(). */
		if (pmu->pmu_idx >= type->num_boxes)
			kfree(pmu);
	}
}

int __init uncore_hotplug_init(void)
{
	int ret;

	INIT_WORK(&uncore_retire_work, uncore_retire_pmus);
	INIT_WORK(&uncore_rescan_work, uncore_rescan_after_scan);

	ret = bus_register_notifier(&pci_bus_type, &uncore_pci_notifier);
	if (ret)
		return ret;

	ret = cpuhp_setup_state(CPUHP_AP_PERF_X86_UNCORE_ONLINE,
				"perf/x86/intel/uncore:online",
				uncore_cpu_online, uncore_cpu_offline);
	if (ret) {
		bus_unregister_notifier(&pci_bus_type, &uncore_pci_notifier);
		disable_work_sync(&uncore_rescan_work);
		return ret;
	}

	if (__is_defined(MODULE))
		register_syscore(&uncore_syscore);

	guard(mutex)(&uncore_box_lock);
	uncore_loaded = true;
	uncore_offer_pmus();

	return 0;
}

void uncore_hotplug_exit(void)
{
	unregister_syscore(&uncore_syscore);
	disable_work_sync(&uncore_rescan_work);
	disable_work_sync(&uncore_retire_work);
	bus_unregister_notifier(&pci_bus_type, &uncore_pci_notifier);
	cpuhp_remove_state(CPUHP_AP_PERF_X86_UNCORE_ONLINE);
	uncore_update_registrations();
}
