package main

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// detached keeps a child from this process's console, and so from its Ctrl-C and its closing.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
}
