package windows

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"hash/maphash"
	"runtime"
	"slices"
	"sync"
	"weak"

	"k8s.io/utils/lru"
)

const (
	chunkBytes = 256 << 10
	// minSharedBytes is the size below which sharing costs more than it saves.
	minSharedBytes = 4 << 10
	// openChunks is how far behind a write a chunk is taken to be finished. SFTP's writes come out of order.
	openChunks = 8
)

// content is a file's bytes, in chunks that all hosts share. Each but the last is full.
type content struct{ chunks []*chunk }

// chunk has an id once it is shared, and is then never written again.
type chunk struct {
	data []byte
	id   uint64
}

// pool holds the shared chunks, for as long as a file uses them.
var pool = struct {
	sync.Mutex
	byHash map[uint64]weak.Pointer[chunk]
	lastID uint64
}{byHash: map[uint64]weak.Pointer[chunk]{}}

var (
	seed = maphash.MakeSeed()
	// buffers are those of chunks that turned out to be in the pool already.
	buffers = sync.Pool{New: func() any { return new([chunkBytes]byte) }}
	// checksums are by the ids of a file's chunks.
	checksums = lru.New(256)
)

// share returns the one copy of c that all hosts use. c must not be used again.
func (c *chunk) share() *chunk {
	if c.id != 0 || len(c.data) < minSharedBytes {
		return c
	}
	if cap(c.data) == chunkBytes {
		defer buffers.Put((*[chunkBytes]byte)(c.data[:chunkBytes]))
	}
	hash := maphash.Bytes(seed, c.data)
	pool.Lock()
	defer pool.Unlock()
	if known := pool.byHash[hash].Value(); known != nil && bytes.Equal(known.data, c.data) {
		return known
	}
	pool.lastID++
	first := &chunk{data: bytes.Clone(c.data), id: pool.lastID}
	pool.byHash[hash] = weak.Make(first)
	runtime.AddCleanup(first, forget, hash)
	return first
}

func forget(hash uint64) {
	pool.Lock()
	defer pool.Unlock()
	if pool.byHash[hash].Value() == nil {
		delete(pool.byHash, hash)
	}
}

// resized returns a chunk of that size which may be written, padded with zeros.
func (c *chunk) resized(size int) *chunk {
	if c.id != 0 || size > cap(c.data) {
		var data []byte
		if size < chunkBytes/8 {
			data = make([]byte, 0, 2*size)
		} else {
			data = buffers.Get().(*[chunkBytes]byte)[:0]
		}
		c = &chunk{data: append(data, c.data[:min(len(c.data), size)]...)}
	}
	before := len(c.data)
	c.data = c.data[:size]
	clear(c.data[min(before, size):])
	return c
}

func (c *content) size() int64 {
	if len(c.chunks) == 0 {
		return 0
	}
	last := len(c.chunks) - 1
	return int64(last)*chunkBytes + int64(len(c.chunks[last].data))
}

// resize pads with zeros.
func (c *content) resize(size int64) {
	count := int((size + chunkBytes - 1) / chunkBytes)
	c.chunks = slices.Delete(c.chunks, min(count, len(c.chunks)), len(c.chunks))
	for i := max(len(c.chunks)-1, 0); i < count; i++ {
		if i == len(c.chunks) {
			c.chunks = append(c.chunks, &chunk{})
		}
		if want := int(min(size-int64(i)*chunkBytes, chunkBytes)); want != len(c.chunks[i].data) {
			c.chunks[i] = c.chunks[i].resized(want)
		}
	}
}

// writeAt does not go past the end.
func (c *content) writeAt(b []byte, offset int64) {
	for len(b) > 0 {
		i := int(offset / chunkBytes)
		c.chunks[i] = c.chunks[i].resized(len(c.chunks[i].data))
		n := copy(c.chunks[i].data[offset%chunkBytes:], b)
		b, offset = b[n:], offset+int64(n)
		if i >= openChunks {
			c.chunks[i-openChunks] = c.chunks[i-openChunks].share()
		}
	}
}

func (c *content) readAt(b []byte, offset int64) (n int) {
	for size := c.size(); n < len(b) && offset < size; {
		copied := copy(b[n:], c.chunks[offset/chunkBytes].data[offset%chunkBytes:])
		n, offset = n+copied, offset+int64(copied)
	}
	return n
}

// bytes is a copy of it all.
func (c *content) bytes() []byte {
	data := make([]byte, c.size())
	c.readAt(data, 0)
	return data
}

func (c *content) share() {
	for i := range c.chunks {
		c.chunks[i] = c.chunks[i].share()
	}
}

// checksum is the SHA-256 in hex. It is worked out once for all hosts that have the same content.
func (c *content) checksum() string {
	var key []byte
	for _, part := range c.chunks {
		if key = binary.AppendUvarint(key, part.id); part.id == 0 {
			key = append(binary.AppendUvarint(key, uint64(len(part.data))), part.data...)
		}
	}
	if sum, known := checksums.Get(string(key)); known {
		return sum.(string)
	}
	digest := sha256.New()
	for _, part := range c.chunks {
		digest.Write(part.data)
	}
	sum := hex.EncodeToString(digest.Sum(nil))
	if len(c.chunks) > 1 {
		checksums.Add(string(key), sum)
	}
	return sum
}
