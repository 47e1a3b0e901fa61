package remote

import (
	"io"

	"github.com/schedprobe/schedprobe/kubectl-probe/internal/problem"
)

// An output keeps its first error to itself, since client-go would only log it.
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
		const fix = "make room there or write elsewhere; the whole lines so far are good"
		o.err = &problem.Error{Step: "write " + o.what, Cause: err, Fix: fix}
		o.onFailure()
	}
	return len(b), nil
}
