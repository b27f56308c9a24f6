// Package session is what the operator holds in memory for each host. All of it
// can be had again, so a restart loses nothing.
package session

import (
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/env"
	"github.com/winhost-dev/winhost/controllers/internal/job"
	"github.com/winhost-dev/winhost/internal/agent/protocol"
	"github.com/winhost-dev/winhost/internal/host/transfer"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
	"github.com/winhost-dev/winhost/internal/plan"
)

// Session is one host's. Only that host's passes touch it.
type Session struct {
	uid types.UID
	// Began is the time of the first pass, and FirstInspection when the host has its turn after that.
	Began, FirstInspection time.Time
	// Access, Scope and Generations are what the rest was learnt under.
	Access, Scope, Generations string

	// RecordRead means that the API server has been asked for the record, if memory lacked it.
	RecordRead bool

	// Conn belongs to Call while that runs.
	Conn env.Conn
	Call *Call
	// Ticket is the place of the host's uploads, for as long as one call follows
	// another. Round is how many rounds of slots were ahead when it began to stage.
	Ticket *transfer.Ticket
	Round  int
	Pods   *PodWatch
	// HeardAt is when a call last ended well.
	HeardAt time.Time

	// Seen has no Report while the host's state is unknown.
	Seen   plan.Observed
	SeenAt time.Time
	// InspectAt is when the report gets too old.
	InspectAt time.Time
	// AskedAt is when a fresh inspection was last wanted. An earlier call does not do.
	AskedAt        time.Time
	ReconcileToken string
	// CheckScripts has the next inspection run their checks.
	CheckScripts bool
	Challenge    []byte
	// CertificateRequest is for the key that waits on the host.
	CertificateRequest string

	// Desired spares most passes the planning, which is most of their work.
	Desired Memo[Planned]

	// Rotation is the last change of SSH key that an inspection took on.
	Rotation *Rotation

	// LastFailure is the last call's, until one like it succeeds.
	LastFailure *Failure
	// RepairFailed lets a new revision go ahead of a repair that does not work.
	RepairFailed bool
	// SettingsLacking is whether the last report lacked a setting that needs no restart.
	SettingsLacking bool
	// UnwellSince is when the present problem, or wait for the Node, began.
	UnwellSince time.Time

	// StatusVersion is the host's resourceVersion after the last write to its status, at StatusAt.
	StatusVersion string
	StatusAt      time.Time
	// Unwritten is a status that has been held back since UnwrittenAt. The next pass goes on from it.
	Unwritten   *v1.WindowsHostStatus
	UnwrittenAt time.Time
	// Step is the reason that the last pass ended with, and StepAt when that began.
	Step   v1.Reason
	StepAt time.Time
	// NodeVersion is the newest resourceVersion seen of the Node.
	NodeVersion string
	// NodeInDoubt has the next read go past the cache.
	NodeInDoubt bool
	NodeReady   bool
	NodeBoot    string
	// Written are the version annotations as winhost last left them on the Node WrittenOn.
	Written   map[string]string
	WrittenOn types.UID
	// RebootRequired is what the Node's annotation should say.
	RebootRequired bool
	// CertificateEnd is of the kubelet's certificate. Scrapes read it too.
	CertificateEnd atomic.Pointer[time.Time]
}

// Kinds of call that the agent does not know by these names.
const (
	// CallPing needs no agent.
	CallPing protocol.Call = "ping"
	// CallChange is a protocol.CallJob whose job changes the machine.
	CallChange protocol.Call = "change"
)

// Call is a job that talks to the host. A host has one at a time.
type Call struct {
	Kind  protocol.Call
	Job   *job.Job[Result]
	Began time.Time
	// While is the host's status while the call runs.
	While outcome.Outcome
	// Repairs means that it is for what is installed, and not for what the spec asks.
	Repairs bool
	// Stages means that it sends files, or is the inspection that comes before that.
	Stages bool
	// Place is the one in the queue for a transfer that status shows, until PlaceUntil.
	Place      int
	PlaceUntil time.Time
}

// Is reports whether there is a call of that kind.
func (c *Call) Is(kind protocol.Call) bool { return c != nil && c.Kind == kind }

// Disruptive reports whether there is a call that must be seen through, since
// the agent would go on without us.
func (c *Call) Disruptive() bool {
	return slices.ContainsFunc([]protocol.Call{protocol.CallActivate, protocol.CallConclude, protocol.CallRemove, protocol.CallReboot, CallChange}, c.Is)
}

// Result is how a call ended.
type Result struct {
	Conn  env.Conn
	Reply *protocol.Reply
	Err   error
	Ended time.Time
}

// Failure is a call that failed, and when to try again.
type Failure struct {
	Outcome outcome.Outcome
	Kind    protocol.Call
	// Interrupted is the step whose outcome is unknown, if there is one.
	Interrupted    string
	Since, RetryAt time.Time
}

// Of reports whether there is a failure of that kind of call.
func (f *Failure) Of(kind protocol.Call) bool { return f != nil && f.Kind == kind }

// Rotation is a change of SSH key. It rides on inspections, so that it holds
// up no other change, and a failure is tried again at the next.
type Rotation struct {
	// Keys names the two credentials, and Access the account that they are for.
	Keys, Access string
	// Last is written by the inspection's job.
	Last atomic.Pointer[RotationResult]
}

// RotationResult is how a rotation was last tried.
type RotationResult struct {
	Err error
	// BootID is the boot that a success holds for. A cloud's user data may put
	// the old key back at the next.
	BootID string
}

// PodWatch brings a pass as soon as the pods that a node waits for have
// changed. The operator caches no pods, since a cluster has so many.
type PodWatch struct {
	Job *job.Job[struct{}]
	// Of is what is watched, and Why how things stood when the watch began.
	Of, Why string
}

// StopWatching ends any watch of pods.
func (s *Session) StopWatching() {
	if s.Pods != nil {
		s.Pods.Job.Cancel()
		s.Pods = nil
	}
}

// HangUp closes the connection, unless a call has it.
func (s *Session) HangUp() {
	if s.Conn != nil {
		_ = s.Conn.Close()
		s.Conn = nil
	}
}

// Forget leaves the host's state unknown, so that it is inspected before it is next changed.
func (s *Session) Forget() {
	s.Abandon()
	s.HangUp()
	s.Seen = plan.Observed{}
}

// Abandon ends the running call, and ignores what comes of it.
func (s *Session) Abandon() {
	if c := s.Call; c != nil {
		c.Job.Cancel()
		go func() {
			if <-c.Job.Done; c.Job.Result.Conn != nil {
				_ = c.Job.Result.Conn.Close()
			}
		}()
		s.Call, s.Seen = nil, plan.Observed{}
		s.EndTurn()
	}
}

// EndTurn gives up the host's place among those that are sent files.
func (s *Session) EndTurn() {
	s.Ticket.Rest()
	s.Ticket = nil
}
