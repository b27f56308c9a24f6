package session

import (
	"k8s.io/utils/lru"

	"github.com/winhost-dev/winhost/internal/agent/protocol"
)

// contents are those of files that were seen last, each by itself.
var contents = lru.New(256)

// ShareFiles has generations that a session is about to keep use one copy of the
// files that a fleet has in common. Any of them may be nil.
func ShareFiles(generations ...*protocol.Generation) {
	for _, g := range generations {
		files := g.OrEmpty().Files
		for i := range files {
			if known, has := contents.Get(files[i].Content); has {
				files[i].Content = known.(string)
			} else {
				contents.Add(files[i].Content, files[i].Content)
			}
		}
	}
}
