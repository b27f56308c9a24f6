package transfer

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func send(t *testing.T, ticket *Ticket, bytes int) {
	t.Helper()
	if err := ticket.Send(t.Context(), bytes); err != nil {
		t.Error(err)
	}
}

func TestTheLowestRankGoesFirstAndEqualsKeepTheirOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := NewQueue(1, 0)
		holder := q.Ticket(9)
		send(t, holder, 1)
		var order []int
		var all sync.WaitGroup
		var tickets []*Ticket
		for i, rank := range []Rank{2, 1, 2, 0, 5} {
			ticket := q.Ticket(rank)
			tickets = append(tickets, ticket)
			all.Go(func() {
				send(t, ticket, 1)
				order = append(order, i)
				ticket.Rest()
			})
		}
		synctest.Wait()
		if len(order) > 0 {
			t.Fatalf("%v went while the only turn was held", order)
		}
		tickets[4].SetRank(-1)
		holder.Rest()
		if all.Wait(); !slices.Equal(order, []int{4, 3, 1, 0, 2}) {
			t.Errorf("the order was %v", order)
		}
	})
}

func TestAllHostsShareTheBandwidth(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const hosts, chunks, perSecond = 6, 10, 4 * MaxChunk
		q, began := NewQueue(2, perSecond), time.Now()
		var all sync.WaitGroup
		for range hosts {
			all.Go(func() {
				ticket := q.Ticket(0)
				defer ticket.Rest()
				for range chunks {
					send(t, ticket, MaxChunk)
				}
			})
		}
		all.Wait()
		// The clock is the test's own. The first chunk does not wait.
		if got, want := time.Since(began), (hosts*chunks-1)*time.Second/4; got != want {
			t.Errorf("took %v, want %v", got, want)
		}
	})
}

func TestASilentHostLosesItsTurnAndASlowLinkDoesNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := NewQueue(1, MaxChunk/16)
		slow, other := q.Ticket(1), q.Ticket(0)
		send(t, slow, MaxChunk)
		began := time.Now()
		go send(t, slow, MaxChunk)
		synctest.Wait()
		send(t, other, 0)
		if got, want := time.Since(began), 16*time.Second+IdleLimit; got != want {
			t.Errorf("the turn passed after %v, want %v", got, want)
		}
	})
}

func TestAHostThatGivesUpLeavesTheQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := NewQueue(1, 0)
		holder := q.Ticket(0)
		send(t, holder, 1)
		ctx, cancel := context.WithTimeout(t.Context(), IdleLimit/2)
		defer cancel()
		if err := q.Ticket(0).Send(ctx, 1); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("got %v", err)
		}
		holder.Rest()
		began := time.Now()
		if send(t, q.Ticket(1), 1); time.Since(began) != 0 {
			t.Error("the turn went to a host that had left")
		}
	})
}

func TestATicketKnowsItsPlaceAndKeepsItAfterALapse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := NewQueue(1, 0)
		tickets := []*Ticket{q.Ticket(1), q.Ticket(1), q.Ticket(1), q.Ticket(0)}
		places := func(want ...int) {
			t.Helper()
			var got []int
			for _, ticket := range tickets {
				got = append(got, ticket.Ask())
			}
			for i, ticket := range tickets {
				got[i] = ticket.Place()
			}
			if !slices.Equal(got, want) {
				t.Errorf("the places are %v, want %v", got, want)
			}
		}
		places(0, 2, 3, 1)
		tickets[2].SetRank(-1)
		places(0, 3, 1, 2)
		tickets[0].Keep(IdleLimit / 4)
		time.Sleep(IdleLimit / 2)
		places(2, 3, 0, 1)
	})
}

func TestATicketHearsWhenOthersPushItOutOfTheNextTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := NewQueue(1, 0)
		q.Ticket(0).Ask()
		var heard []int
		ticket := q.Ticket(5)
		ticket.OnWait(func(place int) { heard = append(heard, place) })
		ticket.Ask()
		q.Ticket(1).Ask()
		if !slices.Equal(heard, []int{1, 2}) {
			t.Errorf("it heard of the places %v", heard)
		}
	})
}
