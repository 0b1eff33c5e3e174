package ceph

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

// The types of CRUSH bucket that the inventory knows of.
const (
	bucketOSD        = "osd"
	bucketHost       = "host"
	bucketRack       = "rack"
	bucketDatacenter = "datacenter"
	bucketRoot       = "root"
)

const defaultRoot = "default"

var notInBucketName = regexp.MustCompile(`[^A-Za-z0-9_.-]`)

// crushTree is that of "ceph osd tree".
type crushTree struct {
	Nodes []crushNode `json:"nodes"`
	// These are filled in at the first lookup.
	parents map[int]*crushNode
	byName  map[string]*crushNode
}

type crushNode struct {
	ID       int     `json:"id"`
	Name     string  `json:"name"`
	Type     string  `json:"type"`
	Children []int   `json:"children"`
	Class    string  `json:"device_class"`
	Weight   float64 `json:"crush_weight"`
}

// node is nil if the tree has no bucket or OSD of the name.
func (t *crushTree) node(name string) *crushNode {
	if t.byName == nil {
		t.parents, t.byName = map[int]*crushNode{}, map[string]*crushNode{}
		for i, n := range t.Nodes {
			t.byName[n.Name] = &t.Nodes[i]
			for _, child := range n.Children {
				t.parents[child] = &t.Nodes[i]
			}
		}
	}
	return t.byName[name]
}

// path lists the node and the buckets above it, from the bottom.
func (t *crushTree) path(name string) (nodes []*crushNode) {
	for n := t.node(name); n != nil && len(nodes) <= len(t.Nodes); n = t.parents[n.ID] {
		nodes = append(nodes, n)
	}
	return nodes
}

// above names the bucket of the type that holds the node, or the node itself if it has that type. It is empty if there is none.
func (t *crushTree) above(name, kind string) string {
	for _, n := range t.path(name) {
		if n.Type == kind {
			return n.Name
		}
	}
	return ""
}

func (t *crushTree) isBelow(name, bucket string) bool {
	return slices.ContainsFunc(t.path(name), func(n *crushNode) bool { return n.Name == bucket })
}

// domainOf is the rack of an OSD, or its host if it is in none.
func (t *crushTree) domainOf(osd string) string {
	if rack := t.above(osd, bucketRack); rack != "" {
		return rack
	}
	return t.above(osd, bucketHost)
}

// crushRule is one of "ceph osd crush rule dump".
type crushRule struct {
	ID    int    `json:"rule_id"`
	Name  string `json:"rule_name"`
	Steps []struct {
		Op   string `json:"op"`
		Num  int    `json:"num"`
		Item string `json:"item_name"`
		Type string `json:"type"`
	} `json:"steps"`
}

// level is a type of bucket, and how many of those a rule needs for all the copies of a pool.
type level struct {
	kind   string
	needed int
}

// levels has one for each of the rule's choices, the widest first.
func (r crushRule) levels(copies int) (levels []level) {
	copies = max(copies, 1)
	// inEach is how many copies one bucket of a step takes, by the choices below it. It is never above copies.
	inEach := 1
	for _, step := range slices.Backward(r.Steps) {
		if !strings.HasPrefix(step.Op, "choose") {
			inEach = 1
			continue
		}
		levels = append(levels, level{kind: step.Type, needed: (copies-1)/inEach + 1})
		if step.Num > 0 && step.Num <= copies/inEach {
			inEach *= step.Num
		} else {
			inEach = copies
		}
	}
	slices.Reverse(levels)
	return levels
}

// domain is the widest type of bucket over which it spreads the copies.
func (r crushRule) domain() string {
	if levels := r.levels(1); len(levels) > 0 {
		return levels[0].kind
	}
	return ""
}

// reaches reports whether the rule may put data on the OSD.
func (r crushRule) reaches(tree *crushTree, osd string) bool {
	for _, step := range r.Steps {
		bucket, class, _ := strings.Cut(step.Item, "~")
		if step.Op == "take" && tree.isBelow(osd, bucket) && (class == "" || tree.node(osd).Class == class) {
			return true
		}
	}
	return false
}

// crushPlace is where the inventory has a host, by the names of the buckets. Rack and Datacenter may be empty.
type crushPlace struct {
	Datacenter string `json:"datacenter,omitempty"`
	Rack       string `json:"rack,omitempty"`
	Host       string `json:"host"`
}

