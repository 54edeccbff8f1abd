// SPDX-License-Identifier: GPL-2.0-only
/*
 * An ARMv7 task can lose access to the PMU after it has loaded an index from the
 * user page, whenever someone else starts an event. The register access that
 * follows traps. Skip it and advance the page's sequence lock, so that the
 * reader discards this pass through its loop.
 */

#include <linux/cleanup.h>
#include <linux/init.h>
#include <linux/perf/arm_pmu.h>
#include <linux/rculist.h>

#include <asm/ptrace.h>
#include <asm/traps.h>

/* Can the task be acting on an index from this event's page? */
static bool armv7_may_be_reading(struct perf_event *event)
{
	return armpmu_event_has_user_read(event) &&
	       (event->hw.flags & ARMPMU_EVT_HAD_WRITES) &&
	       refcount_read(&event->mmap_count);
}

/* Add @flags to each such event and update its page. Return false if there is none. */
static bool armv7_restart_readers(int flags)
{
	struct perf_event_context *ctx;
	struct perf_event *event;
	bool found = false;

	/* Updates of a user page must not nest. */
	guard(irqsave)();
	guard(rcu)();

	ctx = READ_ONCE(current->perf_event_ctxp);
	if (!ctx)
		return false;

	list_for_each_entry_rcu(event, &ctx->event_list, event_entry) {
		if (armv7_may_be_reading(event)) {
			event->hw.flags |= flags;
			perf_event_update_userpage(event);
			found = true;
		}
	}

	return found;
}

static int armv7_skip_read(struct pt_regs *regs, int flags)
{
	if (!armv7_restart_readers(flags))
		return 1;

	regs->ARM_pc += 4;
	if (thumb_mode(regs))
		regs->ARM_cpsr = it_advance(regs->ARM_cpsr);

	return 0;
}

static int armv7_retry_read(struct pt_regs *regs, unsigned int instr)
{
	return armv7_skip_read(regs, 0);
}

/* A reader that was written for PMUv3 would trap on every pass. Send it to read(). */
static int armv7_end_reads(struct pt_regs *regs, unsigned int instr)
{
	return armv7_skip_read(regs, ARMPMU_EVT_NO_INDEX);
}

/* With the condition masked out, the ARM and Thumb encodings are the same. */
#define ARMV7_UNDEF_HOOK(mask, val, handler) {	\
	.instr_mask	= (mask),		\
	.instr_val	= (val),		\
	.cpsr_mask	= MODE_MASK,		\
	.cpsr_val	= USR_MODE,		\
	.fn		= (handler),		\
}

static struct undef_hook armv7_undef_hooks[] = {
	ARMV7_UNDEF_HOOK(0x0fef0fff, 0x0e090fbc, armv7_retry_read),	/* MRC, MCR PMSELR */
	ARMV7_UNDEF_HOOK(0x0fff0fff, 0x0e190f5d, armv7_retry_read),	/* MRC PMXEVCNTR */
	ARMV7_UNDEF_HOOK(0x0fff0fff, 0x0e190f1d, armv7_retry_read),	/* MRC PMCCNTR */
	ARMV7_UNDEF_HOOK(0x0fff0f1c, 0x0e1e0f18, armv7_end_reads),	/* MRC PMEVCNTR<n> */
	ARMV7_UNDEF_HOOK(0x0ff00fff, 0x0c500f09, armv7_end_reads),	/* MRRC PMCCNTR */
};

static int __init armv7_register_undef_hooks(void)
{
	for (int i = 0; i < ARRAY_SIZE(armv7_undef_hooks); i++)
		register_undef_hook(&armv7_undef_hooks[i]);

	return 0;
}
subsys_initcall(armv7_register_undef_hooks);
