// Never reads its heap profile, so the linker turns that off. It waits for stdin to end.
package main

import "os"

var kept [][]byte

func main() {
	for i := 0; i < 10000; i++ {
		kept = append(kept, make([]byte, 4096))
		kept[i][0] = 1
	}
	os.Stdout.WriteString("done\n")
	os.Stdin.Read(make([]byte, 1))
}
