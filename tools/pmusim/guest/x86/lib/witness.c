// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "witness.h"

#define CALL(name, ...) \
	alignas(WITNESS_CALL_ALIGN) struct witness_call name = { __VA_ARGS__ }

static bool ask(struct witness_call *call)
{
	uint64_t leaf = WITNESS_LEAF, address = (uintptr_t)call;

	asm volatile("cpuid" : "+a"(leaf), "+b"(address) : : "rcx", "rdx", "memory");
	if (call->status == WITNESS_UNANSWERED)
		errx(1, "this machine has no uncore model");
	return call->status == WITNESS_OK;
}

static uint64_t demand(struct witness_call *call)
{
	if (!ask(call))
		errx(1, "the model has no such box (%d), counter (%d) or socket",
		     call->box, call->counter);
	return call->result;
}

uint64_t witness_now_ns(void)
{
	CALL(call, .op = WITNESS_OP_NOW);

	return demand(&call);
}

uint64_t witness_instructions(void)
{
	CALL(call, .op = WITNESS_OP_INSTRUCTIONS);

	if (!ask(&call))
		errx(1, "counting instructions needs icount");
	return call.result;
}

void witness_reset(void)
{
	CALL(call, .op = WITNESS_OP_RESET);

	demand(&call);
}

bool witness_box(int box, struct witness_box *info)
{
	CALL(call, .op = WITNESS_OP_BOX, .box = box);
	bool found = ask(&call);

	*info = call.info;
	return found;
}

int witness_find(const char *pmu, int cpu)
{
	CALL(call, .op = WITNESS_OP_FIND, .arg = { cpu }, .info.id = WITNESS_ALL);
	char *kind = call.info.kind, *suffix;

	if (sscanf(pmu, "uncore_%23s", kind) != 1)
		return -1;

	/* The only box of its kind has no number, and "type_99" is a kind. */
	if (ask(&call))
		return call.result;

	suffix = strrchr(kind, '_');
	if (!suffix || sscanf(suffix, "_%d", &call.info.id) != 1)
		return -1;
	*suffix = '\0';
	return ask(&call) ? (int)call.result : -1;
}

uint64_t witness_rate(int box, const struct witness_event *event)
{
	CALL(call, .op = WITNESS_OP_RATE, .box = box, .event = *event);

	return demand(&call);
}

uint64_t witness_expected(int box, const struct witness_event *event, uint64_t ns)
{
	return (__uint128_t)witness_rate(box, event) * ns / 1000000000;
}

uint64_t witness_allowed(int box, const struct witness_event *event)
{
	CALL(call, .op = WITNESS_OP_ALLOWED, .box = box, .event = *event);

	return demand(&call);
}

struct witness_record witness_truth(int box, const struct witness_event *event)
{
	CALL(call, .op = WITNESS_OP_TRUTH, .box = box, .event = *event);

	demand(&call);
	return call.record;
}

bool witness_record(int index, struct witness_record *record)
{
	CALL(call, .op = WITNESS_OP_RECORD, .arg = { index });
	bool found = ask(&call);

	*record = call.record;
	return found;
}

struct witness_counter witness_counter(int box, int counter)
{
	CALL(call, .op = WITNESS_OP_COUNTER, .box = box, .counter = counter);

	demand(&call);
	return call.state;
}

struct witness_stats witness_stats(int box)
{
	CALL(call, .op = WITNESS_OP_STATS, .box = box);

	demand(&call);
	return call.stats;
}

void witness_near_wrap(int box, int counter, uint64_t margin)
{
	CALL(call, .op = WITNESS_OP_NEAR_WRAP, .box = box, .counter = counter, .arg = { margin });

	demand(&call);
}

void witness_carry(int box, int counter, unsigned int skip)
{
	CALL(call, .op = WITNESS_OP_CARRY, .box = box, .counter = counter, .arg = { skip });

	demand(&call);
}

void witness_traffic(int socket, enum witness_flow flow, uint64_t bytes, uint64_t after_ns)
{
	CALL(call, .op = WITNESS_OP_TRAFFIC, .box = WITNESS_ALL,
	     .arg = { socket, flow, bytes, after_ns });

	demand(&call);
}

uint64_t witness_suspends(void)
{
	CALL(call, .op = WITNESS_OP_SUSPENDS);

	return demand(&call);
}

bool witness_freeze_box(int box, bool frozen)
{
	CALL(call, .op = WITNESS_OP_TAMPER, .box = box, .arg = { WITNESS_FREEZE_BOX, frozen });

	return ask(&call);
}

bool witness_freeze_socket(int box, bool frozen)
{
	CALL(call, .op = WITNESS_OP_TAMPER, .box = box, .arg = { WITNESS_FREEZE_SOCKET, frozen });

	return ask(&call);
}

void witness_set_control(int box, int counter, uint64_t control)
{
	CALL(call, .op = WITNESS_OP_TAMPER, .box = box, .counter = counter,
	     .arg = { WITNESS_SET_CONTROL, control });

	demand(&call);
}

void witness_set_counter(int box, int counter, uint64_t value)
{
	CALL(call, .op = WITNESS_OP_TAMPER, .box = box, .counter = counter,
	     .arg = { WITNESS_SET_COUNTER, value });

	demand(&call);
}
