// Command stalls runs thousands of fast cycles a second. For each line of stdin,
// such as "lock 300ms", one of them stalls in that way. The program answers once the stall
// is over, or as it begins if the line has the word "hang". If the line has the word
// "between", the stall happens between two cycles.
package main

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"time"
)

type order struct {
	stall   func(time.Duration)
	length  time.Duration
	between bool
}

var sink int

//go:noinline
func cycle(o order) {
	for start := time.Now(); time.Since(start) < 100*time.Microsecond; {
		sink++
	}
	if o.stall != nil && !o.between {
		o.stall(o.length)
	}
}

//go:noinline
func loop(orders <-chan order, done chan<- struct{}) {
	for {
		var o order
		select {
		case o = <-orders:
		default:
			time.Sleep(100 * time.Microsecond)
		}
		cycle(o)
		if o.between {
			o.stall(o.length)
		}
		if o.stall != nil {
			done <- struct{}{}
		}
	}
}

func main() {
	orders, done := make(chan order), make(chan struct{}, 1)
	go loop(orders, done)
	fmt.Println("{}")
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		words := strings.Fields(lines.Text())
		o := order{between: strings.Contains(lines.Text(), "between"), stall: stalls[words[0]]}
		o.length, _ = time.ParseDuration(words[1])
		if prepare := preparations[words[0]]; prepare != nil {
			prepare()
		}
		orders <- o
		if !strings.Contains(lines.Text(), "hang") {
			<-done
		}
		fmt.Printf(`{"unlocks": %d}`+"\n", unlocks.Load())
	}
}
