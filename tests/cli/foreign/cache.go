// Fills a cache in two steps, and writes Go's own profiles after each.
package main

import (
	"net/http/httptest"
	served "net/http/pprof"
	"os"
	"runtime"
	"runtime/pprof"
)

type Cache struct{ entries [][]byte }

var cache Cache
var index, scratch []byte

//go:noinline
func (c *Cache) Put(count int) {
	for i := 0; i < count; i++ {
		c.entries = append(c.entries, newEntry(i))
	}
}

func newEntry(i int) []byte {
	return make([]byte, 4000+i%3000) // in newEntry
}

//go:noinline
func churn() {
	for i := 0; i < 50; i++ {
		scratch = make([]byte, 1<<20)
	}
	scratch = nil
}

func write(profile, path string, debug int) {
	file, err := os.Create(path)
	if err == nil {
		err = pprof.Lookup(profile).WriteTo(file, debug)
	}
	if err != nil || file.Close() != nil {
		panic(err)
	}
}

func main() {
	index = make([]byte, 16<<20)
	cache.Put(2000)
	churn()
	runtime.GC()
	write("heap", "before.pb.gz", 0)
	cache.Put(8000)
	runtime.GC()
	write("heap", "after.pb.gz", 0)
	write("heap", "after.txt", 1)
	write("goroutine", "goroutines.pb.gz", 0)
	write("goroutine", "goroutines.txt", 1)
	answer := httptest.NewRecorder()
	served.Handler("heap").ServeHTTP(answer, httptest.NewRequest("GET", "/?seconds=1", nil))
	if err := os.WriteFile("second.pb.gz", answer.Body.Bytes(), 0o600); err != nil {
		panic(err)
	}
}
