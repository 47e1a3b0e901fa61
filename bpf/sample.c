//go:build ignore

// These programs take the stack of a running thread: on a tick of its CPU clock,
// and when it wakes one chosen goroutine or releases one chosen lock. The rules of probe.c hold here too. The
// frames are followed with reads of user memory, since the kernel's own walk has
// crashed hosts beside uprobes.

#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

#define MAX_LINKS 96

// Words of the kernel's pt_regs, with which a perf event's context begins too.
#if defined(__TARGET_ARCH_x86)
#define SLOT_PC 16
#define SLOT_SP 19
#define SLOT_FP 4
#define SLOT_ARG 10
#elif defined(__TARGET_ARCH_arm64)
#define SLOT_PC 32
#define SLOT_SP 31
#define SLOT_FP 29
#define SLOT_ARG 0
#define SLOT_LR 30
#endif

enum kind {
	KIND_TICK,
	KIND_WAKE,
	KIND_RELEASE,
};

// A link is the two words that a frame pointer points to.
struct link {
	__u64 next;
	__u64 back; // the return address
};

struct sample {
	__u64 time; // CLOCK_MONOTONIC
	__u64 pc;
	__u64 sp;
	__u64 fp;
	__u64 lr;
	__u64 top[2]; // of the stack, where a function with no frame has its return address
	__u32 kind;
	__u32 links;
	struct link link[MAX_LINKS];
};
_Static_assert(sizeof(struct sample) == 64 + 16 * MAX_LINKS, "struct sample has changed");

const struct sample *sample_type __attribute__((unused));
const enum kind *kind_type __attribute__((unused));

// awaited is the g whose waker is wanted.
volatile __u64 awaited;

// The semaphores of the lock whose releases are wanted lie in so many bytes from lock_start.
volatile __u64 lock_start;
volatile __u64 lock_bytes;

// These are only ever added to, atomically.
__u64 ticks;
__u64 wake_hits;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 256 << 10);
} samples SEC(".maps");

static __always_inline int take(const __u64 *ctx, enum kind kind)
{
	struct sample *s = bpf_ringbuf_reserve(&samples, sizeof(*s), 0);
	if (!s)
		return 0;
	s->time = bpf_ktime_get_ns();
	s->pc = ctx[SLOT_PC];
	s->sp = ctx[SLOT_SP];
	s->fp = ctx[SLOT_FP];
#ifdef SLOT_LR
	s->lr = ctx[SLOT_LR];
#else
	s->lr = 0;
#endif
	s->kind = kind;
	bpf_probe_read_user(s->top, sizeof(s->top), (void *)s->sp); // which leaves zeros if it fails

	__u64 fp = s->fp, i = 0;
#pragma clang loop unroll(disable)
	for (; i < MAX_LINKS && fp; i++) {
		if (bpf_probe_read_user(&s->link[i], sizeof(struct link), (void *)fp))
			break;
		fp = s->link[i].next;
	}
	s->links = i;
	bpf_ringbuf_submit(s, BPF_RB_NO_WAKEUP);
	return 0;
}

SEC("perf_event")
int tick(__u64 *ctx)
{
	__sync_fetch_and_add(&ticks, 1);
	return take(ctx, KIND_TICK);
}

// wake is attached where runtime.ready is entered with a g, and runtime.semrelease1 with a semaphore.
SEC("uprobe")
int wake(__u64 *ctx)
{
	__u64 arg = ctx[SLOT_ARG];

	__sync_fetch_and_add(&wake_hits, 1);
	if (arg != awaited && arg - lock_start >= lock_bytes)
		return 0;
	return take(ctx, arg == awaited ? KIND_WAKE : KIND_RELEASE);
}
