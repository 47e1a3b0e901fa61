package profile

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// decode takes a document whose shape has been checked. If it extends a built-in profile, it is
// decoded over that profile. Its maps and lists then add to the built-in ones, and its other values replace them.
func (p *Profile) decode(document *yaml.Node) error {
	values := valuesOf(document)
	var base Profile
	if extends, ok := values["extends"]; ok {
		if err := p.inherit(&extends); err != nil {
			return err
		}
		base = *p
		// Decoding would replace these lists, so they are joined with the inherited ones below.
		p.Spans, p.Failures, p.Idle = nil, nil, nil
		p.State.Lists, p.State.Channels = nil, nil
	}
	if err := document.Decode(p); err != nil {
		return err
	}
	p.lines = linesOf(document)
	for i, n := range values["spans"].Content {
		p.Spans[i].Line = n.Line
		p.Spans[i].lines = linesOf(n)
	}
	p.Failures = append(base.Failures, p.Failures...)
	p.Idle = append(base.Idle, p.Idle...)
	p.State.Lists = append(base.State.Lists, p.State.Lists...)
	p.State.Channels = append(base.State.Channels, p.State.Channels...)
	p.Spans = p.mergeSpans(base.Spans, p.Spans)
	return nil
}

// inherit makes p a copy of the built-in profile that a node names. The lines of the built-in
// file are dropped, so that a mistake in an inherited span is reported at the key extends.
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

// mergeSpans adds a profile's own spans to the inherited ones. A span replaces any inherited
// spans that select the same calls.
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
