// SPDX-License-Identifier: GPL-2.0-only
/*
 * around_module CONFIG WORK MODULE: count a raw event over WORK instructions,
 * before and after loading a module while it is disabled. Print both counts.
 */
#include <stdio.h>
#include <stdlib.h>

#include "lib/counting.h"

static void count_work(int fd, unsigned long work)
{
	control_counter(fd, PERF_EVENT_IOC_RESET, 0);
	control_counter(fd, PERF_EVENT_IOC_ENABLE, 0);
	spin(work);
	control_counter(fd, PERF_EVENT_IOC_DISABLE, 0);
	printf("%llu\n", (unsigned long long)read_counter(fd));
}

int main(int argc, char **argv)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_RAW, .disabled = 1 };
	int fd;

	if (argc != 4)
		errx(2, "usage: around_module CONFIG WORK MODULE");
	attr.config = strtoull(argv[1], NULL, 0);
	fd = open_counter(attr, -1, -1);
	if (fd < 0)
		err(1, "perf_event_open");

	count_work(fd, atol(argv[2]));
	/* Not insmod, which tries again when a module fails. */
	if (syscall(SYS_finit_module, open(argv[3], O_RDONLY), "", 0))
		err(1, "%s", argv[3]);
	count_work(fd, atol(argv[2]));
	return 0;
}
