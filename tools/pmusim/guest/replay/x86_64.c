// SPDX-License-Identifier: GPL-2.0
/* The steps for an uncore: devices, suspend, and another tool. */
#include <errno.h>
#include <unistd.h>

#include "admin.h"
#include "replay.h"
#include "witness.h"

/* No step opens this event. */
#define FOREIGN_EVENT	0x1f00000a

static int step_box(void)
{
	int cpu = number("cpu");

	return witness_find(word("pmu"), cpu);
}

static struct witness_event event_of(const struct slot *slot)
{
	return (struct witness_event) {
		.control = slot->attr.config,
		.filter = { slot->attr.config1, 0, slot->attr.config2 },
	};
}

void arch_begin(void)
{
	witness_reset();
}

void arch_opened(struct slot *slot)
{
	struct witness_event event = event_of(slot);

	slot->box = step_box();
	if (slot->box >= 0)
		annotate("rate", witness_rate(slot->box, &event));
}

struct truth arch_truth(const struct slot *slot)
{
	struct witness_event event = event_of(slot);
	struct witness_record record = { };

	if (slot->box >= 0)
		record = witness_truth(slot->box, &event);
	return (struct truth){ record.count, record.running_ns };
}

void arch_work(uint64_t microseconds)
{
	usleep(microseconds);
}

/* RDPMC cannot reach an uncore, so a page that offers it is wrong whatever it would give. */
bool arch_read_page(const struct perf_event_mmap_page *page, uint64_t *count)
{
	*count = page->offset;
	return page->cap_user_rdpmc && page->index;
}

static int do_suspend(void)
{
	uint64_t before = witness_suspends();
	int result = admin_suspend();

	repin();
	return result ?: witness_suspends() == before + 1 ? 0 : -EIO;
}

static int do_bind(void)
{
	bool bound = number("bound");

	return admin_set_bound(word("device"), bound);
}

static int do_plug(void)
{
	bool present = number("present");

	return admin_set_present(word("device"), present);
}

static int do_reload(void)
{
	return admin_unload_uncore() ?: admin_load_uncore();
}

static int do_freeze_box(void)
{
	return witness_freeze_box(step_box(), number("frozen")) ? 0 : -ENODEV;
}

static int do_freeze_socket(void)
{
	return witness_freeze_socket(step_box(), number("frozen")) ? 0 : -ENODEV;
}

static int do_clear_controls(void)
{
	struct witness_box info;
	int box = step_box();

	witness_box(box, &info);
	for (int n = 0; n < info.counters; n++) {
		if (number("counters") >> n & 1)
			witness_set_control(box, n, 0);
	}
	return 0;
}

/* Leave each of the counters that nobody uses running, from some value. */
static int do_leave_counting(void)
{
	struct witness_box info;
	int box = step_box();

	witness_box(box, &info);
	for (int n = 0; n < info.counters; n++) {
		if (number("counters") >> n & 1 && !witness_counter(box, n).enabled) {
			witness_set_counter(box, n, number("value"));
			witness_set_control(box, n, FOREIGN_EVENT);
		}
	}
	return 0;
}

const struct verb arch_verbs[] = {
	{ "suspend", do_suspend, true },
	{ "bind", do_bind, true },
	{ "plug", do_plug, true },
	{ "reload", do_reload, true },
	{ "freeze-box", do_freeze_box },
	{ "freeze-socket", do_freeze_socket },
	{ "clear-controls", do_clear_controls },
	{ "leave-counting", do_leave_counting },
	{ }
};
