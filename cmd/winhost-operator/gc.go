package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// A small heap would be collected several times a second while hosts are sent
// files, and a large one cannot afford to double. So it may grow by heapGrowth
// between collections, within these percentages.
const (
	heapGrowth                 = 64 << 20
	minGCPercent, maxGCPercent = 60, 300
)

func gcPercent(liveBytes uint64) int {
	return int(min(max(100*heapGrowth/max(liveBytes, 1), minGCPercent), maxGCPercent))
}

// paceCollections sets the collector's percentage now, and after each collection.
func paceCollections() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(gcPercent(live[0].Value.Uint64()))
	// An object that holds a pointer is never batched with others that could outlive it.
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollections() }, struct{}{})
}
