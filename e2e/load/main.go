//go:build e2e

// Command load sends GETs and POSTs to a URL until its input ends, and then prints what became of them as JSON.
// Half of its clients keep their connections open. It repeats no request.
package main

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const patience = 20 * time.Second

// tally is what has become of the requests.
type tally struct {
	mu          sync.Mutex
	Gets, Posts int
	Failures    []string
}

func (t *tally) count(method string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case err != nil:
		t.Failures = append(t.Failures, fmt.Sprint(time.Now().UTC().Format(time.RFC3339Nano), " ", method, ": ", err))
	case method == http.MethodGet:
		t.Gets++
	default:
		t.Posts++
	}
}

// client has a connection of its own, since net/http's would repeat a GET that fails on one which it has used before.
type client struct {
	url       string
	keepAlive bool
	conn      net.Conn
	replies   *bufio.Reader
}

func (c *client) send(method string) (err error) {
	var body io.Reader
	if method == http.MethodPost {
		body = strings.NewReader("item=1")
	}
	request, err := http.NewRequest(method, c.url, body)
	if err != nil {
		return err
	}
	request.Close = !c.keepAlive
	if c.conn == nil {
		if c.conn, err = net.DialTimeout("tcp", request.URL.Host, patience); err != nil {
			return err
		}
		c.replies = bufio.NewReader(c.conn)
	}
	closed, err := c.exchange(request)
	if closed || err != nil {
		c.conn.Close()
		c.conn = nil
	}
	return err
}

func (c *client) exchange(request *http.Request) (closed bool, err error) {
	if err := c.conn.SetDeadline(time.Now().Add(patience)); err != nil {
		return true, err
	}
	if err := request.Write(c.conn); err != nil {
		return true, err
	}
	reply, err := http.ReadResponse(c.replies, request)
	if err != nil {
		return true, err
	}
	defer reply.Body.Close()
	if _, err = io.Copy(io.Discard, reply.Body); err == nil && reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("status %s", reply.Status)
	}
	return reply.Close || request.Close, err
}

func main() {
	pause := flag.Duration("pause", 20*time.Millisecond, "the rest of each client between two requests")
	flag.Parse()
	var total tally
	var ended atomic.Bool
	var clients sync.WaitGroup
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		for _, keepAlive := range []bool{false, true} {
			clients.Go(func() {
				for c := (client{url: flag.Arg(0), keepAlive: keepAlive}); !ended.Load(); time.Sleep(*pause) {
					total.count(method, c.send(method))
				}
			})
		}
	}
	fmt.Println("sending")
	_, _ = io.Copy(io.Discard, os.Stdin) // any end of it will do
	ended.Store(true)
	clients.Wait()
	if json.NewEncoder(os.Stdout).Encode(&total) != nil {
		os.Exit(1)
	}
}
