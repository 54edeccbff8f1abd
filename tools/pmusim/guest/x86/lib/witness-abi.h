/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a guest program and the uncore model say to each other. The guest
 * executes CPUID with WITNESS_LEAF in EAX and a struct witness_call in RBX,
 * which needs no privilege and no help from the kernel under test.
 */
#ifndef PMUSIM_WITNESS_ABI_H
#define PMUSIM_WITNESS_ABI_H

#include <stdint.h>

#define WITNESS_LEAF		0x504d5553
#define WITNESS_CALL_ALIGN	512	/* keeps a call within one page */

/* Every box, counter or socket, where a call says that it is allowed. */
#define WITNESS_ALL		(-1)

/*
 * Filter registers, in this order. CBo and PCU: the filter. HA: address low,
 * address high, opcode. QPI: match 0, match 1, mask 0, mask 1.
 */
#define WITNESS_FILTERS		4

enum witness_flow {
	WITNESS_MEMORY_READ,
	WITNESS_MEMORY_WRITE,
	WITNESS_FLOWS
};

/* What another tool can do to the registers. */
enum witness_tampering {
	WITNESS_FREEZE_BOX,
	WITNESS_FREEZE_SOCKET,
	WITNESS_SET_CONTROL,
	WITNESS_SET_COUNTER,
};

struct witness_box {
	char kind[24];		/* "imc", as in the PMU name uncore_imc_3 */
	int32_t id;		/* 3, in that name */
	int32_t socket;
	int32_t die;		/* within the socket; WITNESS_ALL if it serves them all */
	int32_t counters;	/* general counters; fixed and free-running ones follow */
	int32_t width;		/* of the general counters */
	int32_t split;		/* counters are read in 32-bit halves */
	uint64_t control_bits;	/* the bits of a control that select an event */
};

/*
 * The control leaves out the enable and clear bits. A fixed counter is 0xff and
 * a free-running one 0xUUff, as perf encodes them.
 */
struct witness_event {
	uint64_t control;
	uint64_t filter[WITNESS_FILTERS];
};

/* All that one box counted of one event. */
struct witness_record {
	struct witness_event event;	/* only the filter bits that the event uses */
	uint64_t raw_filter[WITNESS_FILTERS];	/* whole registers, when it last counted */
	uint64_t box;
	uint64_t counters;	/* mask of the counters that it ran on */
	uint64_t forbidden;	/* those of them that it may not use */
	uint64_t rate;		/* counts per second */
	uint64_t count;		/* the truth, including @injected */
	uint64_t injected;	/* by traffic, carries and near-wraps */
	uint64_t running_ns;	/* summed over its counters */
	uint64_t first_ns;	/* it missed last_ns - first_ns - running_ns */
	uint64_t last_ns;
};

/* A counter as it is now. */
struct witness_counter {
	struct witness_event event;
	uint64_t value;
	uint64_t enabled;
	uint64_t frozen;
};

struct witness_stats {
	uint64_t reads;		/* register accesses; a 32-bit half is one */
	uint64_t writes;
	uint64_t freezes;	/* of a box that had a counter enabled */
	uint64_t lost;		/* counts that enabled counters missed while frozen */
	uint64_t wraps;
	uint64_t carries;	/* injected between two half reads */
	uint64_t enabled;	/* general and fixed counters that are enabled now */
	uint64_t reports;	/* of strictness, for the whole machine */
};

enum witness_op {
	WITNESS_OP_NOW,
	WITNESS_OP_INSTRUCTIONS,
	WITNESS_OP_RESET,
	WITNESS_OP_BOX,
	WITNESS_OP_FIND,
	WITNESS_OP_RATE,
	WITNESS_OP_ALLOWED,
	WITNESS_OP_TRUTH,
	WITNESS_OP_RECORD,
	WITNESS_OP_COUNTER,
	WITNESS_OP_STATS,
	WITNESS_OP_NEAR_WRAP,
	WITNESS_OP_CARRY,
	WITNESS_OP_TRAFFIC,
	WITNESS_OP_SUSPENDS,
	WITNESS_OP_TAMPER,
};

enum witness_status {
	WITNESS_UNANSWERED,
	WITNESS_OK,
	WITNESS_NOT_FOUND,
};

struct witness_call {
	uint32_t op;
	uint32_t status;
	int32_t box;
	int32_t counter;
	int64_t arg[4];
	uint64_t result;
	union {
		struct witness_box info;
		struct witness_event event;
		struct witness_record record;
		struct witness_counter state;
		struct witness_stats stats;
	};
};

#endif
