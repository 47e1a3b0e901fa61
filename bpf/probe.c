//go:build ignore

// One program serves every probe. The attach cookie picks a site, which says
// what to read; what the values mean is decided in user space.
//
// Uprobe programs can be preempted, so two rules hold here:
//  - No stack frame above 48 bytes. From Linux 6.13 a larger one is moved to a
//    per-CPU stack, on which two threads can overwrite each other.
//  - No per-CPU scratch space. Every value is read into the record itself.

#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

// The kernel lends bpf_probe_read_user only to GPL-compatible programs.
char LICENSE[] SEC("license") = "Dual MIT/GPL";

// The constants that Go needs too are enums, since bpf2go generates those.
enum constant {
	TIERS = 3,
	// Probes are armed in groups: the tiers, and then the root's exits, which can stay alone.
	GROUP_ENDS = TIERS,
	GROUPS = TIERS + 1,
	GROUP_BITS = 10,
	// A trace event gives all of its sites one cookie, so their places in a page tell them apart.
	PLACE_BITS = 12,
	// A site has at most MAX_READS values. Each takes up to MAX_HOPS loads, and
	// each load is a step.
	MAX_READS = 12,
	MAX_HOPS = 6,
	MAX_STEPS = MAX_READS * MAX_HOPS,
	NO_REGISTER = 255,
	// The longest name that Kubernetes allows has 253 bytes.
	NAME_BYTES = 256,
	MESSAGE_BYTES = 504,
	HEADER_BYTES = 48,
	// MAX_RECORD bounds a site's header and values.
	MAX_RECORD = 2048,
};

// G_BYTES of runtime.g hold stack.hi and goid in every Go release so far.
#define G_BYTES 168
// Any step may touch two words, so a record has one to spare.
#define SPARE_BYTES 8
// Text is stored as its length, and then its bytes.
#define TEXT_BYTES(capacity) (8 + (capacity))

// The verifier needs the size of a reservation to be a constant, so a record has
// the smallest of these sizes that will do. Each has room for four numbers.
enum size {
	RECORD_NUMBERS = HEADER_BYTES + 4 * 8 + SPARE_BYTES,
	RECORD_ENTRY = HEADER_BYTES + G_BYTES, // an entry copies its g into the record
	RECORD_ONE_NAME = RECORD_NUMBERS + TEXT_BYTES(NAME_BYTES),
	RECORD_TWO_NAMES = RECORD_ONE_NAME + TEXT_BYTES(NAME_BYTES), // or one message
	RECORD_LARGEST = MAX_RECORD + SPARE_BYTES,
};
_Static_assert(RECORD_LARGEST + BPF_RINGBUF_HDR_SZ <= 4096 - 4096 / 8, "the smallest ring must hold any record");

// A value is read in steps, each of which works on one word of the record and
// does up to three things, in the order of their fields. Holding nothing between
// steps is what keeps the stack frame small.
struct step {
	__s32 offset;
	__u16 at;   // the word's place in the record
	__u16 read; // the value's bit in the header's nil and faults
	__u8 reg;   // set the word to this register
	__u8 load;  // replace it, a pointer, by so many bytes from offset past it
	__u16 text; // replace a string's two words by its length and up to so many bytes
};
_Static_assert(sizeof(struct step) == 12, "struct step has changed");

enum site_flags {
	SITE_STARTS_CYCLE = 1,
	SITE_ENDS_CYCLE = 2,
	SITE_STEPPED = 4,
	SITE_ENTERS = 8,
	SITE_STACK_CHECK = 16,
};

struct site {
	__u16 bytes; // that its records need
	__u8 group;
	__u8 flags;
	__u32 steps;
	struct step step[MAX_STEPS];
};

