// usage: ending return|exit|signal. Ends while goroutines are busy, on their small stacks. One of
// them prints a line if it lives to see the main thread wait for the last dump.
package main

// static void nothing(void) {}
import "C"

import (
	"bytes"
	"os"
	"runtime"
	"sync/atomic"
	"syscall"
)

var isEnding, looks int32

func init() { runtime.LockOSThread() }

// Go itself never sleeps with signals blocked.
func isMainWaiting() bool {
	status, _ := os.ReadFile("/proc/self/status")
	return bytes.Contains(status, []byte("State:\tS")) &&
		bytes.Contains(status, []byte("SigBlk:\tffff"))
}

func watch() {
	for {
		atomic.AddInt32(&looks, 1)
		if atomic.LoadInt32(&isEnding) == 1 && isMainWaiting() && isMainWaiting() {
			println("outlived main")
			return
		}
	}
}

func main() {
	C.nothing()
	runtime.GOMAXPROCS(4)
	go watch()
	go watch()
	for atomic.LoadInt32(&looks) == 0 {
	}
	if os.Args[1] == "signal" {
		syscall.Kill(os.Getpid(), syscall.SIGTERM)
		select {}
	}
	atomic.StoreInt32(&isEnding, 1)
	if os.Args[1] == "exit" {
		os.Exit(3)
	}
}
