package main

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// detached separates a child from this process's console, so that neither Ctrl-C nor closing the console ends it.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
}
