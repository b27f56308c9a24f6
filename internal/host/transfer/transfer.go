// Package transfer limits how many hosts are sent files at once, and how fast
// they are sent in all.
package transfer

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// IdleLimit is how long a host may take no data before its turn goes to
	// another. A host that has gone silent then delays no other.
	IdleLimit = 2 * time.Second
	// DefaultTurns is how many hosts receive at once unless someone says otherwise.
	DefaultTurns = 16
	// MaxChunk is the most that one call to Send may ask for.
	MaxChunk = 32 << 10
)

// Rank orders the hosts that wait. The lowest goes first, and equals go in the
// order in which they came.
type Rank int

// Queue gives out turns and bandwidth.
type Queue struct {
	turns     int
	bandwidth *rate.Limiter

	mu     sync.Mutex
	issued uint64
	active int
	// waiting are in the order in which they will go.
	waiting []*Ticket
}

// NewQueue lets that many hosts receive at once. 0 bytes a second is no limit.
func NewQueue(turns int, bytesPerSecond int64) *Queue {
	q := &Queue{turns: turns}
	if bytesPerSecond > 0 {
		// A timer cannot pace single packets on a fast link.
		q.bandwidth = rate.NewLimiter(rate.Limit(bytesPerSecond), int(max(MaxChunk, bytesPerSecond/50)))
	}
	return q
}

// Turns is how many hosts may receive at once.
func (q *Queue) Turns() int { return q.turns }

// BytesPerSecond is the limit for all hosts together, or 0.
func (q *Queue) BytesPerSecond() int64 {
	if q.bandwidth == nil {
		return 0
	}
	return int64(q.bandwidth.Limit())
}

// Ticket is one host's place. A nil Ticket has no limits.
type Ticket struct {
	queue  *Queue
	number uint64
	// sending admits one Send at a time, so that hosts share the bandwidth equally.
	sending sync.Mutex

	// The queue's lock guards the rest.
	rank  Rank
	holds bool
	// granted is closed when the turn comes. It is nil unless the ticket waits.
	granted chan struct{}
	onWait  func(place int)
	idle    *time.Timer
	// sends tells an idle timer that fires late from one that is still meant.
	sends uint64
}

// Ticket takes a place. It holds nothing up until it is used.
func (q *Queue) Ticket(rank Rank) *Ticket {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.issued++
	return &Ticket{queue: q, number: q.issued, rank: rank}
}

// SetRank moves the ticket in the queue.
func (t *Ticket) SetRank(rank Rank) {
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	waits := t.granted != nil && t.rank != rank
	if waits {
		t.dequeue()
	}
	if t.rank = rank; waits {
		t.enqueue()
	}
}

// OnWait has notice called with the ticket's place whenever it begins to wait, or drops
// out of those that get the next turns. notice may be nil, and must not use the queue.
func (t *Ticket) OnWait(notice func(place int)) {
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	t.onWait = notice
	t.tellPlace()
}

// Ask asks for a turn without waiting for it, and returns Place.
func (t *Ticket) Ask() int {
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	t.ask()
	return t.place()
}

// Place is 1 for the ticket that goes next, and 0 for one that does not wait.
func (t *Ticket) Place() int {
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	return t.place()
}

// Keep has a turn that the host holds last that long with no Send.
func (t *Ticket) Keep(limit time.Duration) {
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	if t.holds {
		t.leaveAfter(limit)
	}
}

// Send waits until the host has a turn, and that many bytes may go.
func (t *Ticket) Send(ctx context.Context, bytes int) error {
	if t == nil {
		return nil
	}
	t.sending.Lock()
	defer t.sending.Unlock()
	err := t.awaitTurn(ctx)
	if limit := t.queue.bandwidth; err == nil && limit != nil {
		err = limit.WaitN(ctx, bytes)
	}
	if err != nil {
		t.Rest()
		return err
	}
	t.Keep(IdleLimit)
	return nil
}

// Hold waits until the host has a turn, which it keeps until Rest. It is for a host that fetches files itself.
func (t *Ticket) Hold(ctx context.Context) error {
	t.sending.Lock()
	defer t.sending.Unlock()
	err := t.awaitTurn(ctx)
	if err != nil {
		t.Rest()
	}
	return err
}

// Rest gives up the turn. A later Send waits for another.
func (t *Ticket) Rest() {
	if t == nil {
		return
	}
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	t.leave()
}

// awaitTurn leaves the turn with no limit.
func (t *Ticket) awaitTurn(ctx context.Context) error {
	for q := t.queue; ; {
		q.mu.Lock()
		t.ask()
		t.stopIdleTimer()
		granted := t.granted
		q.mu.Unlock()
		if granted == nil {
			return nil
		}
		select {
		case <-granted:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// The rest is called under the queue's lock.

func (t *Ticket) ask() {
	if !t.holds && t.granted == nil {
		t.granted = make(chan struct{})
		t.enqueue()
	}
}

func (t *Ticket) position() int {
	i, _ := slices.BinarySearchFunc(t.queue.waiting, t, func(a, b *Ticket) int { return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.number, b.number)) })
	return i
}

func (t *Ticket) place() int {
	if t.granted == nil {
		return 0
	}
	return t.position() + 1
}

func (t *Ticket) tellPlace() {
	if t.granted != nil && t.onWait != nil {
		t.onWait(t.place())
	}
}

func (t *Ticket) enqueue() {
	q, i := t.queue, t.position()
	q.waiting = slices.Insert(q.waiting, i, t)
	q.grant()
	t.tellPlace()
	if i < q.turns && q.turns < len(q.waiting) {
		q.waiting[q.turns].tellPlace()
	}
}

func (t *Ticket) dequeue() {
	i := t.position()
	t.queue.waiting = slices.Delete(t.queue.waiting, i, i+1)
}

func (t *Ticket) leaveAfter(limit time.Duration) {
	t.stopIdleTimer()
	sends := t.sends
	t.idle = time.AfterFunc(limit, func() {
		t.queue.mu.Lock()
		defer t.queue.mu.Unlock()
		if t.sends == sends {
			t.leave()
		}
	})
}

func (t *Ticket) stopIdleTimer() {
	if t.sends++; t.idle != nil {
		t.idle.Stop()
	}
}

func (t *Ticket) leave() {
	if t.stopIdleTimer(); t.granted != nil {
		t.dequeue()
		t.granted = nil
	}
	if t.holds {
		t.holds = false
		t.queue.active--
		t.queue.grant()
	}
}

func (q *Queue) grant() {
	for ; q.active < q.turns && len(q.waiting) > 0; q.active++ {
		first := q.waiting[0]
		first.dequeue()
		close(first.granted)
		first.granted, first.holds = nil, true
		first.leaveAfter(IdleLimit)
	}
}
