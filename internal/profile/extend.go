package profile

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// decode takes a document whose shape has been checked. If it extends a built-in profile, it is
// decoded over that. Its maps then add to that profile's, and its other values replace them.
func (p *Profile) decode(document *yaml.Node) error {
	values := valuesOf(document)
	var base Profile
	if extends, ok := values["extends"]; ok {
		if err := p.inherit(&extends); err != nil {
			return err
		}
		base = *p
		p.Spans, p.Failures, p.Idle, p.State.Lists, p.State.Channels = nil, nil, nil, nil, nil
	}
	if err := document.Decode(p); err != nil {
		return err
	}
	p.lines = linesOf(document)
	for i, n := range values["spans"].Content {
		p.Spans[i].Line, p.Spans[i].lines = n.Line, linesOf(n)
	}
	p.Failures, p.Idle = append(base.Failures, p.Failures...), append(base.Idle, p.Idle...)
	p.State.Lists = append(base.State.Lists, p.State.Lists...)
	p.State.Channels = append(base.State.Channels, p.State.Channels...)
	p.Spans = p.mergeSpans(base.Spans, p.Spans)
	return nil
}

// inherit makes p a copy of the built-in profile that a node names, with no line of that one's file.
func (p *Profile) inherit(extends *yaml.Node) error {
	var name string
	profiles, err := Builtin()
	if err := cmp.Or(err, extends.Decode(&name)); err != nil {
		return err
	}
	i := slices.IndexFunc(profiles, func(b *Profile) bool { return strings.EqualFold(b.Name, name) })
	if i < 0 {
		return mistakeAt(extends.Line, "extends: no built-in profile is named "+name, "choose from "+Names(profiles))
	}
	base := profiles[i]
	base.File, base.Text = p.File, p.Text
	for i := range base.Spans {
		s := &base.Spans[i]
		s.Line = 0
		for key := range s.lines {
			s.lines[key] = extends.Line
		}
	}
	for i := range base.State.Lists {
		base.State.Lists[i].Line = 0
	}
	*p = *base
	return nil
}

// mergeSpans adds some spans to the inherited ones. One that selects the same calls as those takes their place.
func (p *Profile) mergeSpans(inherited, own []Span) []Span {
	all := inherited
	for _, s := range own {
		calls := p.callsOf(&s)
		isReplaced := func(old Span) bool { return old.Line == 0 && p.callsOf(&old) == calls }
		if i := slices.IndexFunc(all, isReplaced); i >= 0 {
			all[i] = s
			all = slices.DeleteFunc(all, isReplaced)
		} else {
			all = append(all, s)
		}
	}
	return all
}
