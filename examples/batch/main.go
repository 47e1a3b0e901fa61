// Command batch is a small scheduler that probe knows nothing of. Its cycle is one
// pass over every job, made of actions behind an interface. docs/profiles.md writes
// a profile for it.
package main

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"time"
)

func main() {
	stepped := flag.Bool("stepped", false, "make one pass for each line of stdin, and print the totals")
	flag.Parse()
	s := &Scheduler{actions: []Action{&Release{}, &Allocate{}}}
	for i := 0; i < 50; i++ {
		s.nodes = append(s.nodes, &Node{Name: fmt.Sprint("node-", i), Free: 16, Cordoned: i%10 == 0})
	}
	for i, size := range []int{2, 4, 64} {
		job := &Job{Name: []string{"build", "render", "train"}[i]}
		for t := 0; t < 3; t++ {
			job.Tasks = append(job.Tasks, &Task{Name: fmt.Sprint(job.Name, "-", t), Size: size})
		}
		s.jobs = append(s.jobs, job)
	}

	lines := bufio.NewScanner(os.Stdin)
	s.Run(func() bool {
		if *stepped {
			return json.NewEncoder(os.Stdout).Encode(s.totals) == nil && lines.Scan()
		}
		time.Sleep(time.Second)
		return true
	})
}