// parents are the buckets above the host's, as TYPE=NAME.
func (p crushPlace) parents() []string {
	location := []string{bucketRoot + "=" + defaultRoot}
	if p.Datacenter != "" {
		location = append(location, bucketDatacenter+"="+p.Datacenter)
	}
	if p.Rack != "" {
		location = append(location, bucketRack+"="+p.Rack)
	}
	return location
}

func (p crushPlace) location() string {
	return strings.Join(append(p.parents(), bucketHost+"="+p.Host), " ")
}

// in names the place's bucket of a type. For bucketOSD, it is empty.
func (p crushPlace) in(kind string) string {
	return map[string]string{bucketHost: p.Host, bucketRack: p.Rack, bucketDatacenter: p.Datacenter}[kind]
}

// isMisplaced reports whether the tree has the host's bucket in another rack or datacenter. What the inventory does not say is left to the tree.
func (p crushPlace) isMisplaced(tree *crushTree) bool {
	differs := func(kind string) bool { return p.in(kind) != "" && tree.above(p.Host, kind) != p.in(kind) }
	return tree.node(p.Host) != nil && (differs(bucketRack) || differs(bucketDatacenter))
}

// crushPlaces has that of each host. All buckets share one set of names, so where two would have the same, each
// gets a longer one. A bucket that the tree has keeps its name.
func crushPlaces(hosts []services.Host, tree *crushTree) map[string]crushPlace {
	claims := map[string][]string{defaultRoot: {bucketRoot}}
	claim := func(name, claimant string) {
		if name = bucketName(name); !slices.Contains(claims[name], claimant) {
			claims[name] = append(claims[name], claimant)
		}
	}
	for _, h := range hosts {
		claim(h.ShortName(), bucketHost+" "+h.Name)
		claim(h.Rack, bucketRack+" "+h.RackID().String())
		claim(h.Datacenter, bucketDatacenter+" "+h.Datacenter)
	}
	// choose takes the short name if nothing else could mean it, or if the tree has given it to this very thing.
	choose := func(kind, short, long string, isOwn func(name string) bool) string {
		short, long = bucketName(short), bucketName(long)
		existing := tree.node(short)
		switch {
		case short == "":
			return ""
		case tree.node(long) != nil && tree.node(long).Type == kind:
			return long
		case existing != nil && existing.Type != kind:
			return long
		case len(claims[short]) == 1 || existing != nil && isOwn(short):
			return short
		}
		return long
	}
	places := map[string]crushPlace{}
	for _, h := range hosts {
		var p crushPlace
		p.Datacenter = choose(bucketDatacenter, h.Datacenter, "dc-"+h.Datacenter, func(string) bool { return true })
		p.Rack = choose(bucketRack, h.Rack, longRackName(h.Host), func(name string) bool { return tree.above(name, bucketDatacenter) == p.Datacenter })
		p.Host = choose(bucketHost, h.ShortName(), "host-"+h.Name, func(string) bool { return false })
		places[h.Name] = p
	}
	return places
}

// longRackName keeps a space apart from the '_' that it otherwise becomes.
func longRackName(h inventory.Host) string {
	return strings.ReplaceAll(cmp.Or(h.Datacenter, bucketRack)+"-"+h.Rack, " ", "_20")
}

// bucketName spells out each character that CRUSH does not take, so that two names stay apart.
func bucketName(name string) string {
	return notInBucketName.ReplaceAllStringFunc(name, func(character string) string {
		if character == " " {
			return "_"
		}
		return fmt.Sprintf("_%x", character)
	})
}

// countDomains counts the buckets of a type that the OSDs are in, and names the hosts that are in none.
// It goes by the tree for a host that has OSDs there, and by the inventory for any other.
func countDomains(fleet services.Fleet, osds []*osdRecord, tree *crushTree, kind string) (count int, outside []string) {
	places := placesOf(fleet, osds, tree)
	var domains []string
	for _, o := range osds {
		place, enrolled := places[o.Host]
		domain := place.in(kind)
		if bucket := tree.node(place.Host); bucket != nil && len(bucket.Children) > 0 {
			domain = tree.above(place.Host, kind)
		}
		switch {
		case !o.isLive() || o.Failure != "" || !enrolled:
		case kind == bucketOSD:
			domains = append(domains, o.UUID)
		case domain == "":
			outside = append(outside, o.Host)
		default:
			domains = append(domains, domain)
		}
	}
	return len(spec.SortedSet(domains)), spec.SortedSet(outside)
}
