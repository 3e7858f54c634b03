// Fills Go's heap. It uses cgo so that it is linked dynamically, and can be recorded.
package main

// #include <stdlib.h>
import "C"

var kept [][]byte

func main() {
	for i := 0; i < 400; i++ {
		block := make([]byte, 100000)
		for k := range block {
			block[k] = 1
		}
		kept = append(kept, block)
	}
	C.exit(0)
}