// A record is this header, then the values.
struct header {
	__u64 time; // CLOCK_MONOTONIC
	// A read of the target is the dearest thing that the program does. So only an
	// entry has the goid; g, which is in a register, ties the exit to it.
	__u64 g;
	__u64 goid;
	__u32 depth; // of the stack pointer, below g.stack.hi
	// These three are the state's, so that the reader learns of a change at the
	// place in the stream where it happened.
	__u32 gate;
	__u32 lost;
	__u32 lost_starts;
	__u16 site;
	__u16 nil;    // a bit for each read that met a nil pointer
	__u16 faults; // a bit for each read of memory that was not resident
	__u16 gate_high;
};
_Static_assert(sizeof(struct header) == HEADER_BYTES, "struct header has changed");

// bpf2go finds only the types that something uses.
const struct header *header_type __attribute__((unused));
const enum constant *constant_type __attribute__((unused));
const enum size *size_type __attribute__((unused));
const enum site_flags *site_flags_type __attribute__((unused));

// Counts are only ever added to, atomically.
struct counts {
	__u64 hits[GROUPS][2]; // by group; emulated, then stepped
	__u64 lost;	       // records that were due and not written
	__u64 lost_starts;
	__u64 lost_ends;
} counts;

// The lease is shared with probe and with its guardian, which holds the links. It has a
// section of its own, so that the guardian can map it.
struct lease {
	// GROUP_BITS for each group count how often it was armed or disarmed; it is armed
	// while that is odd. Probes come and go one by one, but the gate opens at once.
	// A probe's cookie holds the count that it was attached for, so one that is
	// slow to detach never doubles the records of its successor.
	__u64 gate;
	// The guardian is woken once a group has had so many hits, of which a stepped one
	// counts stepped_hits times.
	__u64 cutoff[GROUPS];
	__u32 stepped_hits;
	// This is a robust futex of the guardian. The kernel marks it before it closes a dead
	// guardian's links, so no record comes from a group that has lost some of its probes.
	__u32 owner;

	// The program does not use the rest; package guardian describes it.
	__u64 until;
	__u64 closed_at[GROUPS];
};
volatile struct lease shared SEC(".data.lease");

#define FUTEX_OWNER_DIED 0x40000000

// The reader is woken once the tiers below the root have had this many hits, or
// have filled a quarter of the ring. That sets it to 0 until the reader waits again.
volatile __u64 wake_at;

const volatile __u32 goid_offset;
const volatile __u32 stack_hi_offset;
const volatile __u64 ring_bytes;
// The verifier follows each turn that the loop over steps may take, for each size of
// record that may be needed. So the plan's greatest needs decide what a load costs.
const volatile __u32 most_steps;
const volatile __u32 most_bytes;
// by_trace_event is set if the attach cookie is only the number of a trace event.
const volatile __u32 by_trace_event;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct site);
} sites SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} records SEC(".maps");

// An alarm is the number of a group that has reached its cutoff.
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} alarms SEC(".maps");

// This has the cookie of each site, by its trace event and its place in a page.
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, __u64);
} cookies SEC(".maps");

