package services

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/spec"
)

func TestSpecsKnowEveryVariableThatADaemonGets(t *testing.T) {
	var names []string
	for _, v := range (Target{}).Env("") {
		names = append(names, v.Name)
	}
	assert.ElementsMatch(t, spec.ProvidedEnv, names)
}
