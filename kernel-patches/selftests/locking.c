// SPDX-License-Identifier: GPL-2.0
/* What UFFDIO_MOVEV does in one hold of the mmap_lock, as the kernel's tracepoints show it. */
#include <stdatomic.h>

#include "tracing.h"

#define LOCK_EVENTS	"mmap_lock:mmap_lock_acquire_returned mmap_lock:mmap_lock_released " \
			"sched:sched_switch"
#define PAGE_COUNT	32
#define MAX_ROUNDS	2000

FIXTURE(locking) {
	int uffd;
	char *src, *dst;
};

FIXTURE_SETUP(locking)
{
	self->uffd = open_uffd(0);
	self->src = map_area(TABLE_SPAN);
	self->dst = map_area(TABLE_SPAN);
	register_area(self->uffd, self->dst, TABLE_SPAN);
	write_pattern(self->src, PAGE_COUNT);
}

FIXTURE_TEARDOWN_PARENT(locking)
{
	remove_trace_instance();
}

struct lock_counts {
	long holds, locked_sleeps, unlocked_sleeps;
};

static struct lock_counts count_lock_events(void)
{
	struct lock_counts counts = {};
	char line[512], own_switch[32];
	bool locked = false;
	FILE *trace;

	stop_tracing();
	trace = fopen(TRACE_INSTANCE "/trace", "r");
	REQUIRE(trace);
	snprintf(own_switch, sizeof(own_switch), "prev_pid=%d ", gettid());
	while (fgets(line, sizeof(line), trace)) {
		if (strstr(line, "success=true")) {
			locked = true;
			counts.holds++;
		} else if (strstr(line, "mmap_lock_released")) {
			locked = false;
		} else if (strstr(line, own_switch) && !strstr(line, "prev_state=R")) {
			/* State R is a preemption, and any other state is a sleep. */
			counts.locked_sleeps += locked;
			counts.unlocked_sleeps += !locked;
		}
	}
	fclose(trace);
	return counts;
}

/* A pipe's reference makes a split fail, and on the backport it blocks any move. */
TEST_F(locking, retries_sleep_with_the_lock_released)
{
	struct uffdio_move_range range = make_range(self->dst, self->src, 1);
	struct iovec buffer = { self->src, PAGE };
	struct lock_counts counts;
	int pipe_fds[2];

	if (!is_backport() && !map_huge_page(self->src))
		SKIP(return, "huge pages are unavailable");
	REQUIRE(!pipe(pipe_fds) && vmsplice(pipe_fds[1], &buffer, 1, 0) == (ssize_t)PAGE);
	if (!start_tracing(LOCK_EVENTS))
		SKIP(return, TRACING_UNAVAILABLE);

	/* The first round takes this program's own page faults, which also lock. */
	for (int round = 0; round < 2; round++) {
		restart_tracing();
		EXPECT_EQ(EAGAIN, move_vector(self->uffd, &range, 1, 0).err);
		counts = count_lock_events();
	}
	EXPECT_EQ(0, counts.locked_sleeps);
	EXPECT_LT(0, counts.unlocked_sleeps);
	/* One hold finds the page unready, and each of 8 attempts takes another. */
	EXPECT_EQ(9, counts.holds);
}

static void expect_holds_per_page(struct __test_metadata *_metadata,
				  FIXTURE_DATA(locking) *self, long fault_count)
{
	struct uffdio_move_range range = make_range(self->dst, self->src, PAGE_COUNT);
	struct move_result result;
	pid_t child;
	long holds;

	if (!start_tracing(LOCK_EVENTS))
		SKIP(return, TRACING_UNAVAILABLE);
	child = fork_idle_child();
	restart_tracing();
	result = move_vector(self->uffd, &range, 1, UFFDIO_MOVEV_MODE_UNSHARE);
	holds = count_lock_events().holds;
	kill_child(child);

	EXPECT_EQ(0, result.err);
	EXPECT_EQ(PAGE_COUNT, result.copied);
	EXPECT_LE(fault_count * PAGE_COUNT, holds);
}

TEST_F(locking, each_write_fault_has_its_own_hold)
{
	expect_holds_per_page(_metadata, self, 1);
}

/* A page that is shared in swap takes a swap-in and then a write fault. */
TEST_F(locking, each_swap_in_has_its_own_hold)
{
	for (size_t i = 0; i < PAGE_COUNT; i++)
		if (!swap_out(self->src + i * PAGE))
			SKIP(return, "no swap");
	expect_holds_per_page(_metadata, self, 2);
}

static atomic_bool stop_requested;

static void *take_write_lock_repeatedly(void *area)
{
	bind_to_cpu(1);
	for (int round = 0; !stop_requested; round++)
		REQUIRE(!mprotect(area, PAGE, round % 2 ? PROT_READ : PROT_NONE));
	return NULL;
}

/* Without contention, a move within one pair of page tables takes one flush. */
TEST_F(locking, a_waiting_writer_ends_the_batch)
{
	char *areas[] = { self->src, self->dst };
	struct uffdio_move_range range;
	long flush_count = 1;
	pthread_t writer;

	if (!bind_to_cpu(1) || !bind_to_cpu(0))
		SKIP(return, "needs CPUs 0 and 1");
	write_pattern(self->src, TABLE_PAGES);
	register_area(self->uffd, self->src, TABLE_SPAN);
	/* This drains the LRU batches, so that every later round starts with ready pages. */
	range = make_range(self->dst, self->src, TABLE_PAGES);
	ASSERT_EQ(0, move_vector(self->uffd, &range, 1, 0).err);
	if (!start_tracing(MOVEV_EVENT))
		SKIP(return, TRACING_UNAVAILABLE);

	REQUIRE(!pthread_create(&writer, NULL, take_write_lock_repeatedly, map_area(PAGE)));
	for (int round = 0; round < MAX_ROUNDS && flush_count == 1; round++) {
		range = make_range(areas[round % 2], areas[1 - round % 2], TABLE_PAGES);
		restart_tracing();
		ASSERT_EQ(0, move_vector(self->uffd, &range, 1, 0).err);
		flush_count = scan_trace("flushes=").sum;
	}
	stop_requested = true;
	REQUIRE(!pthread_join(writer, NULL));

	EXPECT_LT(1, flush_count);
	/* Every batch still makes progress, by at least 32 pages. */
	EXPECT_GE(TABLE_PAGES / 32, flush_count);
	for (size_t i = 0; i < TABLE_PAGES; i++)
		ASSERT_TRUE(has_pattern((char *)range.dst + i * PAGE, i));
}

TEST_HARNESS_MAIN
