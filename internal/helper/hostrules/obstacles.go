package hostrules

import (
	"errors"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// ErrOccupied is the one refusal of a claim that an operator's consent overcomes.
var ErrOccupied = errors.New("has files that orchd did not make; move them away, or apply again to be asked whether to use them")

// Obstacles answers each query. inspect returns the error with which the host would refuse the claim or the purge.
func Obstacles(queries []wire.DataQuery, inspect func(wire.DataQuery) error, exists func(path string) bool) []wire.Obstacle {
	obstacles := make([]wire.Obstacle, len(queries))
	for i, query := range queries {
		switch err := inspect(query); {
		case errors.Is(err, ErrOccupied):
			obstacles[i].Occupied = true
		case err != nil:
			obstacles[i].Refusal = err.Error()
		case query.Purge:
			obstacles[i].Missing = !exists(query.Path)
		}
	}
	return obstacles
}
