package ceph

import (
	"context"
	"errors"
	"fmt"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

// The keys of the records, or what they start with.
const (
	clusterKey  = TypeCluster + "/cluster"
	ranksKey    = TypeCluster + "/ranks"
	osdKeys     = TypeCluster + "/osd/"
	disksKeys   = TypeCluster + "/disks/"
	adoptedKeys = TypeCluster + "/adopted/"
)

// record is a pointer to a struct that is stored as its JSON.
type record interface {
	key() string
	text() *[]byte
}

// asRead is part of each record. It has the text from which that was read, and is empty in a new one.
type asRead struct{ stored []byte }

func (r *asRead) text() *[]byte { return &r.stored }

// recordOf is the pointer to a record's struct.
type recordOf[T any] interface {
	*T
	record
}

// readRecords refuses a field that it does not know, so that none is ever dropped.
func readRecords[T any, R recordOf[T]](fleet services.Fleet, prefix string) (all []R, err error) {
	found, err := fleet.Records(prefix)
	for _, stored := range found {
		r := R(new(T))
		if err := services.DecodeJSON(stored.Value, r); err != nil {
			return nil, fmt.Errorf("record %s is damaged, or written by a newer orchd: %w", stored.Key, err)
		}
		*r.text() = stored.Value
		all = append(all, r)
	}
	return all, err
}

// putOf and deletionOf go through only if nobody has written the record since it was read.
func putOf(r record) services.RecordWrite {
	return services.RecordWrite{Key: r.key(), Old: *r.text(), New: services.EncodeJSON(r)}
}

func deletionOf(r record) services.RecordWrite {
	return services.RecordWrite{Key: r.key(), Old: *r.text()}
}

// save commits the records together. Each can then be changed and saved again.
func save(ctx context.Context, fleet services.Fleet, records ...record) error {
	var writes []services.RecordWrite
	for _, r := range records {
		writes = append(writes, putOf(r))
	}
	if err := fleet.Write(ctx, writes...); err != nil {
		return err
	}
	for i, r := range records {
		*r.text() = writes[i].New
	}
	return nil
}

// isPassing reports whether an error may go away by itself.
func isPassing(err error) bool {
	return errors.Is(err, spec.ErrUnavailable) || errors.Is(err, services.ErrOvertaken)
}
