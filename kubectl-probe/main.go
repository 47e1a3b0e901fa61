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

// The linker sets release to what scripts/version prints, and releaseImage to that release's image.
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

// An exitCode ends the plugin with that code and no message, since probe has already printed the reason.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("probe exited with ", int(c)) }

// A runError is an error of a command whose arguments were valid. Any other error is a usage error.
type runError struct{ error }

func (e runError) Unwrap() error { return e.error }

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
	if _, ok := errors.AsType[runError](err); ok {
		return 1
	}
	fmt.Fprintln(os.Stderr, "  see kubectl probe --help")
	return 2
}

func say(text string) { fmt.Fprintln(os.Stderr, "kubectl probe:", printable(text)) }

// printable removes control characters, so that text from the cluster cannot control the terminal.
func printable(text string) string {
	isUnprintable := func(r rune) bool { return !unicode.IsPrint(r) }
	return strings.Join(strings.FieldsFunc(text, isUnprintable), " ")
}
