// SPDX-License-Identifier: GPL-2.0
/*
 * Scattered pages are moved between two areas while a second thread races.
 * After every call, exactly the pages that it reported must have moved.
 */
#include <stdatomic.h>

#include "helpers.h"

#define PAGE_COUNT		64
#define SPAN		(2 * PAGE_COUNT * PAGE)
#define MIN_ROUNDS		24	/* at least, for both threads */
#define MAX_ROUNDS	500

static int uffd;
/* Each lies across two page tables, and uses every other page. */
static char *first_area, *second_area;
static pthread_t racer;
static atomic_bool stop_requested;
static atomic_long racer_rounds, racer_failures;

static char *get_page(char *area, size_t i)
{
	return area + 2 * i * PAGE;
}

static void set_up_areas(void)
{
	uffd = open_uffd(0);
	first_area = map_area(2 * TABLE_SPAN) + TABLE_SPAN - SPAN / 2;
	second_area = map_area(2 * TABLE_SPAN) + TABLE_SPAN - SPAN / 4;
	write_pattern(first_area, 2 * PAGE_COUNT);
	register_area(uffd, first_area, SPAN);
	register_area(uffd, second_area, SPAN);
}

static void *repeat_step(void *step)
{
	for (; !stop_requested; racer_rounds++)
		((void (*)(void))step)();
	return NULL;
}

static void start_racer(void (*step)(void))
{
	set_up_areas();
	REQUIRE(!pthread_create(&racer, NULL, repeat_step, step));
}

static void stop_racer(void)
{
	stop_requested = true;
	REQUIRE(!pthread_join(racer, NULL));
}

static struct move_result move_remaining(char *dst, char *src, size_t first, uint64_t mode)
{
	struct uffdio_move_range ranges[PAGE_COUNT];

	for (size_t i = 0; i < PAGE_COUNT; i++)
		ranges[i] = make_range(get_page(dst, i), get_page(src, i), 1);
	return move_vector(uffd, ranges + first, PAGE_COUNT - first, mode);
}

static bool is_mapped_only_in(char *area, char *other_area, size_t index)
{
	return is_mapped(get_page(area, index)) && !is_mapped(get_page(other_area, index));
}

/* Moves all pages, resuming after EAGAIN and @tolerated. */
static void move_all(struct __test_metadata *_metadata, char *dst, char *src, uint64_t mode,
		     int tolerated)
{
	for (size_t next = 0; next < PAGE_COUNT;) {
		struct move_result result = move_remaining(dst, src, next, mode);

		ASSERT_TRUE(!result.err || result.err == EAGAIN || result.err == tolerated)
			TH_LOG("%s", strerror(result.err));
		next += result.moved;
		ASSERT_EQ(next == PAGE_COUNT, !result.err);
		/* Progress is a prefix, so check its boundary here and all pages at the end. */
		ASSERT_TRUE(!next || is_mapped_only_in(dst, src, next - 1));
		ASSERT_TRUE(next == PAGE_COUNT || is_mapped_only_in(src, dst, next));
	}
}

static void move_back_and_forth(struct __test_metadata *_metadata, uint64_t mode, int tolerated)
{
	for (int round = 0; round < MIN_ROUNDS || racer_rounds < MIN_ROUNDS; round++) {
		move_all(_metadata, second_area, first_area, mode, tolerated);
		move_all(_metadata, first_area, second_area, mode, tolerated);
		ASSERT_TRUE(has_pattern(get_page(first_area, round % PAGE_COUNT),
					2 * (round % PAGE_COUNT)));
	}
	stop_racer();
	EXPECT_EQ(0, atomic_load(&racer_failures));
	for (size_t i = 0; i < 2 * PAGE_COUNT; i++)
		EXPECT_TRUE(has_pattern(first_area + i * PAGE, i));
}

static atomic_long *get_counter(char *area, size_t i)
{
	return (atomic_long *)(get_page(area, i) + 64);
}

/* Sleeps in a userfault while its page is in the second area. */
static void write_all(void)
{
	for (size_t i = 0; i < PAGE_COUNT; i++)
		++*get_counter(first_area, i);
}

static long count_writes(char *area)
{
	long sum = 0;

	for (size_t i = 0; i < PAGE_COUNT; i++)
		sum += *get_counter(area, i);
	return sum;
}

TEST(writer_loses_nothing_and_keeps_no_stale_mapping)
{
	start_racer(write_all);
	for (int round = 0; round < MIN_ROUNDS; round++) {
		long writes, seen = racer_rounds;

		/* Only a writer that is running has the pages in its TLB. */
		while (racer_rounds < seen + 2)
			sched_yield();
		move_all(_metadata, second_area, first_area, 0, 0);
		writes = count_writes(second_area);
		usleep(2000);
		ASSERT_EQ(writes, count_writes(second_area));
		move_all(_metadata, first_area, second_area, 0, 0);
	}
	stop_racer();
	EXPECT_EQ(racer_rounds * PAGE_COUNT, count_writes(first_area));
}

/* The child must find each page at exactly one of its two addresses. */
static void fork_and_verify(void)
{
	pid_t child = fork();

	if (!child) {
		for (size_t i = 0; i < PAGE_COUNT; i++)
			if (*(size_t *)get_page(first_area, i) +
			    *(size_t *)get_page(second_area, i) != 2 * i + 1)
				_exit(1);
		_exit(0);
	}
	racer_failures += wait_for_child(child) != 0;
}

TEST(fork_sees_each_page_once)
{
	start_racer(fork_and_verify);
	move_back_and_forth(_metadata, UFFDIO_MOVEV_MODE_UNSHARE, 0);
}

