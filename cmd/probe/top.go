package main

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/view"
)

type topFlags struct {
	reader
	live liveFlags
	slow *time.Duration
	from string
}

const (
	// rankedFor makes the live rankings cover the last 30 to 60 s.
	rankedFor = 30 * time.Second
	// rankedNames is how many names of a level the screen can sort and filter.
	rankedNames = 200
)

func newTop(stderr *notices) *cobra.Command {
	f := topFlags{reader: reader{stderr: stderr}}
	cmd := &cobra.Command{
		Use:   "top [--pid N | --name EXE | --from FILE] [flags]",
		Short: "Watch a scheduler on a live screen",
		Long: `Watch a scheduler on a live screen: how many cycles it runs and how long they
take, whose work takes the time, why each slow cycle was slow, and which
requests are waiting. Press ? for the keys.`,
		Example: `  sudo probe top
  sudo probe top --pid 4242 --slow 10ms
  probe top --from run.jsonl.zst`,
		RunE: func(cmd *cobra.Command, args []string) error {
			check, run := func() error { return f.live.choose(cmd, args, 0) }, f.watch
			if f.from != "" {
				check, run = func() error { return onlyFrom(cmd, args) }, f.recorded
			}
			if err := check(); err != nil {
				return err
			}
			if !term.IsTerminal(int(os.Stdout.Fd())) {
				return wrongCall(cmd, "top needs a terminal: for a pipe or a file, use trace or report")
			}
			return failed(run(cmd.Context()))
		},
	}
	flags := cmd.Flags()
	flags.Var(word("FILE", &f.from), "from", "show a recording, not a running scheduler")
	f.addTarget(flags)
	f.live.add(flags)
	flags.Var(duration(1, func(d time.Duration) { f.slow = &d }), "slow",
		"explain the cycles that take longer than this (default the profile's, or "+cycle.DefaultSlow.String()+")")
	return cmd
}

func newScreen(boards ...*analyze.Board) *tea.Program {
	top := view.NewTop(boards, screenOf(os.Stdout).Colour)
	return tea.NewProgram(top, tea.WithoutSignalHandler(), tea.WithFPS(15))
}

// runScreen returns, with the terminal restored, once the user quits or ctx ends.
func runScreen(ctx context.Context, screen *tea.Program) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	defer context.AfterFunc(ctx, screen.Quit)()
	if _, err := screen.Run(); err != nil && ctx.Err() == nil {
		return &diag.Error{Step: "draw the screen", Cause: err, Fix: "without a terminal, use trace or report"}
	}
	return nil
}

func (f *topFlags) recorded(ctx context.Context) error {
	var boards []*analyze.Board
	err := f.read(f.from, func(*cycle.Header) (cycle.Output, error) {
		boards = append(boards, &analyze.Board{})
		return boards[len(boards)-1], nil
	})
	if err != nil {
		return err
	}
	f.stderr.wait()
	return runScreen(ctx, newScreen(boards...))
}

func (f *topFlags) watch(ctx context.Context) error {
	board := &analyze.Board{Live: true}
	screen, said := newScreen(board), make(chan diag.Notice, 256)
	// Notices would tear the screen, so they are shown on it and printed after it.
	notify := func(n diag.Notice) {
		select {
		case said <- n:
			go screen.Send(view.Notice(n.Text))
		default:
		}
	}
	ctx, attachment, err := f.live.open(ctx, watch{
		keep: cycle.Keep{Slow: f.slow, Spread: true}, keepsSlow: true, summaryEvery: time.Second,
		listEvery: time.Second, recent: rankedFor, names: rankedNames, notify: notify,
	})
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	traced := make(chan error, 1)
	go func() {
		_, err := attachment.Run(ctx, []cycle.Output{board})
		attachment.Close()
		traced <- err
		if err != nil {
			stop()
		}
		screen.Send(view.Ended{})
	}()
	err = runScreen(ctx, screen)
	stop()
	err = cmp.Or(<-traced, err)
	for len(said) > 0 {
		f.stderr.say(<-said)
	}
	return err
}
