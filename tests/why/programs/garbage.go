// Keeps a table, and makes garbage too slowly for the collector to run.
package main

import (
	"bytes"
	"time"
)

var reply []byte

func main() {
	table := bytes.Repeat([]byte{1}, 60<<20)
	println("ready")
	for i := 0; i < 3000; i++ {
		reply = bytes.Repeat([]byte{1}, 100000)
		time.Sleep(50 * time.Millisecond)
	}
	println(table[1])
}
