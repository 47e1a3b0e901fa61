package oracle

import "github.com/schedprobe/schedprobe/internal/cycle"

// A kind is a level and a phase.
type kind struct{ level, phase string }

func (k kind) String() string { return "[" + k.level + "]" + k.phase }

// A function is a function of testdata/stub, with the kind and the tier that its profile should give its calls.
type function struct {
	name string
	// kind is empty for a function whose calls are not shown as spans.
	kind
	tier cycle.Tier
	// index is its place in functions.
	index int
}

var functions []*function

func declare(name, level, phase string, tier cycle.Tier) *function {
	f := &function{name: "main." + name, kind: kind{level, phase}, tier: tier, index: len(functions)}
	functions = append(functions, f)
	return f
}

// The functions of testdata/queues.yaml.
var (
	fnSchedule                = declare("schedule", "root", "", cycle.TierCycle)
	fnPartitionTry            = declare("partitionTry", "partition", "tryAllocate", cycle.TierObject)
	fnPartitionTryPlaceholder = declare("partitionTryPlaceholder", "partition", placeholderPhase, cycle.TierObject)
	fnPartitionAllocate       = declare("partitionAllocate", "partition", "allocate", cycle.TierObject)
	fnReserveNode             = declare("reserveNode", "node", "reserve", cycle.TierObject)
	fnQueueTry                = declare("queueTry", "queue", "tryAllocate", cycle.TierObject)
	fnAppTry                  = declare("appTry", "app", "tryAllocate", cycle.TierObject)
	fnAppTryPlaceholder       = declare("appTryPlaceholder", "app", placeholderPhase, cycle.TierObject)
	fnOverQuota               = declare("overQuota", "request", "tryAllocate", cycle.TierObject)
	fnTryNodes                = declare("tryNodes", "request", "tryAllocate", cycle.TierObject)
	fnListNodes               = declare("listNodes", "", "", cycle.TierObject)
	fnTryPreemption           = declare("tryPreemption", "request", "tryPreemption", cycle.TierObject)
	fnPlaceholderPredicates   = declare("placeholderPredicates", "node", "predicates", cycle.TierObject)
	fnFitInNode               = declare("fitInNode", "node", "tryAllocate", cycle.TierNode)
	fnTryNode                 = declare("tryNode", "node", "tryAllocate", cycle.TierNode)
	fnPredicates              = declare("predicates", "node", "predicates", cycle.TierNode)
	fnLogFailure              = declare("logFailure", "", "", cycle.TierNode)
)

const placeholderPhase = "tryPlaceholderAllocate"

// The functions of testdata/pods.yaml.
var (
	fnSchedulePod     = declare("schedulePod", "root", "", cycle.TierCycle)
	fnHandleFailure   = declare("handleFailure", "pod", "failure", cycle.TierCycle)
	fnFindNodes       = declare("findNodes", "", "", cycle.TierCycle)
	fnPreFilter       = declare("preFilter", "pod", "preFilter", cycle.TierObject)
	fnPreFilterPlugin = declare("preFilterPlugin", "plugin", "preFilter", cycle.TierObject)
	fnFilter          = declare("filter", "pod", "filter", cycle.TierObject)
	fnFilterNode      = declare("filterNode", "node", "filter", cycle.TierNode)
	fnFilterPlugin    = declare("filterPlugin", "plugin", "filter", cycle.TierNode)
	fnScore           = declare("score", "pod", "score", cycle.TierObject)
	fnScorePlugin     = declare("scorePlugin", "plugin", "score", cycle.TierNode)
	fnBinding         = declare("binding", "pod", "binding", cycle.TierCycle)
	fnPreBind         = declare("preBind", "pod", "preBind", cycle.TierObject)
	fnPreBindPlugin   = declare("preBindPlugin", "plugin", "preBind", cycle.TierObject)
	fnBind            = declare("bind", "pod", "bind", cycle.TierObject)
	fnBindPlugin      = declare("bindPlugin", "plugin", "bind", cycle.TierObject)
)

// A subject is the argument of a call, as in the stub.
type subject struct {
	address, key    uint64
	name, namespace string
	count           int
}

// fullName is the name that the call's span should have.
func (s *subject) fullName() string {
	if s.namespace == "" {
		return s.name
	}
	return s.namespace + "/" + s.name
}

// An outcome is the result of a call, as in the stub. It may be nil.
type outcome struct {
	code                int
	text, request, node string
	fit, refused        int
}
