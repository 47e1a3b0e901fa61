package target

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/diag"
)

// OpenMemory opens the process's memory for reading, which neither stops nor
// changes it. It also returns the address at which the program was entered.
func (p *Process) OpenMemory() (_ *os.File, entry uint64, _ error) {
	auxv, err := p.readAuxv()
	// A process has its new executable a moment before it has its new auxv.
	for tries := 0; err == nil && entryIn(auxv) == 0 && tries < 100; tries++ {
		time.Sleep(2 * time.Millisecond)
		auxv, err = p.readAuxv()
	}
	var memory *os.File
	if err == nil {
		memory, err = os.Open(fmt.Sprintf("/proc/%d/mem", p.PID))
	}
	step := fmt.Sprint("read the memory of pid ", p.PID)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, 0, &diag.Error{Step: step, Cause: fs.ErrPermission, Fix: accessFix()}
	case err != nil:
		return nil, 0, &diag.Error{Step: step, Cause: err}
	case p.Exited(): // The files may then be those of its pid's next owner.
		_ = memory.Close()
		return nil, 0, &diag.Error{Step: step, Cause: errExited}
	}
	p.auxv = auxv
	return memory, entryIn(auxv), nil
}

func (p *Process) readAuxv() ([]byte, error) { return os.ReadFile(fmt.Sprintf("/proc/%d/auxv", p.PID)) }

// entryIn returns the AT_ENTRY of an auxiliary vector, or 0.
func entryIn(auxv []byte) uint64 {
	const atEntry = 9
	for pair := range slices.Chunk(auxv, 16) {
		if len(pair) == 16 && binary.NativeEndian.Uint64(pair) == atEntry {
			return binary.NativeEndian.Uint64(pair[8:])
		}
	}
	return 0
}
