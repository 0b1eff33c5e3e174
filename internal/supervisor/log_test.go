package supervisor

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestALineKeepsItsTimeWhenASecretAboveItHadSeveral(t *testing.T) {
	at := func(microseconds int64) time.Time { return time.UnixMicro(microseconds).UTC() }
	times := timesOf([]string{"a", "key ***", "b", "c", "d"}, []string{"a", "key BEGIN", "body", "END", "b", "c", "d"}, []int64{1, 2, 3, 4, 5, latestTime})
	assert.Equal(t, []time.Time{at(1), at(2), at(5), {}, {}}, times)
}
