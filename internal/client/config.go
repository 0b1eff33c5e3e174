package client

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/localsock"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/yamlfile"
)

// Config is orchctl's config file.
type Config struct {
	Servers []string `yaml:"servers"`
	Token   string   `yaml:"token"`
	CA      string   `yaml:"ca"`
}

// YAML returns the file's text.
func (c Config) YAML() ([]byte, error) {
	return yaml.Marshal(c)
}

// Source says where to look for the cluster. Empty fields are not given.
type Source struct {
	ConfigFile string
	Socket     string
	// Token overrides the config file's.
	Token string
}

// Open takes the first there is of: the given socket, the given config file,
// the one in the user's config folder, and the socket of a local orchd.
func Open(source Source) (*Client, error) {
	if source.Socket != "" {
		return NewLocal(source.Socket), nil
	}
	if source.ConfigFile != "" {
		return openFile(source.ConfigFile, source.Token)
	}
	folder, err := os.UserConfigDir()
	file := filepath.Join(folder, "orchctl", "orchctl.yaml")
	if _, missing := os.Stat(file); err == nil && missing == nil {
		return openFile(file, source.Token)
	}
	for _, dataDir := range []string{localsock.DefaultDataDir(), localsock.SystemDataDir} {
		socket := localsock.Path(dataDir)
		if _, err := os.Stat(socket); errors.Is(err, fs.ErrPermission) {
			return nil, fmt.Errorf("only root may use %s: use sudo, or make a config file with sudo orchctl token create --config-out FILE", socket)
		} else if err == nil {
			return NewLocal(socket), nil
		}
	}
	return nil, fmt.Errorf("no config file and no local orchd: give --config or --socket, set ORCHCTL_CONFIG, or write %s", file)
}

func openFile(path, token string) (*Client, error) {
	var config Config
	err := yamlfile.ReadSettings(path, yamlfile.Fields{
		"token": func(n yamlfile.Node) { config.Token = n.String() },
		"ca":    func(n yamlfile.Node) { config.CA = n.String() },
		"servers": func(n yamlfile.Node) {
			for _, item := range n.Items() {
				server, err := ParseServer(item.String())
				if err != nil {
					item.Failf("%v", err)
				}
				config.Servers = append(config.Servers, server)
			}
		},
	})
	if err != nil {
		return nil, err
	}
	if len(config.Servers) == 0 {
		return nil, fmt.Errorf("%s lists no servers", path)
	}
	cas, err := pki.ParseCerts(config.CA)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	c := New(config.Servers, pki.ClientTLS(cas...), strings.TrimSpace(cmp.Or(token, config.Token)))
	c.configFile, c.cas = path, cas
	return c, nil
}

// ParseServer returns HOST:PORT for HOST, HOST:PORT or an https URL.
func ParseServer(text string) (string, error) {
	server := strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(text), "https://"), "/")
	if server == "" || strings.ContainsAny(server, "/ ,@") {
		return "", fmt.Errorf("server %q is not HOST or HOST:PORT", text)
	}
	if _, _, err := net.SplitHostPort(server); err != nil {
		server = net.JoinHostPort(strings.Trim(server, "[]"), apiv1.DefaultPort)
	}
	return server, nil
}
