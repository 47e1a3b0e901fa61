package remote

import (
	"io"

	"github.com/schedprobe/schedprobe/kubectl-probe/internal/problem"
)

// An output stores its first error and does not return it, since client-go would only log it.
type output struct {
	what      string
	to        io.Writer
	onFailure func()
	err       error
}

func (o *output) Write(b []byte) (int, error) {
	if o.err != nil {
		return len(b), nil
	}
	if _, err := o.to.Write(b); err != nil {
		const fix = "free some space or write elsewhere; the complete lines written so far are valid"
		o.err = &problem.Error{Step: "write " + o.what, Cause: err, Fix: fix}
		o.onFailure()
	}
	return len(b), nil
}
