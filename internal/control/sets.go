package control

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/specfile"
)

// A set is the services that were applied under one name, most often from one folder.

var setName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$`)

// checkSet refuses a prune that would empty its set, which is most often a wrong path or a failed checkout.
func (req ApplyRequest) checkSet(files specfile.Set) error {
	switch {
	case req.Set != "" && !setName.MatchString(req.Set):
		return fmt.Errorf("set name %q is malformed: use at most 63 letters, digits, '.', '-' and '_'", req.Set)
	case req.Prune && req.Set == "":
		return errors.New("--prune needs --set, which says whose services it may remove")
	case req.Prune && len(files.Services) == 0:
		return fmt.Errorf("the files have no service, so --prune would remove all of set %s; orchctl delete -f or service rm does that", req.Set)
	}
	return nil
}

// joinSet leaves a service in its set if the files name none. It asks before one is taken from another set, whose files may still have it.
func (tx *transaction) joinSet(svc spec.Service, set string) spec.Service {
	stored, _ := tx.Service(svc.Name())
	if stored.Set != "" && set != "" && stored.Set != set {
		tx.askAndWarn("this would take %s from set %s", svc.Name(), stored.Set)
	}
	svc.Set = cmp.Or(set, stored.Set)
	return svc
}

// prune deletes the set's services that the files no longer have. Their data is kept.
func (tx *transaction) prune(set string, files specfile.Set) error {
	stated := map[string]bool{}
	for _, svc := range files.Services {
		stated[svc.Value.Name()] = true
	}
	gone := tx.Services.Where(func(svc spec.Service) bool { return svc.Set == set && !stated[svc.Name()] })
	return tx.deleteServices(gone, RemoveRequest{})
}
