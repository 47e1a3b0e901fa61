package attach

import (
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// header describes the scheduler, and leaves out how it is traced.
func (s *scheduler) header(version string) *cycle.Header {
	host, _ := os.Hostname() // left empty if there is none
	container, pod := s.process.Container()
	text := func(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }
	return &cycle.Header{
		Schema:  cycle.Schema,
		Target:  fmt.Sprintf("%d-%08x", s.process.PID, rand.Uint32()),
		Start:   cycle.Time{Time: time.Now()},
		Version: version,
		Process: cycle.Process{
			PID: s.process.PID, Name: text(s.process.Exe.Base()), Host: text(host), Container: container, Pod: pod,
		},
		Binary:     cycle.Binary{Path: text(s.process.Exe.Path), GoVersion: s.goVersion, Arch: s.plan.Arch.Name},
		Profile:    s.plan.Profile.Name,
		Kinds:      s.plan.Kinds,
		Levels:     s.plan.Levels(),
		Vocabulary: vocabularyOf(s.plan.Profile),
		HasAliases: s.plan.HasAliases(),
		Warnings:   s.plan.WarningTexts(),
	}
}

// vocabularyOf returns a profile's vocabulary. A copy of a built-in profile that has
// none gets the original's.
func vocabularyOf(p *profile.Profile) cycle.Vocabulary {
	if reflect.ValueOf(p.Vocabulary).IsZero() {
		return profile.VocabularyOf(p.Name)
	}
	return p.Vocabulary
}
