package api

// list maps items to a slice that is never nil, since a list in the API is never null.
func list[From, To any](items []From, convert func(From) To) []To {
	out := make([]To, 0, len(items))
	for _, item := range items {
		out = append(out, convert(item))
	}
	return out
}

func notNil[T any](items []T) []T { return append([]T{}, items...) }

// lastOf returns the last n items, or all if n is 0.
func lastOf[T any](items []T, n int) []T {
	if n == 0 {
		return items
	}
	return items[max(0, len(items)-n):]
}

// matches reports whether a value gets through a query's filter. An empty filter lets any through.
func matches(filter, value string) bool { return filter == "" || filter == value }
