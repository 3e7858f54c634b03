// usage: mixed STATUS|wait. Leaks in C's heap and in Go's, after a line of stdin if it is to wait.
package main

/*
#include <stdlib.h>
#include <string.h>
static size_t query(const char *text) { return strlen(text); }
static void keep(size_t size) { static void *volatile last; last = memset(malloc(size), 1, size); }
*/
import "C"

import (
	"os"
	"strconv"
	"strings"
	"unsafe"
)

var kept [][]byte

//go:noinline
func lookupUser(text string) { C.query(C.CString(text)) } // the leak

// It is small enough to be inlined.
func openHandle() { C.keep(1000) }

//go:noinline
func logEvent(text string) {
	c := C.CString(text)
	defer C.free(unsafe.Pointer(c))
	C.query(c)
}

//go:noinline
func remember(text string) { kept = append(kept, []byte(text)) }

func main() {
	waits := os.Args[1] == "wait"
	if waits {
		os.Stdout.WriteString("done\n")
		os.Stdin.Read(make([]byte, 100))
	}
	text := strings.Repeat("x", 8191)
	for i := 0; i < 6000; i++ {
		lookupUser(text)
		openHandle()
		logEvent(text)
		remember(text)
	}
	if waits {
		os.Stdout.WriteString("done\n")
		os.Stdin.Read(make([]byte, 100))
	}
	if status, _ := strconv.Atoi(os.Args[1]); status != 0 {
		os.Exit(status)
	}
}
