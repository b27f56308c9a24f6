package roster

import "github.com/winhost-dev/winhost/internal/rollout"

// group is the members that share a budget, the calm ones first. Adding or
// removing one takes the same time however many there are.
type group struct {
	members []rollout.Member
	calm    int
	index   map[string]int
}

func (g *group) add(m rollout.Member, calm bool) {
	g.index[m.Name], g.members = len(g.members), append(g.members, m)
	if calm {
		g.swap(g.calm, len(g.members)-1)
		g.calm++
	}
}

func (g *group) remove(name string) {
	if g.index[name] < g.calm {
		g.calm--
		g.swap(g.index[name], g.calm)
	}
	last := len(g.members) - 1
	g.swap(g.index[name], last)
	g.members[last], g.members = rollout.Member{}, g.members[:last]
	delete(g.index, name)
}

func (g *group) swap(i, j int) {
	g.members[i], g.members[j] = g.members[j], g.members[i]
	g.index[g.members[i].Name], g.index[g.members[j].Name] = i, j
}
