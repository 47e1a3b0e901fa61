//go:build unix

package main

import "syscall"

// detached shields a child from the signals that are sent to this process's terminal or group.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
