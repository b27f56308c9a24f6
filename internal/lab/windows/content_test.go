package windows

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestFilesThatShareChunksBehaveAsPlainBytes(t *testing.T) {
	random, noise := rand.New(rand.NewPCG(7, 0)), make([]byte, (openChunks+3)*chunkBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	files, plain := make([]content, 3), make([][]byte, 3)
	resize := func(i, size int) {
		files[i].resize(int64(size))
		plain[i] = append(plain[i][:min(size, len(plain[i]))], make([]byte, max(size-len(plain[i]), 0))...)
	}
	for step := range 200 {
		i, from := random.IntN(len(files)), random.IntN(len(noise))>>random.IntN(12)
		switch random.IntN(4) {
		case 0:
			resize(i, from)
		case 1:
			files[i].share()
		default:
			// Each file gets the same bytes at the same place, and so comes to share them.
			part := noise[from : from+random.IntN(len(noise)-from)]
			resize(i, max(len(plain[i]), from+len(part)))
			files[i].writeAt(part, int64(from))
			copy(plain[i][from:], part)
		}
		for j := range files {
			if !bytes.Equal(files[j].bytes(), plain[j]) {
				t.Fatalf("after step %d, file %d has other bytes", step, j)
			}
		}
		if got, want := files[i].checksum(), fmt.Sprintf("%x", sha256.Sum256(plain[i])); got != want {
			t.Fatalf("after step %d, the checksum is %s, want %s", step, got, want)
		}
	}
}
