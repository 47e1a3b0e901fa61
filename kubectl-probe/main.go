// Command kubectl-probe runs probe on the node of a cluster's scheduler, as kubectl probe.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"unicode"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"

	"github.com/schedprobe/schedprobe/kubectl-probe/internal/problem"
)

// The linker sets these: what scripts/version prints, and the image of that release.
var release, releaseImage string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return release
}

func main() {
	klog.SetLogger(logr.Discard()) // Kubernetes' libraries would log each error that they also return.
	os.Exit(report(newRoot().Execute()))
}

// An exitCode is probe's own. It has said why.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("probe exited with ", int(c)) }

// A failure is an error of a command that was called rightly.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// report prints an error, and returns the exit code.
func report(err error) int {
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	say(err.Error())
	if p, ok := errors.AsType[*problem.Error](err); ok {
		fmt.Fprintln(os.Stderr, " ", printable(p.Fix))
	}
	if _, ok := errors.AsType[failure](err); ok {
		return 1
	}
	fmt.Fprintln(os.Stderr, "  see kubectl probe --help")
	return 2
}

func say(text string) { fmt.Fprintln(os.Stderr, "kubectl probe:", printable(text)) }

// printable keeps what the cluster has said from steering the terminal.
func printable(text string) string {
	isUnprintable := func(r rune) bool { return !unicode.IsPrint(r) }
	return strings.Join(strings.FieldsFunc(text, isUnprintable), " ")
}
