package diag

// A Notice tells the user something while probe goes on.
type Notice struct {
	// Warning is set if results are missing or in doubt.
	Warning bool
	Text    string
	// Fix says what to do about it. It may be empty.
	Fix string
}

// Notify shows a notice. It must not block.
type Notify func(Notice)

// Warning returns the notice for an error that does not end the work.
func Warning(err error) Notice { return Notice{Warning: true, Text: err.Error(), Fix: FixOf(err)} }
