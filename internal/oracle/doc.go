// Package oracle tests that probe never shows a wrong thing as right. It has only tests.
//
// A simulated scheduler, which notes the truth of all that it does, runs on a simulated
// clock above a simulated kernel. The kernel writes records as bpf/probe.c does, and the
// real pipeline takes them to every output. The tests then compare each thing that is
// shown with the truth: an exact figure must equal it, a bound must hold, and a denial
// must not be false. Of each sort of interval, 90% in all runs together must hold it.
//
// A seed decides the load, the flags, the losses and the values that cannot be read:
//
//	go test ./internal/oracle                                # a few hundred seeds
//	go test ./internal/oracle -v -timeout 2h -seeds 10000    # more, with a table of what was checked
//	go test ./internal/oracle -v -run Oracle -seed 1234      # one, with its scenario and its report
//
// The truth is worked out without the code that is tested. The simulation takes only the
// plan from it, which says where each value lies in a record.
package oracle
