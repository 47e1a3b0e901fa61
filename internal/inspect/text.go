package inspect

import (
	"fmt"
	"strings"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// A page collects lines for a terminal. It makes them printable, since names from the binary
// could hold control characters.
type page struct{ strings.Builder }

func (p *page) line(format string, args ...any) {
	p.WriteString(strings.TrimRight(cycle.Printable(fmt.Sprintf(format, args...)), " ") + "\n")
}

// short drops the directories of a name's import path.
func short(name string) string {
	head, _, _ := strings.Cut(name, "[")
	return name[strings.LastIndex(head, "/")+1:]
}

func (r *Report) String() string {
	var p page
	debugInfo := "with DWARF"
	if r.Stripped {
		debugInfo = "stripped"
	}
	traits := []string{r.GoVersion, r.Arch, debugInfo}
	if r.PIE {
		traits = append(traits, "PIE")
	}
	p.line("%s: %s", r.Path, strings.Join(traits, ", "))
	if r.Profile == "" {
		p.line("no built-in profile fits it; to write a profile, explore the binary with --functions and --type")
		return p.String()
	}
	warnings := 0
	for _, s := range r.Spans {
		warnings += len(s.Warnings)
		p.span(s)
	}
	if r.State != nil {
		warnings += len(r.State.Warnings)
		p.state(r.State)
	}
	counters := strings.Trim(fmt.Sprint(r.Counters), "[]")
	if counters == "" {
		counters = "none"
	}
	p.line("")
	p.line("profile %s: %d spans, %d probes of which %d stepped; warnings: %d",
		r.Profile, len(r.Spans), r.Sites, r.Stepped, warnings)
	p.line("counters: %s", counters)
	return p.String()
}

func (p *page) span(s Span) {
	title := cycle.Tags{Level: s.Level, Phase: s.Phase}.Title()
	traits := []string{"tier " + s.Tier.String()}
	if !s.As.IsSpan() {
		title = string(s.As)
	} else if s.As != profile.Timed {
		traits = append(traits, string(s.As))
	}
	if s.Joins != "" {
		traits = append(traits, string(s.Joins))
	}
	p.line("")
	p.line("%s  %s  (%s)", title, s.Func, strings.Join(traits, ", "))
	for _, w := range s.Warnings {
		p.line("  warning: it %s", w)
	}
	for _, fn := range s.Functions {
		if short(fn.Name) != s.Func && len(s.Functions) > 1 {
			p.line("  %s", fn.Name)
		}
		shown := ""
		for _, site := range fn.Sites {
			p.line("  %-5s %s  %-8s in %s", site.Role, site.Address, site.Cost, short(site.In))
			if reads := fmt.Sprint(site.Reads); reads != shown { // Most exits of a function have the same reads.
				shown = reads
				for _, r := range site.Reads {
					p.line("          %s ← %s", r.Expr, r.From)
				}
			}
		}
	}
}

// firstFew lists some names, and counts the rest.
func firstFew(names []string) string {
	const shown = 8
	var list []string
	for _, name := range names[:min(len(names), shown)] {
		list = append(list, short(name))
	}
	if len(names) > shown {
		list = append(list, fmt.Sprintf("and %d more", len(names)-shown))
	}
	return strings.Join(list, ", ")
}

func (all Functions) String() string {
	var p page
	for _, fn := range all {
		p.line("%s", fn.Name)
		inlined := "inlined in"
		if fn.Source == "" {
			inlined = "no code: only inlined, in"
		}
		if fn.Signature != "" {
			fn.Layout = ""
		}
		p.fact("source", fn.Source)
		p.fact("signature", fn.Signature)
		p.fact("argument sizes", fn.Layout)
		p.fact("calls", firstFew(fn.Calls))
		p.fact(inlined, firstFew(fn.InlinedIn))
	}
	return p.String()
}

// fact writes a labelled line, unless its value is empty.
func (p *page) fact(label, value string) {
	if value != "" {
		p.line("  %-14s  %s", label, value)
	}
}

func (all Types) String() string {
	var p page
	for _, t := range all {
		p.line("%s  %s, %d bytes", t.Name, t.Kind, t.Size)
		width := 0
		for _, f := range t.Fields {
			width = max(width, len(f.Name))
		}
		for _, f := range t.Fields {
			if f.Embedded {
				f.Type += " (embedded)"
			}
			p.line("  %5d  %-*s  %s", f.Offset, min(width, 40), f.Name, f.Type)
		}
	}
	return p.String()
}
