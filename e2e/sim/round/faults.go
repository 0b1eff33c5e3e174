package main

import (
	"slices"
	"time"
)

// faults each return once they have been healed.
func (w *world) faults() []action {
	restores := 0
	if chance(0.2) {
		restores = 6
	}
	return []action{
		{"crash", 6, func() { w.crashServers(w.pickServer()) }},
		{"crash all", 1, func() { w.crashServers(w.cluster.servers...) }},
		{"isolate", 4, w.isolateServer},
		{"cut link", 2, w.cutLinkOfServers},
		{"slow disk", 2, w.slowDisk},
		{"lossy", 5, w.makeLossy},
		{"clock", 3, w.jumpClock},
		{"restore", restores, w.restoreBackup},
		{"upgrade", 4, w.finishUpgrade},

		{"late change", 6, w.holdChanges},
		{"refuse", 2, w.refuseLogins},
		{"cut hosts", 3, w.cutHosts},
		{"slow stops", 3, w.slowStops},
		{"kill daemon", 2, w.killDaemon},
		{"power", 3, w.onIdleHost(w.cutPower)},
		{"reinstall", 1, w.onIdleHost(w.reinstall)},
		{"missing disk", 2, w.onIdleHost(w.loseDisk)},
	}
}

// inject notes a fault, under a name by which it is counted.
func (w *world) inject(name, format string, args ...any) {
	w.count("fault: " + name)
	w.notef("FAULT: "+format, args...)
}

// during raises the count of a lasting fault for up to so long.
func (w *world) during(what string, faults *int, longest time.Duration) {
	w.notef("FAULT: %s", what)
	*faults++
	time.Sleep(between(time.Second, longest))
	*faults--
	w.notef("no longer: %s", what)
}

// pickServer favours the leader.
func (w *world) pickServer() *server {
	if leaders := w.cluster.leaders(); len(leaders) > 0 && chance(0.7) {
		return pick(leaders...).server
	}
	return pick(w.cluster.servers...)
}

// crashServers is sometimes a loss of power, after which nothing even refuses a connection.
func (w *world) crashServers(servers ...*server) {
	servers = slices.DeleteFunc(slices.Clone(servers), func(s *server) bool { return s.process.alive.Err() != nil })
	var silenced []link
	for _, s := range servers {
		w.inject("server crash", "%s crashes", s.name)
		s.crash()
		if chance(0.5) {
			silenced = append(silenced, w.linksOf(s.name, true)...)
		}
	}
	defer w.check.slowed()()
	mend := w.network.cut(silenced)
	time.Sleep(between(100*time.Millisecond, 15*time.Second))
	mend()
	for _, s := range servers {
		if s.cluster == w.cluster {
			w.notef("%s starts", s.name)
			s.start(false)
		}
	}
}

// linksOf returns those to the other servers, and perhaps those to the hosts.
func (w *world) linksOf(server string, toHosts bool) (links []link) {
	for _, other := range serverNames {
		links = append(links, bothWays(server, other)...)
	}
	for _, h := range w.hosts {
		if toHosts {
			links = append(links, bothWays(server, h.name)...)
		}
	}
	return links
}

func (w *world) cutFor(longest time.Duration, links []link) {
	defer w.check.slowed()()
	mend := w.network.cut(links)
	time.Sleep(between(time.Second, longest))
	mend()
	w.notef("%d links are mended", len(links))
}

// isolateServer mostly leaves it its way to the hosts, which only the fence then protects.
func (w *world) isolateServer() {
	s, fromHosts := w.pickServer(), chance(0.3)
	w.inject("partition of servers", "%s is isolated, from the hosts too: %v", s.name, fromHosts)
	w.cutFor(30*time.Second, w.linksOf(s.name, fromHosts))
}

func (w *world) cutLinkOfServers() {
	from, to := w.pickServer().name, pick(serverNames...)
	links := pick(bothWays(from, to), []link{{from, to}}, []link{{to, from}})
	w.inject("partition of servers", "these links are cut: %v", links)
	w.cutFor(30*time.Second, links)
}

func (w *world) makeLossy() {
	defer w.check.slowed()()
	w.during("the network is lossy", &w.network.lossy, 25*time.Second)
}

func (w *world) slowDisk() {
	defer w.check.slowed()()
	s := w.pickServer()
	w.count("fault: slow disk")
	w.during("the disk of "+s.name+" is slow", &s.disk.slow, 15*time.Second)
}

