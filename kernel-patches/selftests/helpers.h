/* SPDX-License-Identifier: GPL-2.0 */
#ifndef UFFD_MOVE_HELPERS_H
#define UFFD_MOVE_HELPERS_H

#include <err.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <linux/userfaultfd_movev.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/utsname.h>

#include "kselftest_harness.h"

/* An emulated kernel with lockdep is slow. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 120

#define PAGE		((size_t)getpagesize())
#define TABLE_PAGES	(PAGE / sizeof(uint64_t))
#define TABLE_SPAN		(TABLE_PAGES * PAGE)

#define PM_PRESENT	(1ULL << 63)
#define PM_SWAPPED	(1ULL << 62)
#define PM_FRAME	((1ULL << 55) - 1)

/* Exits if a setup step fails. */
#define REQUIRE(ok) do { if (!(ok)) err(1, "%s:%d: %s", __FILE__, __LINE__, #ok); } while (0)

static inline void map_at(char *addr, size_t len, int flags)
{
	REQUIRE(mmap(addr, len, PROT_READ | PROT_WRITE,
		  flags | MAP_FIXED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == addr);
}

/* A VMA of base pages that starts a page table and merges with no other. */
static inline char *map_area(size_t len)
{
	char *area = mmap(NULL, len + 2 * TABLE_SPAN, PROT_NONE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	REQUIRE(area != MAP_FAILED);
	area += TABLE_SPAN - (uintptr_t)area % TABLE_SPAN;
	map_at(area, len, MAP_PRIVATE);
	madvise(area, len, MADV_NOHUGEPAGE);
	return area;
}

static inline int open_uffd(uint64_t features)
{
	struct uffdio_api api = { .api = UFFD_API, .features = features };
	int uffd = syscall(__NR_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY);

	REQUIRE(uffd >= 0 && !ioctl(uffd, UFFDIO_API, &api));
	return uffd;
}

/* Returns the ioctls that the kernel announces. */
static inline uint64_t register_area(int uffd, char *area, size_t len)
{
	struct uffdio_register reg = {
		.range = { (uintptr_t)area, len },
		.mode = UFFDIO_REGISTER_MODE_MISSING,
	};

	REQUIRE(!ioctl(uffd, UFFDIO_REGISTER, &reg));
	return reg.ioctls;
}

static inline struct uffdio_move_range make_range(char *dst, char *src, size_t pages)
{
	return (struct uffdio_move_range){ (uintptr_t)dst, (uintptr_t)src, pages * PAGE };
}

struct move_result {
	int err;
	size_t moved, copied;	/* pages */
};

static inline struct move_result move_vector(int uffd, struct uffdio_move_range *ranges, size_t nr,
				   uint64_t mode)
{
	struct uffdio_movev args = { (uintptr_t)ranges, nr, mode, -1, -1 };
	int error = ioctl(uffd, UFFDIO_MOVEV, &args) ? errno : 0;

	return (struct move_result){ error, args.moved / PAGE, args.copied / PAGE };
}

/* Page i of the area gets i + 1 in its first and last word. */
static inline void write_pattern(char *area, size_t pages)
{
	for (size_t i = 0; i < pages; i++) {
		*(size_t *)(area + i * PAGE) = i + 1;
		((size_t *)(area + (i + 1) * PAGE))[-1] = i + 1;
	}
}

static inline uint64_t read_pagemap(char *addr)
{
	static int fd, owner;
	uint64_t entry;

	if (owner != getpid()) {
		fd = open("/proc/self/pagemap", O_RDONLY);
		owner = getpid();
	}
	REQUIRE(pread(fd, &entry, 8, (uintptr_t)addr / PAGE * 8) == 8);
	return entry;
}

static inline bool is_mapped(char *addr)
{
	return read_pagemap(addr) & (PM_PRESENT | PM_SWAPPED);
}

/* Whether @addr has what write_pattern() wrote to page @index. Never faults on a hole. */
static inline bool has_pattern(char *addr, size_t index)
{
	return is_mapped(addr) && *(size_t *)addr == index + 1 &&
	       ((size_t *)(addr + PAGE))[-1] == index + 1;
}

static inline bool bind_to_cpu(int cpu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	return !sched_setaffinity(0, sizeof(cpus), &cpus);
}

/* Returns false if there is no swap. */
static inline bool swap_out(char *addr)
{
	int cpus = sysconf(_SC_NPROCESSORS_CONF);

	/* A new page can be reclaimed only once its CPU has drained its LRU batch. */
	for (int attempt = 0; attempt < 3 * cpus; attempt++) {
		bind_to_cpu(attempt % cpus);
		REQUIRE(!madvise(addr, PAGE, MADV_PAGEOUT));
		if (read_pagemap(addr) & PM_SWAPPED)
			return true;
	}
	return false;
}

/* Pins a page as an io_uring buffer. Returns the ring, or -1 if that is not permitted. */
static inline int pin_page(char *addr)
{
	struct io_uring_params params = {};
	struct iovec buffer = { addr, PAGE };
	int ring = syscall(__NR_io_uring_setup, 1, &params);

	if (ring < 0 || syscall(__NR_io_uring_register, ring, IORING_REGISTER_BUFFERS, &buffer, 1))
		return -1;
	return ring;
}

/* A child that shares every page until kill_child(). */
static inline pid_t fork_idle_child(void)
{
	pid_t child = fork();

	REQUIRE(child >= 0);
	if (!child)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (!child)
		pause();
	return child;
}

static inline int wait_for_child(pid_t child)
{
	int status;

	REQUIRE(waitpid(child, &status, 0) == child);
	return status;
}

/* Returns the child's wait status. */
static inline int kill_child(pid_t child)
{
	REQUIRE(!kill(child, SIGKILL));
	return wait_for_child(child);
}

static inline bool write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_TRUNC);
	bool ok = fd >= 0 && write(fd, text, strlen(text)) >= 0;

	close(fd);
	return ok;
}

