// usage: server [RATE]. A server that reads commands from stdin, and answers each with "done".
package main

import (
	"bufio"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
	"strings"
)

type session struct {
	name    string
	history []int64
}

var (
	sessions = map[int]*session{}
	pages    [][]byte
	ballast  []byte
	scratch  []byte
	text     = strings.Repeat("x", 4096)
)

// It is small enough to be inlined.
func filled(size int) []byte {
	bytes := make([]byte, size)
	for i := 0; i < size; i += 512 {
		bytes[i] = 1
	}
	return bytes
}

func repeat(value int64, count int) []int64 {
	all := make([]int64, count)
	for i := range all {
		all[i] = value
	}
	return all
}

//go:noinline
func openSession() {
	id := len(sessions)
	sessions[id] = &session{strings.Repeat("n", 100), repeat(int64(id+1), 120)} // sessions
}

//go:noinline
func cachePage() { pages = append(pages, filled(100000)) }

//go:noinline
func render() { scratch = filled(20000) }

//go:noinline
func remember(text string) { pages = append(pages, []byte(text)) } // the leak

//go:noinline
func reserve() { ballast = make([]byte, 256<<20) }

func main() {
	if len(os.Args) > 1 {
		runtime.MemProfileRate, _ = strconv.Atoi(os.Args[1])
	}
	fmt.Println("done")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); fmt.Println("done") {
		switch words := strings.Fields(lines.Text()); words[0] {
		case "fill":
			for i := 0; i < 20000; i++ {
				openSession()
				if i%100 == 0 {
					cachePage()
				}
			}
		case "churn":
			for i := 0; i < 1000; i++ {
				render()
			}
		case "litter":
			for i := 0; i < 100; i++ {
				render()
			}
		case "reserve":
			reserve()
		case "block":
			for i := 0; i < 10000; i++ {
				go func() { select {} }()
			}
		case "leak":
			for i := 0; i < 1000; i++ {
				remember(text)
				if i%10 == 0 {
					render()
				}
			}
		case "collect":
			runtime.GC()
		case "write":
			file, _ := os.Create(words[1])
			pprof.WriteHeapProfile(file)
			file.Close()
		}
	}
}
