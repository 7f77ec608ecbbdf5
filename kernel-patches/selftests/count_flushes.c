// SPDX-License-Identifier: GPL-2.0
/*
 * Prints the calls and TLB flushes with which UFFDIO_MOVE and UFFDIO_MOVEV move
 * the same pages. arm64 has no tracepoint for flushes, so those of the kernel's
 * own code are the hits of the kprobe events in the group "flush", which the
 * caller defines. Those of UFFDIO_MOVEV itself come from its tracepoint.
 */
#include "tracing.h"

#define MAX_RUNS 256

/* Runs of pages that lie @stride pages apart, at the source and at the destination. */
struct layout {
	const char *name;
	size_t run_count, run_pages, stride, dst_offset;
	bool huge;
};

static void print_counts(const struct layout *layout, bool vectored)
{
	size_t size = (layout->run_count * layout->stride + layout->dst_offset) * PAGE;
	char *src = map_area(size), *dst = map_area(size);
	struct uffdio_move_range ranges[MAX_RUNS];
	int uffd = open_uffd(0);

	if (layout->huge && !map_huge_page(src))
		errx(1, "transparent huge pages are unavailable");
	register_area(uffd, dst, size);
	for (size_t i = 0; i < layout->run_count; i++) {
		size_t offset = i * layout->stride * PAGE;

		write_pattern(src + offset, layout->run_pages);
		ranges[i] = make_range(dst + offset + layout->dst_offset * PAGE, src + offset,
				       layout->run_pages);
	}

	restart_tracing();
	if (vectored)
		REQUIRE(!move_vector(uffd, ranges, layout->run_count, 0).err);
	for (size_t i = 0; !vectored && i < layout->run_count; i++) {
		struct uffdio_move args = { ranges[i].dst, ranges[i].src, ranges[i].len };

		REQUIRE(!ioctl(uffd, UFFDIO_MOVE, &args));
	}
	/* Only a kprobe's line has a parenthesis after the colon. */
	printf(" %13zu %13ld", vectored ? 1 : layout->run_count,
	       scan_trace(": (").line_count + scan_trace("flushes=").sum);

	close(uffd);
	REQUIRE(!munmap(src, size) && !munmap(dst, size));
}

int main(void)
{
	const struct layout layouts[] = {
		{ "256 scattered pages", MAX_RUNS, 1, 2 },
		{ "16 runs of 16 pages", 16, 16, 32 },
		{ "1 run of 256 pages", 1, 256, 256 },
		{ "1 run of 2 tables, shifted", 1, 2 * TABLE_PAGES, 2 * TABLE_PAGES, 1 },
		{ "16 pages in 16 tables", 16, 1, TABLE_PAGES },
		{ "1 huge page", 1, TABLE_PAGES, TABLE_PAGES, 0, true },
	};

	/* The helpers include the harness, which this program does not run. */
	(void)test_harness_run;
	atexit(remove_trace_instance);
	if (!start_tracing("flush:* " MOVEV_EVENT))
		errx(1, "needs root, a patched kernel and kprobe events in the group flush");

	printf("%-26s %13s %13s %13s %13s\n", "layout", "MOVE calls", "MOVE flushes", "MOVEV calls",
	       "MOVEV flushes");
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		printf("%-26s", layouts[i].name);
		print_counts(&layouts[i], false);
		print_counts(&layouts[i], true);
		printf("\n");
	}
	return 0;
}