static void toggle_protection(void)
{
	REQUIRE(!mprotect(get_page(second_area, PAGE_COUNT / 2), SPAN / 4, PROT_READ));
	REQUIRE(!mprotect(get_page(second_area, PAGE_COUNT / 2), SPAN / 4, PROT_READ | PROT_WRITE));
	usleep(100);
}

TEST(mprotect_only_interrupts)
{
	start_racer(toggle_protection);
	move_back_and_forth(_metadata, 0, EINVAL);
}

static void page_out(void)
{
	REQUIRE(!madvise(first_area, SPAN, MADV_PAGEOUT) &&
		!madvise(second_area, SPAN, MADV_PAGEOUT));
	/* Readahead leaves pages in the swap cache that no PTE maps. */
	if (racer_rounds % 2)
		REQUIRE(!madvise(first_area, SPAN, MADV_WILLNEED) &&
			!madvise(second_area, SPAN, MADV_WILLNEED));
}

TEST(page_out_loses_nothing)
{
	long before = scan_file("/proc/vmstat", "pswpout").sum;

	if (!scan_file("/proc/meminfo", "SwapFree:").sum)
		SKIP(return, "no swap");
	start_racer(page_out);
	move_back_and_forth(_metadata, UFFDIO_MOVEV_MODE_UNSHARE, 0);
	EXPECT_LT(before, scan_file("/proc/vmstat", "pswpout").sum);
}

/* GUP-fast takes no lock, so it can come between the first check and the flush. */
static void pin_and_unpin(void)
{
	struct iovec buffer = { get_page(first_area, racer_rounds * 37 % PAGE_COUNT), PAGE };
	static int ring;

	if (!ring)
		ring = syscall(__NR_io_uring_setup, 1, &(struct io_uring_params){});
	/* Pinning fails while the page is in the second area. Only a pin counts as a round. */
	while (syscall(__NR_io_uring_register, ring, IORING_REGISTER_BUFFERS, &buffer, 1))
		if (stop_requested)
			return;
	/* A pinned page must stay at its address. */
	usleep(100);
	racer_failures += !is_mapped(buffer.iov_base);
	REQUIRE(!syscall(__NR_io_uring_register, ring, IORING_UNREGISTER_BUFFERS, NULL, 0));
	/* Leave an interval without a pin, or every call could end at a pinned page. */
	usleep(2000);
}

TEST(pinned_page_never_moves)
{
	if (pin_page(map_area(PAGE)) < 0)
		SKIP(return, "io_uring is unavailable");
	start_racer(pin_and_unpin);
	move_back_and_forth(_metadata, 0, EBUSY);
}

static void unmap_source(void)
{
	REQUIRE(!munmap(first_area, SPAN));
}

static void remap_source(void)
{
	REQUIRE(mremap(first_area, SPAN, SPAN, MREMAP_MAYMOVE | MREMAP_FIXED, map_area(SPAN)) !=
		MAP_FAILED);
}

static void unregister_destination(void)
{
	struct uffdio_range range = { (uintptr_t)second_area, SPAN };

	REQUIRE(!ioctl(uffd, UFFDIO_UNREGISTER, &range));
}

FIXTURE(vma_change) {
};

/* With shared pages, the change can arrive while the call has released the mmap_lock. */
FIXTURE_VARIANT(vma_change) {
	void (*change_vma)(void);
	int expected_error;
	bool shared;
};

FIXTURE_VARIANT_ADD(vma_change, munmap) { unmap_source, ENOENT, false };
FIXTURE_VARIANT_ADD(vma_change, munmap_shared) { unmap_source, ENOENT, true };
FIXTURE_VARIANT_ADD(vma_change, mremap_shared) { remap_source, ENOENT, true };
FIXTURE_VARIANT_ADD(vma_change, unregister_shared) { unregister_destination, EINVAL, true };

FIXTURE_SETUP(vma_change)
{
}

FIXTURE_TEARDOWN(vma_change)
{
}

/* Waits until the call has moved its first batch. */
static void *change_vma_during_call(void *change_vma)
{
	bind_to_cpu(1);
	racer_rounds++;
	while (!is_mapped(second_area) && !stop_requested)
		;
	((void (*)(void))change_vma)();
	return NULL;
}

TEST_F(vma_change, leaves_an_exact_prefix)
{
	int interrupted_count = 0;

	if (!bind_to_cpu(1) || !bind_to_cpu(0))
		SKIP(return, "needs CPUs 0 and 1");
	for (int round = 0; round < MAX_ROUNDS && interrupted_count < 4; round++) {
		struct move_result result;
		pid_t child = 0;

		set_up_areas();
		if (variant->shared)
			child = fork_idle_child();
		stop_requested = false;
		REQUIRE(!pthread_create(&racer, NULL, change_vma_during_call, variant->change_vma));
		while (racer_rounds == round)
			sched_yield();
		result = move_remaining(second_area, first_area, 0, UFFDIO_MOVEV_MODE_UNSHARE);
		stop_racer();

		ASSERT_EQ(result.moved == PAGE_COUNT ? 0 : variant->expected_error, result.err);
		for (size_t i = 0; i < PAGE_COUNT; i++)
			ASSERT_EQ(i < result.moved, has_pattern(get_page(second_area, i), 2 * i));
		interrupted_count += result.moved < PAGE_COUNT;
		if (child)
			kill_child(child);
		close(uffd);
	}
	EXPECT_LT(0, interrupted_count);
}

TEST_HARNESS_MAIN