struct key_matches {
	long line_count;
	long sum;	/* of the numbers that follow the key */
};

static inline struct key_matches scan_file(const char *path, const char *key)
{
	struct key_matches matches = {};
	FILE *file = fopen(path, "r");
	char line[512], *match;

	REQUIRE(file);
	while (fgets(line, sizeof(line), file)) {
		match = strstr(line, key);
		if (match) {
			matches.line_count++;
			matches.sum += atol(match + strlen(key));
		}
	}
	fclose(file);
	return matches;
}

/* Replaces @area with one transparent huge page. Returns false if there is none. */
static inline bool map_huge_page(char *area)
{
	map_at(area, TABLE_SPAN, MAP_PRIVATE);
	if (madvise(area, TABLE_SPAN, MADV_HUGEPAGE))
		return false;
	write_pattern(area, 1);
	return scan_file("/proc/self/smaps", "AnonHugePages:").sum;
}

static inline bool is_kernel_before(int major, int minor)
{
	struct utsname name;
	int actual_major, actual_minor;

	REQUIRE(!uname(&name) && sscanf(name.release, "%d.%d", &actual_major, &actual_minor) == 2);
	return actual_major < major || (actual_major == major && actual_minor < minor);
}

/*
 * Whether UFFDIO_MOVE comes from the backport series. Only that has the ioctl
 * without UFFD_FEATURE_MOVE, so no privilege is needed to tell.
 */
static inline bool is_backport(void)
{
	struct uffdio_api api = { .api = UFFD_API };
	int uffd = syscall(__NR_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY);
	uint64_t ioctls;

	REQUIRE(uffd >= 0 && !ioctl(uffd, UFFDIO_API, &api));
	ioctls = register_area(uffd, map_area(PAGE), PAGE);
	close(uffd);
	return (ioctls >> _UFFDIO_MOVE & 1) && !(api.features & UFFD_FEATURE_MOVE);
}

#endif /* UFFD_MOVE_HELPERS_H */
