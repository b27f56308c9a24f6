//go:build bench

package bench

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
)

type series struct {
	name, colour string
	of           func(*scale) samples
}

// writePlot draws medians, with a bar from the lowest to the highest run.
func writePlot(t testing.TB, sizes ...*scale) {
	const width, height, top = 300.0, 200.0, 40.0
	var svg strings.Builder
	draw := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	draw(`<svg xmlns="http://www.w3.org/2000/svg" width="760" height="290" font-family="sans-serif" font-size="12">`)
	draw(`<rect width="760" height="290" fill="white"/>`)
	panel := func(left float64, title string, all ...series) {
		largest := sizes[len(sizes)-1]
		var highest float64
		for _, s := range all {
			highest = max(highest, slices.Max(s.of(largest)))
		}
		step := math.Pow(10, math.Floor(math.Log10(highest/2)))
		step *= math.Ceil(highest / step / 5)
		ceiling := step * math.Ceil(highest/step)
		x := func(hosts int) float64 { return left + width*float64(hosts)/float64(largest.hosts) }
		y := func(value float64) float64 { return top + height*(1-value/ceiling) }
		draw(`<text x="%.0f" y="22" font-weight="bold">%s</text>`, left, title)
		for value := 0.0; value <= ceiling; value += step {
			draw(`<path d="M%.0f %.1fh%.0f" stroke="#ddd"/><text x="%.0f" y="%.1f" text-anchor="end">%g</text>`, left, y(value), width, left-6, y(value)+4, value)
		}
		for _, size := range sizes {
			draw(`<text x="%.0f" y="%.0f" text-anchor="middle">%d</text>`, x(size.hosts), top+height+16, size.hosts)
		}
		draw(`<text x="%.0f" y="%.0f" text-anchor="middle">Simulated hosts</text>`, left+width/2, top+height+36)
		for i, s := range all {
			var points []string
			for _, size := range sizes {
				values := s.of(size)
				points = append(points, fmt.Sprintf("%.1f,%.1f", x(size.hosts), y(values.median())))
				draw(`<circle cx="%.1f" cy="%.1f" r="3" fill="%s"/><path d="M%.1[1]f %.1[4]fV%.1[5]f" stroke="%[3]s"/>`,
					x(size.hosts), y(values.median()), s.colour, y(slices.Min(values)), y(slices.Max(values)))
			}
			draw(`<polyline points="%s" fill="none" stroke="%s" stroke-width="2"/>`, strings.Join(points, " "), s.colour)
			draw(`<text x="%.0f" y="%.0f" fill="%s">%s</text>`, left+8, top+16+16*float64(i), s.colour, s.name)
		}
	}
	panel(50, "Time (s)",
		series{"Join", "#1f6feb", func(s *scale) samples { return s.joins.seconds() }},
		series{"Rollout at 10%", "#bc4c00", func(s *scale) samples { return s.rollouts.seconds() }})
	panel(430, "Operator's memory (MB)", series{"Peak resident", "#1a7f37", func(s *scale) samples { return s.memory }})
	draw(`</svg>`)
	check(t, os.WriteFile(*plotFile, []byte(svg.String()), 0o644))
}
