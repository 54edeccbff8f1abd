// SPDX-License-Identifier: GPL-2.0
/*
 * Test the model itself on snbep, with no driver loaded: write its PCI
 * registers through sysfs, rightly and wrongly.
 */
#include <err.h>
#include <fcntl.h>
#include <unistd.h>

#include "kselftest_harness.h"
#include "lib/admin.h"
#include "lib/witness.h"

#define BOX_CONTROL	0xf4
#define CONTROL(n)	(0xd8 + 4 * (n))
#define COUNTER(n)	(0xa0 + 8 * (n))
#define HA_OPCODE	0x48

#define CLEAR_BOX	0x3
#define FREEZE		0x100
#define ALLOW_FREEZE	0x10000
#define ENABLE		0x400000
#define EXTENSION	0x200000

#define RUN_US		2000

struct box {
	int config;
	int index;
};

static void poke(struct box box, int offset, uint32_t value)
{
	if (pwrite(box.config, &value, sizeof(value), offset) != sizeof(value))
		err(1, "write at %#x", offset);
}

static uint64_t peek(struct box box, int offset)
{
	uint32_t value;

	if (pread(box.config, &value, sizeof(value), offset) != sizeof(value))
		err(1, "read at %#x", offset);
	return value;
}

static uint64_t read_counter(struct box box, int n)
{
	uint64_t low = peek(box, COUNTER(n));

	return peek(box, COUNTER(n) + 4) << 32 | low;
}

static uint64_t count(struct box box, int n, uint32_t control)
{
	poke(box, CONTROL(n), control | ENABLE);
	usleep(RUN_US);
	poke(box, CONTROL(n), control);
	return read_counter(box, n);
}

static struct box open_box(const char *pmu, const char *function)
{
	struct box box = { .index = witness_find(pmu, 0) };
	char path[64];

	snprintf(path, sizeof(path), "/sys/bus/pci/devices/0000:3f:%s/config", function);
	box.config = open(path, O_RDWR);
	if (box.config < 0)
		err(1, "%s", path);
	poke(box, BOX_CONTROL, CLEAR_BOX);
	return box;
}

static struct witness_record truth(struct box box, uint64_t control)
{
	return witness_truth(box.index, &(struct witness_event){ .control = control });
}

FIXTURE(model) {
	struct box ha;
	struct box r2pcie;
	struct box imc;
};

FIXTURE_SETUP(model)
{
	self->ha = open_box("uncore_ha", "0e.1");
	self->r2pcie = open_box("uncore_r2pcie", "13.1");
	self->imc = open_box("uncore_imc_0", "10.0");
	witness_reset();
}

FIXTURE_TEARDOWN(model)
{
	poke(self->imc, CONTROL(0), 0);
}

TEST_F(model, count_is_rate_times_time)
{
	struct witness_event event = { .control = 0x301 };
	uint64_t counted = count(self->ha, 2, event.control);
	struct witness_record record = truth(self->ha, event.control);

	EXPECT_GE(record.running_ns, RUN_US * 1000);
	EXPECT_EQ(record.count, counted);
	EXPECT_EQ(record.counters, 1 << 2);
	EXPECT_LE(counted - witness_expected(self->ha.index, &event, record.running_ns), 1);
	EXPECT_EQ(witness_stats(WITNESS_ALL).reports, 0);
}

TEST_F(model, every_control_bit_changes_the_rate)
{
	struct witness_event event = { .control = 0x301 };
	uint64_t rate = witness_rate(self->ha.index, &event);

	for (int bit = 0; bit < 64; bit++) {
		struct witness_event other = { .control = event.control ^ 1ULL << bit };

		EXPECT_NE(witness_rate(self->ha.index, &other), rate);
	}
	EXPECT_NE(witness_rate(self->imc.index, &event), rate);
}

TEST_F(model, filter_matters_only_to_its_events)
{
	struct witness_event match = { .control = 0x320, .filter[2] = 5 };

	poke(self->ha, HA_OPCODE, 5);
	count(self->ha, 0, 0x301);
	count(self->ha, 1, match.control);
	EXPECT_GT(truth(self->ha, 0x301).count, 0);
	EXPECT_EQ(truth(self->ha, match.control).count, 0);
	EXPECT_GT(witness_truth(self->ha.index, &match).count, 0);
}

TEST_F(model, freeze_acts_only_when_allowed)
{
	poke(self->ha, BOX_CONTROL, FREEZE);
	EXPECT_GT(count(self->ha, 0, 0x301), 0);
	EXPECT_EQ(witness_stats(self->ha.index).lost, 0);

	poke(self->ha, CONTROL(0), 0x301 | ENABLE);
	poke(self->ha, BOX_CONTROL, FREEZE | ALLOW_FREEZE);
	EXPECT_EQ(count(self->ha, 1, 0x301), 0);
	EXPECT_EQ(witness_stats(self->ha.index).freezes, 1);
	EXPECT_GT(witness_stats(self->ha.index).lost, 0);
}

TEST_F(model, box_control_clears)
{
	count(self->ha, 0, 0x301);
	poke(self->ha, BOX_CONTROL, CLEAR_BOX | ALLOW_FREEZE);
	EXPECT_EQ(peek(self->ha, BOX_CONTROL), ALLOW_FREEZE);
	EXPECT_EQ(peek(self->ha, CONTROL(0)), 0);
	EXPECT_EQ(read_counter(self->ha, 0), 0);
}

