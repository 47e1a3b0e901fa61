// Command stress puts much of the standard library to work, under garbage collection,
// stack growth, signals and panics. For each seed on stdin it prints a digest of all
// that it worked out, which depends on nothing else.
package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"go/format"
	"io"
	"math"
	"math/big"
	"math/rand"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"runtime/pprof"
	"sort"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"text/template"
	"time"
)

type record struct {
	Name   string
	Weight float64
	Parts  []record
}

func generate(r *rand.Rand, depth int) record {
	made := record{Name: strconv.FormatUint(r.Uint64(), 36), Weight: math.Exp(r.NormFloat64())}
	for i := 0; i < depth; i++ {
		made.Parts = append(made.Parts, generate(r, depth-1))
	}
	return made
}

var jobs = []func(*rand.Rand) any{
	func(r *rand.Rand) any {
		text, _ := json.Marshal(generate(r, 2))
		var back record
		return []any{json.Unmarshal(text, &back), back}
	},
	func(r *rand.Rand) any {
		var packed bytes.Buffer
		w, _ := gzip.NewWriterLevel(&packed, gzip.HuffmanOnly)
		fmt.Fprint(w, generate(r, 1))
		_ = w.Close()
		unpacked, _ := gzip.NewReader(&packed)
		text, err := io.ReadAll(unpacked)
		return []any{text, err}
	},
	func(r *rand.Rand) any {
		words := regexp.MustCompile(`[a-m]+\d`).FindAllString(fmt.Sprint(generate(r, 2)), -1)
		sort.Strings(words)
		return words
	},
	func(r *rand.Rand) any {
		base := big.NewInt(r.Int63())
		modulus := new(big.Int).Lsh(big.NewInt(r.Int63()|1), 200)
		return new(big.Int).Exp(base, big.NewInt(65537), modulus)
	},
	func(r *rand.Rand) any {
		var source strings.Builder
		const program = `package p;{{range .Parts}}var x{{.Name}}={{.Weight}};{{end}}`
		_ = template.Must(template.New("").Parse(program)).Execute(&source, generate(r, 2))
		text, err := format.Source([]byte(source.String()))
		return []any{text, err}
	},
	func(r *rand.Rand) any { return descend(r, 300) },
}

// descend outgrows the stack, faults at the bottom, and recovers on the way up.
func descend(r *rand.Rand, depth int) (sum int) {
	var pad [64]int
	pad[depth%len(pad)] = r.Intn(1000)
	if depth == 0 {
		var nothing *record
		return len(nothing.Name)
	}
	if depth%100 == 0 {
		defer func() {
			sum += len(fmt.Sprint(recover()))
			if depth == 100 {
				panic(sum)
			}
		}()
	}
	return descend(r, depth-1) + pad[depth%len(pad)]
}

func work(seed int64) [sha256.Size]byte {
	results := make([]string, len(jobs))
	var all sync.WaitGroup
	for i := range jobs {
		all.Add(1)
		go func(i int) {
			defer all.Done()
			results[i] = fmt.Sprint(jobs[i](rand.New(rand.NewSource(seed))))
		}(i)
	}
	runtime.GC()
	all.Wait()
	return sha256.Sum256([]byte(strings.Join(results, "")))
}

func main() {
	_ = pprof.StartCPUProfile(io.Discard) // The profiler's signal handler walks the stack.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGUSR1)
	go func() {
		for range time.Tick(20 * time.Millisecond) {
			_ = syscall.Kill(os.Getpid(), syscall.SIGUSR1)
		}
	}()
	fmt.Println("{}")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		seed, _ := strconv.ParseInt(lines.Text(), 10, 64)
		fmt.Printf("{\"digest\": \"%x\"}\n", work(seed))
	}
}
