package main

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/schedprobe/schedprobe/internal/diag"
)

// A value is a flag that is checked as it is parsed. The error of set says how to
// write it.
type value struct {
	kind, shown string
	set         func(string) error
}

func (v *value) Type() string          { return v.kind }
func (v *value) String() string        { return v.shown }
func (v *value) Set(text string) error { return v.set(strings.TrimSpace(text)) }

// withDefault sets the default that the help shows.
func (v *value) withDefault(shown string) *value {
	v.shown = shown
	return v
}

// complete offers the words that a flag's kind lists, and files where it names one.
func complete(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		var words []string
		directive := cobra.ShellCompDirectiveNoFileComp
		for word := range strings.SplitSeq(f.Value.Type(), "|") {
			if word == "FILE" {
				directive = cobra.ShellCompDirectiveDefault
			} else if word == strings.ToLower(word) && word != "bool" {
				words = append(words, word)
			}
		}
		// This cannot fail: the flag exists, and has no completion yet.
		_ = cmd.RegisterFlagCompletionFunc(f.Name, cobra.FixedCompletions(words, directive))
	})
}

// badValue returns the error for a value that a flag refused. The flag's own error is the fix.
func badValue(flag, text string, refusal error) error {
	fix := refusal.Error()
	if further := diag.FixOf(refusal); further != "" {
		fix += ": " + further
	}
	return diag.WithFix(fmt.Errorf("%s cannot be %q", flag, text), fix)
}

// explainFlag adds a fix to an error of the flag parser.
func explainFlag(c *cobra.Command, err error) error {
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return badValue("--"+bad.GetFlag().Name, bad.GetValue(), bad.Unwrap())
	}
	return wrongCall(c, err.Error())
}

// choice is one of some words, in any letter case. It begins as the first.
func choice(into *string, words ...string) *value {
	*into = words[0]
	return &value{strings.Join(words, "|"), words[0], func(text string) error {
		*into = strings.ToLower(text)
		if !slices.Contains(words, *into) {
			return fmt.Errorf("choose %s or %s", strings.Join(words[:len(words)-1], ", "), words[len(words)-1])
		}
		return nil
	}}
}

// word is any text but the empty one. kind stands for it in the help.
func word(kind string, into *string) *value {
	return &value{kind: kind, set: func(text string) error {
		*into = text
		if text == "" {
			return errors.New("give it a value, or leave it out")
		}
		return nil
	}}
}

// positive is a whole number from 1.
func positive[N int | uint64](into *N) *value {
	return &value{kind: "N", set: func(text string) error {
		n, err := strconv.ParseInt(text, 10, 32)
		*into = N(n)
		if err != nil || n < 1 {
			return fmt.Errorf("give a whole number from 1 to %d", math.MaxInt32)
		}
		return nil
	}}
}

// duration is a length of time, which is given to use.
func duration(least time.Duration, use func(time.Duration)) *value {
	return &value{kind: "TIME", set: func(text string) error {
		d, err := time.ParseDuration(strings.ToLower(text))
		use(d)
		if err != nil || d < least {
			return errors.New("give a length of time with its unit, such as 50ms, 10s or 5m")
		}
		return nil
	}}
}

// period is a length of time above 0, which begins as the initial one.
func period(into *time.Duration, initial time.Duration) *value {
	v := duration(1, func(d time.Duration) { *into = d })
	*into = initial
	if initial > 0 {
		v.shown = initial.String()
	}
	return v
}

// share is a fraction or a percentage.
func share(into *float64) *value {
	return &value{kind: "SHARE", set: func(text string) (err error) {
		number, percent := strings.CutSuffix(text, "%")
		*into, err = strconv.ParseFloat(number, 64)
		if percent {
			*into /= 100
		}
		inRange := *into > 0 && *into <= 1 // which NaN is not
		if err != nil || !inRange {
			return errors.New("give a share above 0 and up to 1, such as 0.01 or 1%")
		}
		return nil
	}}
}

// kibibytes is the size of a ring buffer, which the kernel wants a power of two.
func kibibytes(into *int, initial int) *value {
	*into = initial << 10
	return &value{"KIB", strconv.Itoa(initial), func(text string) error {
		least, most := os.Getpagesize()>>10, 1<<20
		n, err := strconv.Atoi(text)
		*into = n << 10
		fits := least <= n && n <= most && bits.OnesCount(uint(n)) == 1
		if err != nil || !fits {
			return fmt.Errorf("give a number of KiB that is a power of two, from %d to %d", least, most)
		}
		return nil
	}}
}
