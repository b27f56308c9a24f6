package windowshost

import (
	"cmp"

	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/winhost-dev/winhost/api/v1"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/driver"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/history"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/machine"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/pass"
	"github.com/winhost-dev/winhost/controllers/internal/windowshost/references"
	"github.com/winhost-dev/winhost/internal/cluster/node"
	"github.com/winhost-dev/winhost/internal/cluster/record"
	"github.com/winhost-dev/winhost/internal/disruption"
	"github.com/winhost-dev/winhost/internal/operator/outcome"
)

// removal carries out a deleted host's policy.
func removal(p *pass.Pass) outcome.Outcome {
	if !controllerutil.ContainsFinalizer(p.Host, v1.Finalizer) {
		return outcome.Outcome{Verdict: outcome.Gone}
	}
	policy, d := cmp.Or(p.Host.Spec.DeletionPolicy, v1.DeletionPolicyDeconfigure), p.Record.Disruption
	switch {
	case p.Record.Node == nil:
		// Nothing was installed, and the machine may well be another host's.
		return letGo(p)
	case p.Record.Deconfigured && !p.Adopting():
		// The kubelet is gone first, or it would register again.
		return p.Run((*pass.Pass).Save, pass.DeleteNode, letGo)
	case policy == v1.DeletionPolicyOrphan, p.Adopting() && (policy == v1.DeletionPolicyForget || p.Record.Deconfigured):
		return leaveServing(p)
	case policy == v1.DeletionPolicyForget:
		return forget(p)
	case d.Committed() && !d.Has(record.Removing):
		// A switch is undone first, and a patching tool has its time.
		return driver.After(prepare)(p)
	case p.Adopting():
		return p.Run(driver.After(prepareWithdrawal), withdraw)
	}
	return p.Run(driver.After(prepareRemoval), machine.Remove)
}

// prepareRemoval makes sure that the machine is still this host's node.
func prepareRemoval(p *pass.Pass) outcome.Outcome {
	if o := p.Run(holdIfSuspended, guardRemoval, references.Discover, machine.Inspect); o.Stops() {
		return o
	}
	state := &p.Report().State
	if installed := state.Installed(); installed != nil && (state.Cluster != p.Cluster.ID || installed.NodeName != p.Record.Node.Name) {
		p.Warn(v1.ReasonRemoved, "the machine now runs another node, "+installed.NodeName+", and is left as it is")
		p.Record.Deconfigured = true
		return outcome.Restart
	}
	o := machine.CheckOwnership(p)
	p.Leaving = !o.Stops()
	return o
}

// forget deletes only the Node. If its kubelet is alive after all, its pods are moved first.
func forget(p *pass.Pass) outcome.Outcome {
	admitted, d := guardRemoval(p), p.Record.Disruption
	noPodsToMove := !node.Reporting(p.Node) || d.Committed() && (d.Drained() || d.Has(record.Removing))
	switch {
	case !admitted.Stops() && noPodsToMove:
		p.Session.Forget()
		p.Record.Deconfigured = true
		return outcome.Restart
	case d.Committed():
		return driver.After(prepare)(p)
	}
	p.Leaving = !admitted.Stops()
	return driver.After(func(*pass.Pass) outcome.Outcome { return admitted })(p)
}

// prepareWithdrawal has an adoption that was begun finished or undone.
func prepareWithdrawal(p *pass.Pass) outcome.Outcome {
	return p.Run(holdIfSuspended, references.Discover, machine.Inspect, func(p *pass.Pass) outcome.Outcome {
		if !disruption.Touched(p.Report()) {
			return outcome.Next
		}
		return p.Run(machine.CheckOwnership, machine.FinishAdoption, driver.Recover)
	})
}

// withdraw removes a host that was deleted in the middle of its adoption. The
// Node stays, and a machine that is still the old installer's is left as it was.
func withdraw(p *pass.Pass) outcome.Outcome {
	if !disruption.Touched(p.Report()) && p.Report().Facts.Elevated {
		return machine.Remove(p)
	}
	return leaveServing(p)
}

func leaveServing(p *pass.Pass) outcome.Outcome {
	if o := p.Run(driver.Abandon, driver.PutBack); o.Stops() {
		return o
	}
	if p.Adopting() && p.Node != nil {
		p.Event(v1.ReasonOrphaned, "the host was deleted before its adoption had finished, so Node "+p.Node.Name+" is left serving")
	}
	return letGo(p)
}

// letGo deletes the record before the finalizer. A host with no record has
// nothing left to do, so a crash in between is harmless.
func letGo(p *pass.Pass) outcome.Outcome {
	if p.Unreadable == nil {
		if o := history.Retire(p); o.Stops() {
			return o
		}
		if err := p.Hosts.Delete(p.Ctx, p.Key); err != nil {
			return outcome.OrFail(err)
		}
	}
	p.Record, p.Node, p.WakeWaiting = &record.Host{}, nil, true
	return dropFinalizer(p)
}

func dropFinalizer(p *pass.Pass) outcome.Outcome {
	if o := editFinalizers(p, controllerutil.RemoveFinalizer); o.Stops() {
		return o
	}
	p.Sessions.Drop(p.Key)
	return outcome.Outcome{Verdict: outcome.Gone}
}

// vanished tidies up after a host whose finalizer was taken off by hand. Its
// node is left serving, as if orphaned.
func (r *Reconciler) vanished(p *pass.Pass) error {
	watched := p.Sessions.Drop(p.Key)
	p.WakeWaiting = true
	known, err := p.Hosts.Peek(p.Ctx, p.Key)
	if known == nil || known.Node == nil && !watched || p.Paused {
		return err
	}
	if p.Record, err = record.Copy(known); err != nil {
		return err
	}
	if o := p.Run(pass.LoadNode, driver.Abandon); o.Stops() {
		return o.Err
	}
	// A record with no host that was ever seen may be part of a restore.
	// One whose namespace is going is kept for the next operator, if there is one.
	if going, _ := r.uninstalling(p.Ctx, p.Client, p.Key.Namespace); going || !watched || p.Hosts.IsUnreadable(p.Key) {
		if known.Disruption != nil {
			return p.Save().Err
		}
		return nil
	}
	if o := history.Retire(p); o.Stops() {
		return o.Err
	}
	return p.Hosts.Delete(p.Ctx, p.Key)
}
