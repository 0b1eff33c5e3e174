package sandbox

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"os/exec"
	"strconv"
	"syscall"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
)

func (h *Host) serveSession(user string, request ssh.NewChannel) {
	channel, requests, err := request.Accept()
	if err != nil {
		return
	}
	for r := range requests {
		var payload struct{ Name string }
		ok := ssh.Unmarshal(r.Payload, &payload) == nil && (r.Type == "exec" || r.Type == "subsystem" && payload.Name == "sftp")
		_ = r.Reply(ok, nil)
		if !ok {
			continue
		}
		h.serving.Go(func() {
			defer channel.Close()
			if r.Type == "subsystem" && h.config.ServeSFTP != nil {
				h.config.ServeSFTP(channel)
			} else if h.config.Serve != nil {
				h.config.Serve(user, channel)
			} else if r.Type == "exec" {
				_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{h.run(payload.Name, channel)}))
			} else if server, err := sftp.NewServer(channel, sftp.WithServerWorkingDirectory(h.config.Home)); err == nil {
				_ = server.Serve() // it ends with the channel
			}
		})
	}
}

// run leaves the command running when its channel closes, as sshd does.
func (h *Host) run(command string, channel ssh.Channel) (status uint32) {
	const cannotRun = 255
	cmd := exec.CommandContext(h.open, "/bin/sh", "-c", command) //nolint:gosec // running the client's command is the job
	cmd.Dir, cmd.Env = h.config.Home, h.config.Env
	cmd.Stdout = channel
	cmd.Stderr = channel.Stderr()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	stdin, err := cmd.StdinPipe()
	if err != nil || cmd.Start() != nil {
		return cannotRun
	}
	h.serving.Go(func() {
		defer stdin.Close()
		_, _ = io.Copy(stdin, channel)
	})
	_ = cmd.Wait() // the exit code says it all
	if code := cmd.ProcessState.ExitCode(); code >= 0 && code <= cannotRun {
		return uint32(code)
	}
	return cannotRun
}

// forward connects a channel to a port on loopback, and to nothing else.
func (h *Host) forward(request ssh.NewChannel) {
	var to struct {
		Host string
		Port uint32
		Rest []byte `ssh:"rest"`
	}
	err := ssh.Unmarshal(request.ExtraData(), &to)
	if addr, _ := netip.ParseAddr(to.Host); err == nil && !addr.IsLoopback() && to.Host != "localhost" {
		err = errors.New("a sandbox host reaches loopback only")
	}
	var tcp net.Conn
	if err == nil {
		tcp, err = new(net.Dialer).DialContext(h.open, "tcp", net.JoinHostPort(to.Host, strconv.Itoa(int(to.Port))))
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	if err != nil {
		_ = request.Reject(ssh.ConnectionFailed, err.Error())
		return
	}
	defer tcp.Close()
	channel, requests, err := request.Accept()
	if err != nil {
		return
	}
	h.serving.Go(func() { ssh.DiscardRequests(requests) })
	h.serving.Go(func() {
		defer channel.Close()
		_, _ = io.Copy(channel, tcp)
	})
	_, _ = io.Copy(tcp, channel)
}
