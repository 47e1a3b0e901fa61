package main

import (
	"errors"
	"io"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/profile"
	"github.com/schedprobe/schedprobe/internal/record"
	"github.com/schedprobe/schedprobe/internal/view"
)

// A reader reads recordings for a command.
type reader struct {
	stderr *notices
	// targets are the attachments to read; with none, all.
	targets []string
	// busy is set if results may go to the terminal meanwhile, and so no progress bar.
	busy bool
}

func (r *reader) addTarget(flags *pflag.FlagSet) {
	flags.Var(&value{kind: "ID", set: func(text string) error {
		r.targets = append(r.targets, text)
		return nil
	}}, "target", "if a recording has several schedulers, read only the one with this id or pid; repeatable")
}

// onlyFrom refuses the flags and the arguments that are for a running scheduler.
func onlyFrom(cmd *cobra.Command, args []string, also ...string) (err error) {
	if len(args) > 0 {
		err = wrongCall(cmd, "unexpected argument "+args[0])
	}
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if f.Name != "from" && f.Name != "target" && !slices.Contains(also, f.Name) {
			err = wrongCall(cmd, "--"+f.Name+" is for a running scheduler, and cannot go with --from")
		}
	})
	return err
}

// read gives each attachment in a file, or in stdin for -, to an output of its own.
func (r *reader) read(path string, open func(*cycle.Header) (cycle.Output, error)) error {
	if path == "-" {
		return r.readFile(os.Stdin, "stdin", open)
	}
	file, err := os.Open(path)
	if err != nil {
		const fix = "give a file that probe wrote with --write, and that you can read"
		return &diag.Error{Step: "read the recording", Cause: err, Fix: fix}
	}
	defer file.Close()
	return r.readFile(file, path, open)
}

func (r *reader) readFile(file *os.File, name string, open func(*cycle.Header) (cycle.Output, error)) error {
	var from io.Reader = file
	showsProgress := !r.busy && term.IsTerminal(int(os.Stderr.Fd()))
	if info, err := file.Stat(); showsProgress && err == nil && info.Mode().IsRegular() {
		bar := view.NewProgress(file, info.Size(), r.stderr.print)
		defer bar.Erase()
		from = bar
	}
	var others []string
	opened := false
	recording := record.Reader{
		Warn: func(text string) { r.stderr.say(diag.Notice{Warning: true, Text: name + ": " + text}) },
		Open: func(h *cycle.Header) (cycle.Output, error) {
			if !r.isChosen(h) {
				others = append(others, h.Target)
				return cycle.Discard{}, nil
			}
			opened = true
			// A recording without a vocabulary gets that of the built-in profile of its name.
			if reflect.ValueOf(h.Vocabulary).IsZero() {
				h.Vocabulary = profile.VocabularyOf(h.Profile)
			}
			return open(h)
		},
	}
	err := recording.Read(from)
	if _, ofFile := errors.AsType[record.Error](err); ofFile {
		return &diag.Error{Step: "read " + name, Cause: err}
	}
	if err == nil && !opened {
		fix := "give --target one of these: " + strings.Join(others, " ")
		return &diag.Error{Step: "read " + name, Cause: errors.New("it has no such target"), Fix: fix}
	}
	return err
}

// isChosen reports whether --target allows an attachment.
func (r *reader) isChosen(h *cycle.Header) bool {
	if len(r.targets) == 0 {
		return true
	}
	return slices.Contains(r.targets, h.Target) || slices.Contains(r.targets, strconv.Itoa(h.Process.PID))
}
