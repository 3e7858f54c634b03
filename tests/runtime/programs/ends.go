// usage: ends STATUS|panic|term. Only the panic ends by runtime.exit; the others pass no hook.
package main

// #include <stdlib.h>
import "C"

import (
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

func main() {
	C.malloc(100)
	pattern := os.Getenv("DMPROF_OUTPUT") + "/ends." + strconv.Itoa(os.Getpid()) + ".*.heap"
	for dumps := []string(nil); len(dumps) == 0; dumps, _ = filepath.Glob(pattern) {
		time.Sleep(10 * time.Millisecond)
	}
	if os.Args[1] == "term" {
		syscall.Kill(os.Getpid(), syscall.SIGTERM)
		time.Sleep(time.Minute)
	}
	status, err := strconv.Atoi(os.Args[1])
	if err != nil {
		panic(err)
	}
	syscall.RawSyscall(syscall.SYS_EXIT_GROUP, uintptr(status), 0, 0)
}
