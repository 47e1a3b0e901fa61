package main

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/term"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/export"
	"github.com/schedprobe/schedprobe/internal/view"
)

// openFormat begins a file on stdout, in one of export's formats.
func openFormat(name string, stdout *bufio.Writer, stderr *notices) export.File {
	return export.Named(name).Open(export.Destination{Out: stdout, Screen: screenOf(os.Stdout), Notify: stderr.say})
}

func screenOf(f *os.File) view.Screen {
	fd := int(f.Fd())
	if !term.IsTerminal(fd) {
		return view.Screen{}
	}
	return view.Screen{
		Colour: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb",
		Width: func() int {
			width, _, _ := term.GetSize(fd) // 0, which is no limit, if it fails
			return width
		},
	}
}

// A destination is a file whose errors give their cause and their fix.
type destination struct {
	file io.Writer
	what string
}

func buffered(file io.Writer, what string) *bufio.Writer {
	return bufio.NewWriterSize(destination{file, what}, 64<<10)
}

func results() *bufio.Writer { return buffered(os.Stdout, "the results") }

// show prints an answer as text, or as JSON.
func show[A *analyze.Answer | *analyze.Diff](format string, answer A, text func(view.Screen) string) error {
	stdout := destination{os.Stdout, "the results"}
	if format == "json" {
		return cycle.NewEncoder(stdout).Encode(answer)
	}
	_, err := io.WriteString(stdout, text(screenOf(os.Stdout)))
	return err
}

func (d destination) Write(b []byte) (int, error) {
	n, err := d.file.Write(b)
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		err = path.Err
	}
	switch {
	case err == nil:
		return n, nil
	case errors.Is(err, syscall.EPIPE):
		const fix = "the program that read them has exited; to print fewer, use --count or a higher --slow"
		return n, &diag.Error{Step: "write " + d.what, Cause: err, Fix: fix}
	default:
		const fix = "make room there, or write elsewhere; the complete lines that were written can still be read"
		return n, &diag.Error{Step: "write " + d.what, Cause: err, Fix: fix}
	}
}
