package agent

import (
	"context"
	"log/slog"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
)

// Logger returns a diag.Notify that writes each notice to a log, with its fix as an attribute.
func Logger(log *slog.Logger) diag.Notify {
	return func(n diag.Notice) {
		level := slog.LevelInfo
		if n.Warning {
			level = slog.LevelWarn
		}
		var attributes []slog.Attr
		if n.Fix != "" {
			attributes = append(attributes, slog.String("fix", n.Fix))
		}
		log.LogAttrs(context.Background(), level, cycle.Printable(n.Text), attributes...)
	}
}
