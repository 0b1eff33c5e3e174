package simulate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASimulationHasTheLimitsOfAnApply(t *testing.T) {
	_, err := run(t, Loss{}, web("count: 1", "files: [{path: big, content: "+strings.Repeat("x", 513<<10)+"}]"))
	assert.ErrorContains(t, err, "fleet.yaml:1: the spec is over 512 KiB")

	var services []string
	for i := range 30 {
		services = append(services, fmt.Sprintf("{service_type: s%d, placement: {host_pattern: '*', count_per_host: 20000, max_per_host: 1}, spec: {command: [x]}}", i))
	}
	_, err = run(t, Loss{}, services...)
	assert.ErrorContains(t, err, "would want 3000000 daemons")
}