// jumpClock sets a server's wall clock wrong, and later right again.
func (w *world) jumpClock() {
	s := w.pickServer()
	jump := pick(5*time.Second, 2*time.Minute, 3*time.Hour, 400*24*time.Hour) * pick[time.Duration](1, -1)
	w.inject("clock jump", "the clock of %s jumps by %v", s.name, jump)
	s.clock += int64(jump)
	time.Sleep(between(time.Second, 40*time.Second))
	s.clock -= int64(jump)
	w.notef("the clock of %s jumps back", s.name)
}

func (w *world) restoreBackup() {
	if len(w.backups) == 0 || w.state.Cluster.Restored || w.state.Servers.Len() < len(serverNames) || w.check.isRestored {
		return
	}
	w.count("fault: restore")
	w.restore(pick(w.backups...))
}

// finishUpgrade restarts the servers of the old release in turn, as ones of this release.
func (w *world) finishUpgrade() {
	c := w.cluster
	if !c.oldRelease {
		return
	}
	for _, s := range c.servers {
		w.crashServers(s)
	}
	if c.oldRelease {
		w.inject("upgrade", "all servers read the new format")
		c.oldRelease = false
	}
}

// holdChanges makes a late command of the next change for some of the hosts.
func (w *world) holdChanges() {
	for _, h := range w.hosts {
		if chance(0.5) {
			h.holdNext = between(time.Second, 40*time.Second)
		}
	}
	sleep(w.storm, 15*time.Second)
	for _, h := range w.hosts {
		h.holdNext = 0
	}
}

// refuseLogins lasts for longer than replace_after, at times.
func (w *world) refuseLogins() {
	h := pick(w.hosts...)
	w.count("fault: refused logins")
	defer w.check.refused(h)
	defer w.check.blinded(h)()
	h.dropSessions()
	w.during(h.name+" refuses logins", &h.refusing, 70*time.Second)
}

// cutHosts parts one or more of them from one server, or from all. Their daemons run on.
func (w *world) cutHosts() {
	servers := pick(serverNames, []string{w.pickServer().name})
	var links []link
	for range pick(1, 1, 2, 6) {
		h := pick(w.hosts...)
		w.inject("partition of a host", "%s is cut off from %v", h.name, servers)
		defer w.check.upset(h)()
		for _, s := range servers {
			links = append(links, bothWays(s, h.name)...)
		}
	}
	w.cutFor(70*time.Second, links)
}

func (w *world) slowStops() {
	for _, h := range w.hosts[1:] {
		h.slowStops++
		defer func() { h.slowStops-- }()
	}
	w.during("daemons are slow to stop", &w.hosts[0].slowStops, 30*time.Second)
}

func (w *world) killDaemon() {
	victims := w.check.running(func(p *process) bool { return !isUntouched(p.service) })
	if len(victims) == 0 {
		return
	}
	p := pick(victims...)
	w.inject("daemon crash", "%s is killed", p.name)
	defer w.check.blinded(p.host)()
	p.host.Kill(p.pid, "KILL")
}

// onIdleHost picks one whose power and disk no other fault has. The fault ends its being busy.
func (w *world) onIdleHost(fault func(*host)) func() {
	return func() {
		if h := pick(w.hosts...); !h.busy {
			h.busy = true
			defer w.check.upset(h)()
			fault(h)
		}
	}
}

func (w *world) cutPower(h *host) {
	w.inject("host loss", "%s loses power", h.name)
	h.PowerOff()
	h.stayOff(pick(between(time.Second, 15*time.Second), between(15*time.Second, 80*time.Second)))
}

// reinstall loses all that was on the host, and gives it another key.
func (w *world) reinstall(h *host) {
	w.inject("reinstalled host", "%s is reinstalled", h.name)
	h.PowerOff()
	h.Reinstall()
	h.prepare()
	w.check.wiped(h)
	h.stayOff(between(2*time.Second, 20*time.Second))
}

// loseDisk boots the host without its data disk, which is mounted later.
func (w *world) loseDisk(h *host) {
	w.inject("missing disk", "%s loses power, and will boot without its data disk", h.name)
	h.PowerOff()
	mount, err := h.Files.Unmount(dataDisk)
	if err != nil {
		w.end(ruleSetUp, err.Error())
	}
	h.stayOff(between(time.Second, 10*time.Second))
	h.busy = true
	time.Sleep(between(5*time.Second, 50*time.Second))
	w.notef("%s has its data disk again", h.name)
	isClaimed := h.Files.Exists(foreignFolder)
	mount()
	if isClaimed {
		// A member has been given that path meanwhile. orchd puts nothing in a data folder, so it could not tell the two apart.
		w.check.moveAway(h, foreignFolder)
	}
	h.busy = false
}
