package view

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

// Top is the Bubble Tea model of a screen that shows boards, one at a time.
type Top struct {
	boards []*analyze.Board
	colour bool

	board         int
	shown         *analyze.Snapshot
	width, height int
	notice        string
	ended, paused bool

	ranking int
	// reordered sorts the cycles by length and the consumers by calls.
	reordered bool
	filter    string
	typing    bool
	// showsWaits puts the requests' waits in the place of the slow cycles.
	showsWaits bool
	// These are nil while the selection stays on the first row.
	selectedCycle *cycle.Cycle
	selectedWait  *cycle.Wait
	// sheet, if not nil, draws what covers the screen, from the line scroll.
	sheet  func(Screen) string
	scroll int
}

// Messages that a Top takes from outside.
type (
	// A Notice is a line that is shown until the next.
	Notice string
	// Ended says that tracing is over.
	Ended   struct{}
	refresh struct{}
)

// NewTop returns a screen for one board or more.
func NewTop(boards []*analyze.Board, colour bool) *Top {
	return &Top{boards: boards, colour: colour, width: 80, height: 24}
}

// Init implements tea.Model.
func (*Top) Init() tea.Cmd { return func() tea.Msg { return refresh{} } }

// Update implements tea.Model.
func (t *Top) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case refresh:
		if !t.paused {
			t.shown = t.boards[t.board].Snapshot()
		}
		if t.live() {
			return t, tea.Tick(500*time.Millisecond, func(time.Time) tea.Msg { return refresh{} })
		}
	case tea.WindowSizeMsg:
		t.width, t.height = cmp.Or(msg.Width, t.width), cmp.Or(msg.Height, t.height)
	case Notice:
		t.notice = string(msg)
	case Ended:
		t.ended = true
	case tea.PasteMsg:
		if t.typing {
			t.filter += strings.TrimSpace(msg.Content)
		}
	case tea.KeyPressMsg:
		return t, t.press(msg)
	}
	return t, nil
}

func (t *Top) live() bool { return t.boards[0].Live }

const topKeys = `↑ ↓ j k     select a row, or scroll; also PgUp, PgDn, Home and End
Enter       open the cycle's tree, or the request's timeline
!           open the stuck cycle
w           switch the lower list between slow cycles and waiting requests
r           show the report, with its findings
f           show the flame graph of the sampled stacks
Esc         go back, or clear the filter
Tab         rank another level, such as queues in place of applications
s           sort cycles by length, and the ranking by calls
/           show only the rows that have some text in a name or a reason
p Space     pause the screen; tracing goes on
t           show the recording's next scheduler
Ctrl-Z      remove the probes, and suspend
q Ctrl-C    quit
`

func (t *Top) press(key tea.KeyPressMsg) tea.Cmd {
	switch name := key.String(); {
	case name == "ctrl+c":
		return tea.Quit
	case name == "ctrl+z" && !t.ended: // Once tracing has ended, nothing takes the signal.
		return tea.Suspend
	case t.typing:
		t.edit(key)
	case name == "q" && t.sheet == nil:
		return tea.Quit
	case t.distance(name) != 0:
		t.move(t.distance(name))
	case t.sheet != nil:
		if slices.Contains([]string{"q", "esc", "enter", "?", "r", "f"}, name) {
			t.sheet = nil
		}
	default:
		t.command(name)
	}
	return nil
}

func (t *Top) edit(key tea.KeyPressMsg) {
	switch key.String() {
	case "esc":
		t.filter, t.typing = "", false
	case "enter":
		t.typing = false
	case "backspace":
		_, size := utf8.DecodeLastRuneInString(t.filter)
		t.filter = t.filter[:len(t.filter)-size]
	default:
		t.filter += key.Text
	}
}

// distance returns the number of rows by which a key moves, or 0 for any other key.
func (t *Top) distance(key string) int {
	const far = 1 << 20
	return map[string]int{
		"up": -1, "k": -1, "down": 1, "j": 1, "pgup": -t.height / 2, "pgdown": t.height / 2, "home": -far, "end": far,
	}[key]
}

func (t *Top) move(by int) {
	switch {
	case t.sheet != nil:
		t.scroll = max(min(t.scroll+by, len(t.sheetLines())-t.height+1), 0)
	case t.showsWaits:
		waits, at := t.waits()
		t.selectedWait = rowAt(waits, at+by)
	default:
		cycles, at := t.cycles()
		t.selectedCycle = rowAt(cycles, at+by)
	}
}

// rowAt returns nil above the first row, and the last row below that.
func rowAt[Row cycle.Cycle | cycle.Wait](rows []*Row, at int) *Row {
	if len(rows) == 0 || at < 0 {
		return nil
	}
	return rows[min(at, len(rows)-1)]
}

func (t *Top) deselect() { t.selectedCycle, t.selectedWait = nil, nil }

// open shows the selected row as it is now, and does not follow it.
func (t *Top) open() {
	if t.showsWaits {
		if waits, at := t.waits(); len(waits) > 0 {
			answer, listing := t.shown.AnswerFor(waits[at]), t.shown.Listing
			t.sheet = func(s Screen) string {
				return s.sections(datedAt(listing, answer, s.whySections(answer, nil, false)))
			}
		}
		return
	}
	if cycles, at := t.cycles(); len(cycles) > 0 {
		t.sheet = func(s Screen) string { return s.cycle(cycles[at]) }
	}
}

func (t *Top) command(name string) {
	t.scroll = 0
	switch name {
	case "?":
		t.sheet = func(s Screen) string { return s.paint(bold, "Keys") + "\n" + topKeys }
	case "enter":
		t.open()
	case "w":
		t.showsWaits = !t.showsWaits
	case "r":
		if t.shown != nil {
			t.sheet = func(s Screen) string { return s.Report(t.shown.Assessment) }
		}
	case "f":
		if t.shown != nil {
			t.sheet = func(s Screen) string { return s.flame(t.shown.Samples()) }
		}
	case "!":
		if shown := t.shown; shown != nil && shown.Stuck != nil {
			t.sheet = func(s Screen) string { return s.stuck(shown.Stuck) }
		}
	case "tab":
		t.ranking++
	case "s":
		t.reordered = !t.reordered
		t.deselect()
	case "/":
		t.typing, t.filter = true, ""
	case "esc":
		t.filter = ""
		t.deselect()
	case "p", "space":
		t.paused = !t.paused && t.live()
	case "t":
		if !t.live() {
			t.board = (t.board + 1) % len(t.boards)
			t.deselect()
			t.shown = t.boards[t.board].Snapshot()
		}
	}
}
