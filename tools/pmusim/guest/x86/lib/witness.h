/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Ask the uncore model what really happened, and inject faults. No call passes
 * through the kernel or counts as a register access; all are thread-safe. A box
 * is an index from 0. A call that makes no sense ends the program with a message.
 */
#ifndef PMUSIM_WITNESS_H
#define PMUSIM_WITNESS_H

#include <stdbool.h>

#include "witness-abi.h"

/* The model's clock, which counts are a function of. */
uint64_t witness_now_ns(void);

/* Instructions executed by all CPUs so far. Needs icount. */
uint64_t witness_instructions(void);

/* Forget all records and statistics. Registers keep their values. */
void witness_reset(void);

/* Describe a box; false past the last one. */
bool witness_box(int box, struct witness_box *info);

/* The box that a PMU such as "uncore_imc_3" stands for on @cpu, or -1. */
int witness_find(const char *pmu, int cpu);

/*
 * Counts per second of @event in @box, whatever the driver has programmed. It
 * is the same on every allowed counter. Unused filter bits are ignored.
 */
uint64_t witness_rate(int box, const struct witness_event *event);

/* What @event counts in @ns, to within one count for each time it is started. */
uint64_t witness_expected(int box, const struct witness_event *event, uint64_t ns);

/* Mask of the counters that @event may use. */
uint64_t witness_allowed(int box, const struct witness_event *event);

/* What @box has counted of @event since the last reset; zeroes if nothing. */
struct witness_record witness_truth(int box, const struct witness_event *event);

/* The @index-th record of the machine, oldest first; false past the last one. */
bool witness_record(int index, struct witness_record *record);

struct witness_counter witness_counter(int box, int counter);

/* Since the last reset. @box may be WITNESS_ALL. */
struct witness_stats witness_stats(int box);

/*
 * Move counters to @margin counts below their wrap. A running counter gets
 * there by counting, so the driver must read it before it has gone full circle.
 * @box and @counter may be WITNESS_ALL.
 */
void witness_near_wrap(int box, int counter, uint64_t margin);

/*
 * Let @skip 32-bit reads of a running counter pass, then carry into bit 32 just
 * after the next, once. The counter gets there by counting. @box and @counter
 * may be WITNESS_ALL.
 */
void witness_carry(int box, int counter, unsigned int skip);

/*
 * Spread @bytes of traffic over the memory channels of @socket (or WITNESS_ALL).
 * It happens at once if @after_ns is 0, and otherwise when a channel has counted
 * that flow for so long: a wrapper can announce what a program is about to do.
 */
void witness_traffic(int socket, enum witness_flow flow, uint64_t bytes, uint64_t after_ns);

/* How often the machine has been suspended to RAM, and so has lost its registers. */
uint64_t witness_suspends(void);

/*
 * Act as firmware or a direct-access tool would, behind the driver's back. The
 * freezes return false if the box, or its socket, has no such control.
 */
bool witness_freeze_box(int box, bool frozen);
bool witness_freeze_socket(int box, bool frozen);

/* Make a counter count @control (0xff for a fixed one), or with 0 clear its control. */
void witness_set_control(int box, int counter, uint64_t control);
void witness_set_counter(int box, int counter, uint64_t value);

#endif
