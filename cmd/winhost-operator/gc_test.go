package main

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func TestTheCollectorsPaceFollowsTheHeap(t *testing.T) {
	await := func(want func(percent uint64) bool) {
		t.Helper()
		percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		for range 1000 {
			runtime.GC()
			if metrics.Read(percent); want(percent[0].Value.Uint64()) {
				return
			}
			time.Sleep(10 * time.Millisecond)
		}
		t.Fatalf("the percentage stays at %d", percent[0].Value.Uint64())
	}
	paceCollections()
	large := make([]byte, 3*heapGrowth)
	await(func(percent uint64) bool { return percent == minGCPercent })
	runtime.KeepAlive(large)
	await(func(percent uint64) bool { return percent > 100 && percent <= maxGCPercent })
}
