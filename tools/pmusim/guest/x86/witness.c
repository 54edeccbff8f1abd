// SPDX-License-Identifier: GPL-2.0
/* The witness for shell scripts. pmusim/witness.py parses what it prints. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/witness.h"

static const char usage[] =
	"usage: witness reset | records | stats [BOX] | instructions\n"
	"       witness near-wrap BOX MARGIN | carry BOX SKIP\n"
	"       witness freeze-box BOX | freeze-socket BOX | control BOX COUNTER EVENT\n"
	"       witness traffic SOCKET|all read|write BYTES AFTER_NS\n"
	"BOX is all, or PMU@CPU as in uncore_imc_0@0";

static uint64_t parse_number(const char *text)
{
	char *end;
	uint64_t number = strtoull(text, &end, 0);

	if (end == text || *end)
		errx(2, "%s is not a number", text);
	return number;
}

static int parse_box(char *text)
{
	char *cpu = strchr(text, '@');
	int box;

	if (!strcmp(text, "all"))
		return WITNESS_ALL;
	if (!cpu)
		errx(2, "%s is neither all nor PMU@CPU", text);
	*cpu++ = '\0';
	box = witness_find(text, parse_number(cpu));
	if (box < 0)
		errx(1, "CPU %s has no %s", cpu, text);
	return box;
}

static enum witness_flow parse_flow(const char *text)
{
	if (!strcmp(text, "read"))
		return WITNESS_MEMORY_READ;
	if (!strcmp(text, "write"))
		return WITNESS_MEMORY_WRITE;
	errx(2, "%s is neither read nor write", text);
}

#define PRINT_FIELD(from, field) printf(" " #field "=%lu", (from).field)

static void print_filters(const char *name, const uint64_t *filter)
{
	printf(" %s", name);
	for (int i = 0; i < WITNESS_FILTERS; i++)
		printf("%c%#lx", i ? ',' : '=', filter[i]);
}

static void print_records(void)
{
	struct witness_record record;
	struct witness_box box;

	for (int i = 0; witness_record(i, &record); i++) {
		witness_box(record.box, &box);
		printf("witness-record kind=%s id=%d socket=%d die=%d control=%#lx",
		       box.kind, box.id, box.socket, box.die, record.event.control);
		print_filters("filter", record.event.filter);
		print_filters("raw_filter", record.raw_filter);
		PRINT_FIELD(record, counters);
		PRINT_FIELD(record, forbidden);
		PRINT_FIELD(record, rate);
		PRINT_FIELD(record, count);
		PRINT_FIELD(record, injected);
		PRINT_FIELD(record, running_ns);
		PRINT_FIELD(record, first_ns);
		PRINT_FIELD(record, last_ns);
		putchar('\n');
	}
}

static void print_stats(int box)
{
	struct witness_stats stats = witness_stats(box);

	printf("witness-stats");
	PRINT_FIELD(stats, reads);
	PRINT_FIELD(stats, writes);
	PRINT_FIELD(stats, freezes);
	PRINT_FIELD(stats, lost);
	PRINT_FIELD(stats, wraps);
	PRINT_FIELD(stats, carries);
	PRINT_FIELD(stats, enabled);
	PRINT_FIELD(stats, reports);
	putchar('\n');
}

int main(int argc, char **argv)
{
	const char *command = argc > 1 ? argv[1] : "";

	if (argc == 2 && !strcmp(command, "reset"))
		witness_reset();
	else if (argc == 2 && !strcmp(command, "records"))
		print_records();
	else if (argc <= 3 && !strcmp(command, "stats"))
		print_stats(argc == 3 ? parse_box(argv[2]) : WITNESS_ALL);
	else if (argc == 2 && !strcmp(command, "instructions"))
		printf("%lu\n", witness_instructions());
	else if (argc == 4 && !strcmp(command, "near-wrap"))
		witness_near_wrap(parse_box(argv[2]), WITNESS_ALL, parse_number(argv[3]));
	else if (argc == 4 && !strcmp(command, "carry"))
		witness_carry(parse_box(argv[2]), WITNESS_ALL, parse_number(argv[3]));
	else if (argc == 3 && !strcmp(command, "freeze-box"))
		return !witness_freeze_box(parse_box(argv[2]), true);
	else if (argc == 3 && !strcmp(command, "freeze-socket"))
		return !witness_freeze_socket(parse_box(argv[2]), true);
	else if (argc == 5 && !strcmp(command, "control"))
		witness_set_control(parse_box(argv[2]), parse_number(argv[3]),
				    parse_number(argv[4]));
	else if (argc == 6 && !strcmp(command, "traffic"))
		witness_traffic(strcmp(argv[2], "all") ? (int)parse_number(argv[2]) : WITNESS_ALL,
				parse_flow(argv[3]), parse_number(argv[4]), parse_number(argv[5]));
	else
		errx(2, "%s", usage);
	return 0;
}
