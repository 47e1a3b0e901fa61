package otlp

import (
	"cmp"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// labels holds the metrics' sets of attributes, in the form in which the SDK takes them.
type labels struct {
	// kinds is indexed by cycle.KindID.
	kinds     []kindLabels
	tiers     [cycle.NumTiers][]metric.AddOption
	details   [cycle.NumTiers]boolLabels
	estimated boolLabels
	// pluginSeries counts the pairs of a plugin and a phase that have labels of their own.
	pluginSeries int
}

// kindLabels are those for the calls of one level and phase.
type kindLabels struct {
	phase                     string
	success, failure, unknown []metric.RecordOption
	// plugins is keyed by name. It is nil unless the calls are those of plugins.
	plugins map[string][]metric.RecordOption
}

// boolLabels are two sets that differ in one boolean attribute.
type boolLabels struct{ ifTrue, ifFalse []metric.AddOption }

// A plugin's name is read from the target, so the number of series is bounded. The calls
// of any further plugin count under otherPlugins.
const (
	maxPluginSeries = 256
	otherPlugins    = "(other)"
)

func with(list ...attribute.KeyValue) metric.MeasurementOption {
	return metric.WithAttributeSet(attribute.NewSet(list...))
}

func newLabels(kinds []cycle.Kind) *labels {
	l := &labels{estimated: newBoolLabels("estimated")}
	for _, k := range kinds {
		l.kinds = append(l.kinds, newKindLabels(k))
	}
	for tier := range cycle.NumTiers {
		l.tiers[tier] = []metric.AddOption{with(attribute.Stringer("tier", tier))}
		l.details[tier] = newBoolLabels("complete", attribute.Stringer("detail", tier))
	}
	return l
}

func newKindLabels(k cycle.Kind) kindLabels {
	outcome := func(r cycle.Result) []metric.RecordOption {
		return []metric.RecordOption{with(
			attribute.String("level", k.Level), attribute.String("phase", k.Phase),
			attribute.Stringer("tier", k.Tier), attribute.Stringer("outcome", r),
		)}
	}
	l := kindLabels{
		phase:   k.Phase,
		success: outcome(cycle.Succeeded), failure: outcome(cycle.Failed), unknown: outcome(cycle.ResultUnknown),
	}
	if k.Level == cycle.PluginLevel {
		l.plugins = map[string][]metric.RecordOption{}
	}
	return l
}

func newBoolLabels(key string, others ...attribute.KeyValue) boolLabels {
	set := func(value bool) []metric.AddOption {
		return []metric.AddOption{with(append([]attribute.KeyValue{attribute.Bool(key, value)}, others...)...)}
	}
	return boolLabels{ifTrue: set(true), ifFalse: set(false)}
}

func (l *boolLabels) of(value bool) []metric.AddOption {
	if value {
		return l.ifTrue
	}
	return l.ifFalse
}

func (l *labels) ofSpan(kind cycle.KindID, r cycle.Result) []metric.RecordOption {
	switch r {
	case cycle.Succeeded:
		return l.kinds[kind].success
	case cycle.Failed:
		return l.kinds[kind].failure
	default:
		return l.kinds[kind].unknown
	}
}

// ofPlugin returns nil for a call that is not a plugin's.
func (l *labels) ofPlugin(kind cycle.KindID, name string) []metric.RecordOption {
	k := &l.kinds[kind]
	if k.plugins == nil {
		return nil
	}
	name = cmp.Or(name, cycle.Unreadable)
	if known := k.plugins[name]; known != nil {
		return known
	}
	if l.pluginSeries >= maxPluginSeries {
		name = otherPlugins
	}
	if k.plugins[name] == nil {
		name = strings.Clone(name) // a call's name is valid only while it is observed
		set := with(attribute.String("plugin", name), attribute.String("phase", k.phase))
		k.plugins[name] = []metric.RecordOption{set}
		l.pluginSeries++
	}
	return k.plugins[name]
}
