// Command web is a small HTTP service that says which daemon answered. With --get, it is its own client.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

const patience = 5 * time.Second

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "address to serve on")
	url := flag.String("get", "", "print the page at this URL, and exit")
	warmUp := flag.Duration("warm-up", 0, "answer 503 for this long after the start, as a program does that has caches to fill")
	flag.Parse()
	run := func() error { return serve(*listen, time.Now().Add(*warmUp)) }
	if *url != "" {
		run = func() error { return get(*url) }
	}
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func serve(address string, warmAt time.Time) error {
	page := fmt.Sprintf("%s from %s in rack %s\n", os.Getenv("GREETING"), os.Getenv("ORCH_DAEMON"), os.Getenv("ORCH_RACK"))
	server := &http.Server{Addr: address, ReadHeaderTimeout: patience, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := io.Copy(io.Discard, r.Body); err != nil || time.Now().Before(warmAt) {
			http.Error(w, "not ready", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprint(w, page)
	})}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ended := make(chan error, 1)
	go func() { ended <- server.ListenAndServe() }()
	log.Println("listening on", address)
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return server.Shutdown(ctx)
}

// get uses no proxy, whatever the environment says.
func get(url string) error {
	client := &http.Client{Timeout: patience, Transport: &http.Transport{}}
	resp, err := client.Get(url)
	if err != nil {
		return err
	}
	_, err = io.Copy(os.Stdout, resp.Body)
	return errors.Join(err, resp.Body.Close())
}
