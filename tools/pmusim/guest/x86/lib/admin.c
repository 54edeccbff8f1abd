// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "admin.h"

static int open_formatted(int flags, const char *format, va_list args)
{
	char path[PATH_MAX];

	vsnprintf(path, sizeof(path), format, args);
	return open(path, flags);
}

/* Close @fd, and turn the result of the last call on it into 0 or -errno. */
static int finish(int fd, long result)
{
	int error = result < 0 ? -errno : 0;

	if (fd >= 0)
		close(fd);
	return error;
}

int admin_write(const char *text, const char *path, ...)
{
	va_list args;
	int fd;

	va_start(args, path);
	fd = open_formatted(O_WRONLY, path, args);
	va_end(args);
	return finish(fd, fd < 0 ? fd : write(fd, text, strlen(text)));
}

int admin_read(char *text, size_t size, const char *path, ...)
{
	va_list args;
	int fd;

	va_start(args, path);
	fd = open_formatted(O_RDONLY, path, args);
	va_end(args);
	memset(text, 0, size);
	return finish(fd, fd < 0 ? fd : read(fd, text, size - 1));
}

int admin_set_online(int first_cpu, int last_cpu, bool online)
{
	int error = 0;

	for (int cpu = first_cpu; !error && cpu <= last_cpu; cpu++)
		error = admin_write(online ? "1" : "0",
				    "/sys/devices/system/cpu/cpu%d/online", cpu);
	return error;
}

int admin_suspend(void)
{
	return admin_write("deep", "/sys/power/mem_sleep") ?:
	       admin_write("mem", "/sys/power/state");
}

int admin_load_uncore(void)
{
	int fd = open("/modules/intel-uncore.ko", O_RDONLY);

	return finish(fd, fd < 0 ? fd : syscall(SYS_finit_module, fd, "", 0));
}

int admin_unload_uncore(void)
{
	return finish(-1, syscall(SYS_delete_module, "intel_uncore", O_NONBLOCK));
}

int admin_set_bound(const char *device, bool bound)
{
	if (bound)
		return admin_write(device, "/sys/bus/pci/drivers_probe");
	return admin_write(device, "/sys/bus/pci/devices/%s/driver/unbind", device);
}

int admin_set_present(const char *device, bool present)
{
	if (present)
		return admin_write("1", "/sys/class/pci_bus/%.7s/rescan", device);
	return admin_write("1", "/sys/bus/pci/devices/%s/remove", device);
}
