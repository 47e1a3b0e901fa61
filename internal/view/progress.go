package view

import (
	"io"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/schedprobe/schedprobe/internal/view/words"
)

// Progress is a reader that draws how far it has come, if it takes long.
type Progress struct {
	io.Reader
	read, size int64
	draw       func(string)
	next       time.Time
	drawn      bool
}

// NewProgress returns a reader of so many bytes, whose bar is given to draw.
func NewProgress(r io.Reader, size int64, draw func(string)) *Progress {
	return &Progress{Reader: r, size: size, draw: draw, next: time.Now().Add(500 * time.Millisecond)}
}

func (p *Progress) Read(b []byte) (int, error) {
	const width = 30
	n, err := p.Reader.Read(b)
	p.read += int64(n)
	if time.Now().After(p.next) {
		p.next, p.drawn = time.Now().Add(100*time.Millisecond), true
		share := float64(p.read) / float64(max(p.size, p.read, 1))
		done := int(share * width)
		bar := strings.Repeat("█", done) + strings.Repeat("░", width-done)
		p.draw("\r" + bar + " " + words.Percent(share) + ansi.EraseLineRight)
	}
	if err != nil {
		p.Erase()
	}
	return n, err
}

// Erase takes the bar away.
func (p *Progress) Erase() {
	if p.drawn {
		p.drawn = false
		p.draw("\r" + ansi.EraseLineRight)
	}
}
