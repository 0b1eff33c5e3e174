package autobackup

import (
	"slices"
	"time"

	"github.com/orchd/orchd/internal/diskspace"
)

// expired returns the backups to delete, of a list that ends with the one just made. That one is never among them.
// cramped is set if some have to go for want of room.
func expired(files []file, settings Settings, space diskspace.Space) (doomed []file, cramped bool) {
	order := deletionOrder(files, settings.Interval)
	surplus := max(len(files)-settings.Keep, 0)
	if space.Size == 0 {
		return order[:surplus], false
	}
	next := files[len(files)-1].size
	for count := surplus; count <= len(order); count++ {
		freed := totalSize(order[:count])
		free, used := space.Free+freed, totalSize(files)-freed
		// The next backup has to fit beside these, and as much has to stay free as they take.
		if free >= reserve(space)+next && free >= used {
			return order[:count], count > surplus
		}
	}
	// Deleting them all would not make the room, so they are worth more than their space.
	return order[:surplus], false
}

// deletionOrder has all but the newest backup, oldest first, except that those go before the rest which a later one of
// nearly the same time repeats. A server makes such backups if its clock is wrong at each start, and they must not push out the history.
func deletionOrder(files []file, interval time.Duration) []file {
	var repeated, distinct []file
	for i, f := range files[:len(files)-1] {
		repeats := func(later file) bool { return later.created.Sub(f.created).Abs() < interval/2 }
		if slices.ContainsFunc(files[i+1:], repeats) {
			repeated = append(repeated, f)
		} else {
			distinct = append(distinct, f)
		}
	}
	return append(repeated, distinct...)
}

func totalSize(files []file) (bytes int64) {
	for _, f := range files {
		bytes += f.size
	}
	return bytes
}