// The verifier allows only constant offsets into the context. The barrier keeps
// the compiler from merging the cases into one load at a variable offset.
#define REG(number, slot)                                                      \
	case number:                                                           \
		value = ctx[slot];                                             \
		asm volatile("# " #number : "+r"(value));                      \
		return value

// The numbers are those of package insn; the slots are words of the kernel's
// pt_regs, which is a stable interface.
#if defined(__TARGET_ARCH_x86)
#define SLOT_PC 16
#define SLOT_SP 19
#define SLOT_G 1
#define REGS                                                                   \
	REG(0, 10); REG(1, 11); REG(2, 12); REG(3, 5); REG(4, 19); REG(5, 4);  \
	REG(6, 13); REG(7, 14); REG(8, 9); REG(9, 8); REG(10, 7); REG(11, 6);  \
	REG(12, 3); REG(13, 2); REG(14, 1); REG(15, 0); REG(16, 16)
#elif defined(__TARGET_ARCH_arm64)
#define SLOT_PC 32
#define SLOT_SP 31
#define SLOT_G 28
#define SLOT_PSTATE 33
#define REGS                                                                   \
	REG(0, 0); REG(1, 1); REG(2, 2); REG(3, 3); REG(4, 4); REG(5, 5);      \
	REG(6, 6); REG(7, 7); REG(8, 8); REG(9, 9); REG(10, 10); REG(11, 11);  \
	REG(12, 12); REG(13, 13); REG(14, 14); REG(15, 15); REG(28, 28);       \
	REG(30, 30); REG(31, 31); REG(32, 32)
#endif

static __always_inline __u64 reg(const __u64 *ctx, __u8 number)
{
	__u64 value;
	switch (number) {
		REGS;
	}
	return 0;
}

// text needs a constant capacity: the verifier cannot bound a sum of two variables.
static __always_inline long text(__u64 *word, __u64 capacity)
{
	void *bytes = (void *)word[0];
	__u64 length = word[1];
	word[0] = length;
	if (length > capacity)
		length = capacity;
	return bpf_probe_read_user(word + 1, length, bytes);
}

// take carries out one step in a record of the given size. It fails if the
// target's memory could not be read.
static __always_inline long take(const __u64 *ctx, const struct step *s, struct header *h, __u64 size)
{
	__u64 at = s->at, n = s->load;
	asm volatile("" : "+r"(at), "+r"(n)); // so that the bounds below are those of these registers
	if (at > size - 16)
		return -1;
	__u64 *word = (void *)h + at;
	if (s->reg != NO_REGISTER)
		*word = reg(ctx, s->reg);
	if (n && !*word) {
		h->nil |= s->read;
		return 0;
	}
	if (n && (n > 16 || bpf_probe_read_user(word, n, (void *)(*word + s->offset))))
		return -1;
	if (!s->text)
		return 0;
	at = s->at;
	asm volatile("" : "+r"(at));
	if (s->text == NAME_BYTES && size >= TEXT_BYTES(NAME_BYTES) && at <= size - TEXT_BYTES(NAME_BYTES))
		return text((void *)h + at, NAME_BYTES);
	if (size >= TEXT_BYTES(MESSAGE_BYTES) && at <= size - TEXT_BYTES(MESSAGE_BYTES))
		return text((void *)h + at, MESSAGE_BYTES);
	return -1;
}

// identify leaves stack.hi in the place of the time and, at an entry, the goid in its own.
static __always_inline long identify(struct header *h, const struct site *site, __u64 size)
{
	void *g = (void *)h->g, *copy = h + 1;
	int enters = site->flags & SITE_ENTERS;
	// With only the root's exits armed there is no entry to match, so the depth is of no use.
	if (site->group == GROUP_ENDS && !(h->gate & 1)) {
		h->goid = h->time = 0;
		return 0;
	}
	if (enters && size >= HEADER_BYTES + G_BYTES && goid_offset <= G_BYTES - 8 && stack_hi_offset <= G_BYTES - 8) {
		long failed = bpf_probe_read_user(copy, G_BYTES, g);
		h->time = *(__u64 *)(copy + stack_hi_offset);
		h->goid = *(__u64 *)(copy + goid_offset);
		return failed;
	}
	h->goid = 0;
	if (bpf_probe_read_user(&h->time, 8, g + stack_hi_offset))
		return -1;
	return enters && bpf_probe_read_user(&h->goid, 8, g + goid_offset);
}

static __always_inline int fits(const struct site *site, __u64 size)
{
	return most_bytes <= size - SPARE_BYTES || site->bytes <= size - SPARE_BYTES;
}

static __always_inline __u64 record_size(const struct site *site)
{
	if (fits(site, RECORD_NUMBERS) && !(site->flags & SITE_ENTERS))
		return RECORD_NUMBERS;
	if (fits(site, RECORD_ENTRY))
		return RECORD_ENTRY;
	if (fits(site, RECORD_ONE_NAME))
		return RECORD_ONE_NAME;
	if (fits(site, RECORD_TWO_NAMES))
		return RECORD_TWO_NAMES;
	return RECORD_LARGEST;
}

static __always_inline __u64 hits_below_root(void)
{
	return counts.hits[1][0] + counts.hits[1][1] + counts.hits[2][0] + counts.hits[2][1];
}

static __always_inline int lose(const struct site *site)
{
	// An exit that is armed alone is all that its cycle has.
	if (site->flags & SITE_STARTS_CYCLE || (site->group == GROUP_ENDS && !(shared.gate & 1)))
		__sync_fetch_and_add(&counts.lost_starts, 1);
	if (site->flags & SITE_ENDS_CYCLE)
		__sync_fetch_and_add(&counts.lost_ends, 1);
	__sync_fetch_and_add(&counts.lost, 1);
	return 0;
}

SEC("uprobe")
int probe(__u64 *ctx)
{
	__u64 cookie = bpf_get_attach_cookie(ctx);
	__u32 index;
	if (by_trace_event) {
		index = cookie << PLACE_BITS | (ctx[SLOT_PC] & ((1 << PLACE_BITS) - 1));
		const __u64 *own = bpf_map_lookup_elem(&cookies, &index);
		if (!own)
			return 0;
		cookie = *own;
	}
	index = cookie;
	const struct site *site = bpf_map_lookup_elem(&sites, &index);
	if (!site)
		return 0;
	__u64 group = site->group;
	if (group >= GROUPS)
		return 0;
	__sync_fetch_and_add(&counts.hits[group][site->flags >> 2 & 1], 1);
	if ((shared.gate >> (group * GROUP_BITS) & ((1 << GROUP_BITS) - 1)) != cookie >> 32)
		return 0;
	if (shared.owner & FUTEX_OWNER_DIED)
		return 0;
	if (counts.hits[group][0] + counts.hits[group][1] * shared.stepped_hits >= shared.cutoff[group]) {
		shared.cutoff[group] = -1;
		bpf_ringbuf_output(&alarms, (void *)&site->group, sizeof(site->group), BPF_RB_FORCE_WAKEUP);
	}
#ifdef SLOT_PSTATE
	// A BLS is taken unless C is set and Z is clear. The function then starts again.
	if (site->flags & SITE_STACK_CHECK && (ctx[SLOT_PSTATE] >> 29 & 3) != 1)
		return 0;
#endif

	// The last eighth of the ring is the root's, so that cycles are still counted
	// and timed while deeper tiers overflow. The reader polls, and only they wake
	// it early: to empty the ring, or to disarm them.
	__u64 wake = BPF_RB_NO_WAKEUP;
	if (group && group != GROUP_ENDS) {
		__u64 filled = bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA);
		if (filled + site->bytes > ring_bytes - ring_bytes / 8)
			return lose(site);
		if (wake_at && (filled >= ring_bytes / 4 || hits_below_root() >= wake_at)) {
			wake_at = 0;
			wake = BPF_RB_FORCE_WAKEUP;
		}
	}

	__u64 size = record_size(site);
	struct header *h = bpf_ringbuf_reserve(&records, size, 0);
	if (!h)
		return lose(site);

	__u64 gate = shared.gate;
	h->gate = gate;
	h->gate_high = gate >> 32;
	h->g = ctx[SLOT_G];
	if (identify(h, site, size)) {
		bpf_ringbuf_discard(h, wake);
		return lose(site);
	}
	h->depth = h->time - ctx[SLOT_SP];
	h->time = bpf_ktime_get_ns();
	h->lost = *(volatile __u64 *)&counts.lost;
	h->lost_starts = *(volatile __u64 *)&counts.lost_starts;
	h->site = index;
	h->nil = h->faults = 0;

#pragma clang loop unroll(disable)
	for (__u64 i = 0; i < most_steps && i < site->steps; i++) {
		asm volatile("" : "+r"(size)); // or what is derived from it is kept on the stack
		const struct step *s = &site->step[i];
		if (!((h->nil | h->faults) & s->read) && take(ctx, s, h, size))
			h->faults |= s->read;
	}

	bpf_ringbuf_submit(h, wake);
	return 0;
}
