package helper

import (
	"fmt"
	"os"
	"strings"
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

func (l layout) isRecorded(owner, real string) bool {
	recorded, err := l.recordedFolder(owner)
	return err == nil && recorded == real
}

func (l layout) recordOwner(owner, real string) error {
	if l.isRecorded(owner, real) {
		return nil
	}
	if err := os.MkdirAll(l.path("owners"), 0o755); err != nil { //nolint:gosec // the records hold no secret
		return err
	}
	return replace(l.ownerFile(owner), l.ownerFile(".new"), real+"\n")
}

func (l layout) forgetOwner(owner, real string) error {
	if !l.isRecorded(owner, real) {
		return nil
	}
	return os.Remove(l.ownerFile(owner))
}

// refuseOthers refuses another member's folder.
func (l layout) refuseOthers(owner, real string) error {
	return l.compareWithOthers(owner, real, false)
}

// refuseOthersNearby also refuses a folder that is in or around another member's.
func (l layout) refuseOthersNearby(owner, real string) error {
	return l.compareWithOthers(owner, real, true)
}

func (l layout) compareWithOthers(owner, real string, nested bool) error {
	others, err := listFolder(l.path("owners"))
	if err != nil {
		return err
	}
	for _, other := range others {
		if other == owner || strings.HasPrefix(other, ".") {
			continue
		}
		theirs, err := l.recordedFolder(other)
		cluster, whose, _ := strings.Cut(other, ".")
		if !strings.HasPrefix(owner, cluster+".") {
			whose += " in orchd cluster " + cluster
		}
		switch {
		case err != nil:
			return err
		case theirs == real:
			return fmt.Errorf("%s is the data of %s; if that is gone for good, delete %s", real, whose, l.ownerFile(other))
		case nested && isBelow(real, theirs):
			return fmt.Errorf("%s is inside %s, the data of %s", real, theirs, whose)
		case nested && isBelow(theirs, real):
			return fmt.Errorf("%s holds %s, the data of %s", real, theirs, whose)
		}
	}
	return nil
}
