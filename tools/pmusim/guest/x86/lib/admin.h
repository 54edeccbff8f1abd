/* SPDX-License-Identifier: GPL-2.0 */
/* What an administrator can do to the uncore driver. Calls return 0 or -errno. */
#ifndef PMUSIM_ADMIN_H
#define PMUSIM_ADMIN_H

#include <stdbool.h>
#include <stddef.h>

/* The file's name is given as for printf(). */
int admin_write(const char *text, const char *path, ...);
int admin_read(char *text, size_t size, const char *path, ...);

int admin_set_online(int first_cpu, int last_cpu, bool online);

/* Suspend to RAM. The model loses its registers, and wakes the machine at once. */
int admin_suspend(void);

int admin_load_uncore(void);
int admin_unload_uncore(void);

/* A device is named as in sysfs: "0000:3f:10.0". */
int admin_set_bound(const char *device, bool bound);
int admin_set_present(const char *device, bool present);

#endif
