// Package oracle tests that probe never shows a wrong thing as right. It has only tests.
//
// A simulated scheduler runs on a simulated clock and kernel, and notes all that it does.
// Those notes are the truth. The kernel writes records as bpf/probe.c does, and the real
// pipeline takes them to every output. The tests then compare each claim that is shown with
// the truth. An exact figure must equal it, a bound must hold, and a denial (a claim that
// something did not happen) must be true. An estimate's interval may miss, but for each topic,
// 90% of the intervals of all runs together must contain the truth.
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
