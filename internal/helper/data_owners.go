package helper

import (
	"fmt"
	"os"
	"strings"

	"github.com/orchd/orchd/internal/helper/hostrules"
)

// owners/OWNER holds the real path of the data folder of one member, which is named CLUSTER.SERVICE.ORDINAL.

func (l layout) ownerFile(owner string) string { return l.path("owners", owner) }

func (l layout) recordedFolder(owner string) (string, error) {
	text, err := os.ReadFile(l.ownerFile(owner))
	if err != nil {
		return "", err
	}
	folder, _, whole := strings.Cut(string(text), "\n")
	if !whole {
		return "", fmt.Errorf("%s is damaged; delete it", l.ownerFile(owner))
	}
	return folder, nil
}

func (l layout) isRecorded(owner, realPath string) bool {
	recorded, err := l.recordedFolder(owner)
	return err == nil && recorded == realPath
}

func (l layout) recordOwner(owner, realPath string) error {
	if l.isRecorded(owner, realPath) {
		return nil
	}
	if err := os.MkdirAll(l.path("owners"), 0o755); err != nil { //nolint:gosec // the records hold no secret
		return err
	}
	return replace(l.ownerFile(owner), l.ownerFile(".new"), realPath+"\n")
}

func (l layout) forgetOwner(owner, realPath string) error {
	if !l.isRecorded(owner, realPath) {
		return nil
	}
	return removeSynced(l.ownerFile(owner))
}

// refuseOthers refuses another member's folder.
func (l layout) refuseOthers(owner, realPath string) error {
	return l.compareWithOthers(owner, realPath, false)
}

// refuseOthersNearby also refuses a folder that is in or around another member's.
func (l layout) refuseOthersNearby(owner, realPath string) error {
	return l.compareWithOthers(owner, realPath, true)
}

func (l layout) compareWithOthers(owner, realPath string, nested bool) error {
	others, err := listFolder(l.path("owners"))
	if err != nil {
		return err
	}
	for _, other := range others {
		if other == owner || strings.HasPrefix(other, ".") {
			continue
		}
		theirs, err := l.recordedFolder(other)
		if err != nil {
			return err
		}
		wanted := hostrules.Ownership{Owner: owner, RealPath: realPath}
		if err := wanted.RefuseOther(hostrules.Ownership{Owner: other, RealPath: theirs}, l.ownerFile(other), nested); err != nil {
			return err
		}
	}
	return nil
}