TEST_F(model, counter_wraps_at_its_width)
{
	uint64_t counted;

	witness_near_wrap(self->r2pcie.index, 0, 10);
	EXPECT_EQ(read_counter(self->r2pcie, 0), (1ULL << 44) - 10);
	counted = count(self->r2pcie, 0, 0x01);
	EXPECT_EQ(counted + 10, truth(self->r2pcie, 0x01).count);
	EXPECT_EQ(witness_stats(self->r2pcie.index).wraps, 1);
}

TEST_F(model, carry_tears_a_split_read)
{
	poke(self->ha, CONTROL(0), 0x301 | ENABLE);
	witness_carry(self->ha.index, 0, 0);
	EXPECT_EQ(read_counter(self->ha, 0), 0x1ffffffffULL);
	poke(self->ha, CONTROL(0), 0);
	EXPECT_EQ(read_counter(self->ha, 0), truth(self->ha, 0x301).count);
	EXPECT_LT(truth(self->ha, 0x301).count, 0x1ffffffffULL);
}

TEST_F(model, accesses_are_counted)
{
	count(self->ha, 0, 0x301);
	EXPECT_EQ(witness_stats(self->ha.index).writes, 2);
	EXPECT_EQ(witness_stats(self->ha.index).reads, 2);
	EXPECT_EQ(witness_stats(self->imc.index).reads, 0);
}

TEST_F(model, announced_traffic_waits_for_its_counter)
{
	witness_traffic(0, WITNESS_MEMORY_READ, 4 * 64 * 1000, 1000);
	count(self->imc, 0, 0xc04);
	count(self->imc, 0, 0x304);
	count(self->imc, 0, 0x304);
	EXPECT_EQ(truth(self->imc, 0xc04).injected, 0);
	EXPECT_EQ(truth(self->imc, 0x304).injected, 1000);
}

TEST_F(model, suspend_loses_the_registers_but_not_the_ledger)
{
	uint64_t suspends = witness_suspends(), counted;

	poke(self->ha, HA_OPCODE, 5);
	poke(self->ha, BOX_CONTROL, ALLOW_FREEZE);
	poke(self->ha, CONTROL(0), 0x301 | ENABLE);
	usleep(RUN_US);
	counted = read_counter(self->ha, 0);

	ASSERT_EQ(admin_suspend(), 0);
	EXPECT_EQ(witness_suspends(), suspends + 1);
	EXPECT_EQ(peek(self->ha, HA_OPCODE), 0);
	EXPECT_EQ(peek(self->ha, BOX_CONTROL), 0);
	EXPECT_EQ(peek(self->ha, CONTROL(0)), 0);
	EXPECT_EQ(read_counter(self->ha, 0), 0);
	EXPECT_GT(truth(self->ha, 0x301).count, counted);

	counted = truth(self->ha, 0x301).count;
	counted += count(self->ha, 0, 0x301);
	EXPECT_EQ(truth(self->ha, 0x301).count, counted);

	ASSERT_EQ(admin_suspend(), 0);
	ASSERT_EQ(admin_suspend(), 0);
	EXPECT_EQ(witness_suspends(), suspends + 3);
	EXPECT_EQ(witness_stats(WITNESS_ALL).reports, 0);
}

TEST_F(model, another_tool_changes_the_registers)
{
	ASSERT_TRUE(witness_freeze_box(self->ha.index, true));
	witness_set_control(self->ha.index, 1, 0x301);
	witness_set_counter(self->ha.index, 1, 1234);
	EXPECT_EQ(witness_stats(self->ha.index).writes, 0);
	EXPECT_EQ(peek(self->ha, BOX_CONTROL), FREEZE | ALLOW_FREEZE);
	EXPECT_EQ(peek(self->ha, CONTROL(1)), 0x301 | ENABLE);
	EXPECT_EQ(read_counter(self->ha, 1), 1234);

	witness_freeze_box(self->ha.index, false);
	usleep(RUN_US);
	witness_set_control(self->ha.index, 1, 0);
	EXPECT_EQ(peek(self->ha, CONTROL(1)), 0);
	EXPECT_EQ(read_counter(self->ha, 1), 1234 + truth(self->ha, 0x301).count);
	EXPECT_FALSE(witness_freeze_socket(self->ha.index, true));
}

TEST_F(model, reserved_bit_is_reported)
{
	poke(self->ha, CONTROL(0), EXTENSION);
	EXPECT_EQ(witness_stats(WITNESS_ALL).reports, 1);
}

TEST_F(model, forbidden_counter_is_reported_and_miscounts)
{
	struct witness_event event = { .control = 0x123 };
	uint64_t counted = count(self->r2pcie, 1, event.control);
	struct witness_record record = truth(self->r2pcie, event.control);

	EXPECT_EQ(witness_stats(WITNESS_ALL).reports, 1);
	EXPECT_EQ(record.forbidden, 1 << 1);
	EXPECT_LT(counted, witness_expected(self->r2pcie.index, &event, record.running_ns) / 2);
}

TEST_F(model, missing_register_is_reported)
{
	peek(self->ha, 0xc0);
	poke(self->ha, 0xe8, 0);
	EXPECT_EQ(witness_stats(WITNESS_ALL).reports, 2);
}

TEST_F(model, narrow_access_is_reported)
{
	uint16_t half = 0x301;

	ASSERT_EQ(pwrite(self->ha.config, &half, sizeof(half), CONTROL(0)), sizeof(half));
	EXPECT_EQ(witness_stats(WITNESS_ALL).reports, 1);
	EXPECT_EQ(peek(self->ha, CONTROL(0)), 0);
}

TEST_HARNESS_MAIN
