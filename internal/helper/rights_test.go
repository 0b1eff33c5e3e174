package helper

import (
	"errors"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnImagesUserIsFoundAsDockerFindsIt(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, errors.Join(
		os.WriteFile(folder+"/passwd", []byte("root:x:0:0::/root:/bin/sh\nshort\nodd:x:-1:0:::\napp:x:101:102::/home/app:\r\n"), 0o600),
		os.WriteFile(folder+"/group", []byte("app:x:102:\nvideo:x:44:other,app\napps:x:45:apps\n"), 0o600)))
	image := readImageAccounts(folder)
	app := rights{UID: 101, GID: 102, Groups: []int{44}, Home: "/home/app"}
	for given, want := range map[string]rights{
		"0":         {Home: "/root"},
		"app":       app,
		"101":       app,
		"app:video": {UID: 101, GID: 44, Home: "/home/app"},
		"4242":      {UID: 4242, Home: "/"},
		"4242:7":    {UID: 4242, GID: 7, Home: "/"},
	} {
		found, err := new(host).imageUser(t.Context(), image, given)
		require.NoError(t, err, given)
		assert.Equal(t, want, found, given)
	}
	for _, given := range []string{"odd", "orchd-absent", "app:orchd-absent", "4294967295", "--help"} {
		_, err := new(host).imageUser(t.Context(), image, given)
		assert.Error(t, err, given)
	}
}
