// The stub has the functions that the profiles beside it name, so that a real plan can be
// made for them. It is never run: the simulated schedulers play its calls.
package main

// A subject is the argument of every function.
type subject struct {
	name, namespace string
	key             *int
	count           int
}

// An outcome is the result of every function.
type outcome struct {
	code                int32
	text, request, node string
	fit, refused        int
}

var (
	// described keeps the descriptors of the types in the binary.
	described = []any{&subject{}, &outcome{}}
	given     *subject
	outcomes  map[*subject]*outcome
)

func main() {
	println(described[0], described[1])
	use(schedule(given))
	use(partitionTry(given))
	use(partitionTryPlaceholder(given))
	use(partitionAllocate(given))
	use(reserveNode(given))
	use(queueTry(given))
	use(appTry(given))
	use(appTryPlaceholder(given))
	use(overQuota(given))
	use(tryNodes(given))
	use(listNodes(given))
	use(tryPreemption(given))
	use(placeholderPredicates(given))
	use(fitInNode(given))
	use(tryNode(given))
	use(predicates(given))
	use(logFailure(given))
	use(schedulePod(given))
	use(handleFailure(given))
	use(findNodes(given))
	use(preFilter(given))
	use(preFilterPlugin(given))
	use(filter(given))
	use(filterNode(given))
	use(filterPlugin(given))
	use(score(given))
	use(scorePlugin(given))
	use(binding(given))
	use(preBind(given))
	use(preBindPlugin(given))
	use(bind(given))
	use(bindPlugin(given))
	use(inlined(given))
}

// use comes between two calls, so that no probe serves both.
//
//go:noinline
func use(o *outcome) { outcomes[nil] = o }

// inlined stands in for a function that a plan cannot probe.
func inlined(s *subject) *outcome { return outcomes[s] }

//go:noinline
func schedule(s *subject) *outcome { return outcomes[s] }

//go:noinline
func partitionTry(s *subject) *outcome { return outcomes[s] }

//go:noinline
func partitionTryPlaceholder(s *subject) *outcome { return outcomes[s] }

//go:noinline
func partitionAllocate(s *subject) *outcome { return outcomes[s] }

//go:noinline
func reserveNode(s *subject) *outcome { return outcomes[s] }

//go:noinline
func queueTry(s *subject) *outcome { return outcomes[s] }

//go:noinline
func appTry(s *subject) *outcome { return outcomes[s] }

//go:noinline
func appTryPlaceholder(s *subject) *outcome { return outcomes[s] }

//go:noinline
func overQuota(s *subject) *outcome { return outcomes[s] }

//go:noinline
func tryNodes(s *subject) *outcome { return outcomes[s] }

//go:noinline
func listNodes(s *subject) *outcome { return outcomes[s] }

//go:noinline
func tryPreemption(s *subject) *outcome { return outcomes[s] }

//go:noinline
func placeholderPredicates(s *subject) *outcome { return outcomes[s] }

//go:noinline
func fitInNode(s *subject) *outcome { return outcomes[s] }

//go:noinline
func tryNode(s *subject) *outcome { return outcomes[s] }

//go:noinline
func predicates(s *subject) *outcome { return outcomes[s] }

//go:noinline
func logFailure(s *subject) *outcome { return outcomes[s] }

//go:noinline
func schedulePod(s *subject) *outcome { return outcomes[s] }

//go:noinline
func handleFailure(s *subject) *outcome { return outcomes[s] }

//go:noinline
func findNodes(s *subject) *outcome { return outcomes[s] }

//go:noinline
func preFilter(s *subject) *outcome { return outcomes[s] }

//go:noinline
func preFilterPlugin(s *subject) *outcome { return outcomes[s] }

//go:noinline
func filter(s *subject) *outcome { return outcomes[s] }

//go:noinline
func filterNode(s *subject) *outcome { return outcomes[s] }

//go:noinline
func filterPlugin(s *subject) *outcome { return outcomes[s] }

//go:noinline
func score(s *subject) *outcome { return outcomes[s] }

//go:noinline
func scorePlugin(s *subject) *outcome { return outcomes[s] }

//go:noinline
func binding(s *subject) *outcome { return outcomes[s] }

//go:noinline
func preBind(s *subject) *outcome { return outcomes[s] }

//go:noinline
func preBindPlugin(s *subject) *outcome { return outcomes[s] }

//go:noinline
func bind(s *subject) *outcome { return outcomes[s] }

//go:noinline
func bindPlugin(s *subject) *outcome { return outcomes[s] }
